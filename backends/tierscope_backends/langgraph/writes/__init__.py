"""Changes to checkpoints. Each request yields `RecordEdit`s, and a `TableSession` turns those into rows."""
