"""The Owners tab: all that is held on one person, and what went wrong for them."""
