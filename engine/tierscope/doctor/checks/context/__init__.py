"""Tier 1: what is sent to the model."""
