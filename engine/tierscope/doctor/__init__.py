"""`workspace.doctor`: scan every attached tier for faults. Start at `runner`, or at `check` to add a check.

`options` finds the checks under `checks/`, and picks and configures them. `scanner` shows each
check every fact, and a `thread_view` of every thread.
"""
