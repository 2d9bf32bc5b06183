"""Which layer failed, and where a fact came from."""
