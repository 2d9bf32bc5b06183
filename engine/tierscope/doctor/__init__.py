"""`workspace.doctor`: scan every attached tier for faults. Start at `runner`.

`catalog` finds the checks under `checks/`, and `options` picks and configures them. `scanner` shows each
check the facts and a `thread_view` of every thread. To add a check, see `check`.
"""
