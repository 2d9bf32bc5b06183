"""Writes to a Chroma folder: one SQLite transaction on its queue and tables, never on its index files."""
