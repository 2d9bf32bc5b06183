"""The faces of tierscope: `cli` and `tui`, the `views` that both paint, and the `demo`."""
