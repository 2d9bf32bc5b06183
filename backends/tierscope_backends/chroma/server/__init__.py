"""A Chroma server, through chromadb's `HttpClient`, which is imported at the first request."""
