"""Changes to checkpoints. Each request yields `RecordEdit`s, and a `Session` turns those into rows."""
