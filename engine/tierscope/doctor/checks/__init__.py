"""The checks, by tier. Every `Check` with a `name` under this package is found and run."""
