"""Tier 3. `facts.Facts` is `workspace.facts`."""
