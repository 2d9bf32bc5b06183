"""Upkeep: what the rules will do, what waits for review, and what they archived."""
