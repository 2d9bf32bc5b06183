"""The folder of `QdrantClient(path=...)`.

- `meta.json` has each collection's configuration, and `collection/NAME/storage.sqlite` its points.
- Both columns of the table `points` are pickles: `id` of the point's id, in base64, and `point` of a model.
- A client loads every point as it starts, and holds `.lock` until it closes. It never reads them again.
"""
