"""Which tier failed in a turn, and the trail that shows it."""
