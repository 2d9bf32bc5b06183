"""Tier 2: read threads and their snapshots. Start at `threads.Threads`, which is `workspace.threads`.

`conversations`, `repeats` and `summaries` analyse a thread's messages for `doctor` and for writes.
"""
