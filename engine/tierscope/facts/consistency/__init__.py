"""Facts that repeat or contradict each other. `doctor` and the `facts` commands both ask here.

`duplicates.find_duplicates` and `conflicts.find_conflicts` compare facts within `pools`. For conflicts,
`remarks` reads each sentence; then `attributes` finds two values for a thing that has only one, and
`rivalry` weighs any other pair on one topic. `cues` has their word lists.
"""
