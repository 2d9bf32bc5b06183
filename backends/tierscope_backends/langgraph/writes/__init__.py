"""Changes to checkpoints. The recipes yield edits, and a `Storage` turns those into its own rows."""
