"""Parts that a backend can build on."""
