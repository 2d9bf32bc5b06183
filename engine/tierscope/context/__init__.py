"""Tier 1: what a turn's request held, and what a thread's requests have cost. Start at `builder`.

`turns` finds the turn's recorded request, `parts` cuts it up, and `fact_lines` marks what came from facts.
"""
