"""Tier 2: threads and their snapshots."""
