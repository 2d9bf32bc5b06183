"""One path for every write: plan, show, confirm, journal, apply, verify."""
