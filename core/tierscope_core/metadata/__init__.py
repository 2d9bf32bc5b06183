"""What a fact's metadata means: its usual keys, its expiry, its scope and its slot."""
