"""Upkeep rules: their YAML schema and the planner."""
