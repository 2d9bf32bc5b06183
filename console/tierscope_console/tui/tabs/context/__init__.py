"""Tier 1: what the model was sent in one turn."""
