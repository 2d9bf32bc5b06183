"""Tier 3: long-term facts."""
