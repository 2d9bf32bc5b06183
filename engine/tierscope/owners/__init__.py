"""People: who the stores know, and all that is held on one of them."""
