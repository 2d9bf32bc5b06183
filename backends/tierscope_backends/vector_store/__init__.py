"""Rows with a text, metadata and a vector, read and written as facts, whatever database holds them."""
