"""tierscope's own state, which is one SQLite file, `state.db`. Start at `schema`.

`operations` holds the journal, `shelves` the archive and the review queue, and `tombstones` what must not
come back. `database` opens the file.
"""
