"""Tier 1: what a turn's request held, and what the thread's requests have cost."""
