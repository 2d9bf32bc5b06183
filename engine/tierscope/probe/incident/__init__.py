"""`why --save-probe`: an incident as a scenario. Start at `scenario`, which runs these steps.

1. `replay` picks the user's messages that led to the failed turn.
2. `check` decides what the answer must and must not hold, from the words that `values` finds telling.
3. `file` writes both as YAML that loads.
"""
