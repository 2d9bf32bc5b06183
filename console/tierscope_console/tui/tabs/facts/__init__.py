"""Tier 3: what the agent remembers for the long term."""
