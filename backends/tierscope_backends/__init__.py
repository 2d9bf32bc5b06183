"""One subpackage for each kind of store, found through the entry points `tierscope.backends`."""
