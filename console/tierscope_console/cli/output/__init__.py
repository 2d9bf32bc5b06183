"""Results as lines of text, one module for each subject. `terminal` and `tables` make stored text inert."""
