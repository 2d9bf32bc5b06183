"""The lines that several commands print. `terminal` and `tables` make stored text inert."""
