"""`workspace.doctor`: scan every attached tier for faults. Start at `runner`, or at `check` to add a check.

`catalog` finds the checks under `checks/`, and `options` picks and configures them. `scanner` shows each
check every fact, and a `thread_view` of every thread.
"""
