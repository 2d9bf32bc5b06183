"""A full-text index of every message and fact, for search, `why` and `doctor`. Start at `index.Index`.

It is only a cache, with one SQLite file for each store. `update` keeps a file current, and `file` queries it.
For a question about one person, `coverage` reads only the threads and the facts that each look-up needs.
"""
