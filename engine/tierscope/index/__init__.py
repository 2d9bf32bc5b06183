"""One index of everything said and remembered. It serves search, `why` and `doctor`, and is only a cache."""
