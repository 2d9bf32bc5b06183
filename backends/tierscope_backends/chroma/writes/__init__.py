"""Edits to rows, and how a folder takes them: in one SQLite transaction on its queue and tables."""
