"""Tier 2: how a thread got to where it is."""
