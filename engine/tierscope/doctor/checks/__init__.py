"""One module for each check. Every `Check` with a `name` under this package is found and run."""
