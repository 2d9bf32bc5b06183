"""Tier 2. `threads.Threads` is `workspace.threads`."""
