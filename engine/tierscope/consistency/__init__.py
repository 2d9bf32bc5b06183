"""Facts that repeat or contradict each other. `doctor` and the `facts` commands both ask here."""
