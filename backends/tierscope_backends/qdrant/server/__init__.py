"""A Qdrant server, through its REST API."""
