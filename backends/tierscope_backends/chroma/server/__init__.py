"""A Chroma server, through chromadb's `HttpClient`, which is imported at the first request.

Call the client's methods that take a collection's id: `Collection.update` builds the stored embedder.
"""
