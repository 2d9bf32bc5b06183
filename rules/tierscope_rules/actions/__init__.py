"""One module for each action that a rule can have, and the helpers that they share."""
