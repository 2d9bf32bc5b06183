"""Writing: ask, plan, show, confirm, apply. A tab starts all of it by posting a `WriteRequest`."""
