"""Mem0 keeps memories in a Chroma collection, entities in another, and a history in a SQLite file."""
