"""The files in a folder of qdrant-client's local mode."""

CATALOG = "meta.json"
POINTS = "storage.sqlite"
COLLECTIONS = "collection"
