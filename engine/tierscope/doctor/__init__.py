"""`workspace.doctor`: scan every attached tier for faults. Start at `examining.examine`.

`catalog` finds the checks under `checks/`, and `tuning` picks and configures them. `scanning` shows each
the facts and a `view` of every thread. `baseline` marks the findings that a team has accepted.
To add a check, see `check`.
"""
