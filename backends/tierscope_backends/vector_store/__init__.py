"""Rows with a text, metadata and a vector, read and written as facts. Any vector database can build on it."""
