"""Facts that repeat or contradict each other. `doctor` and the `facts` commands both ask here.

`duplicates` and `conflicts` compare the facts of each of the `pools`. The judge in `tierscope_core.text`
reads their wording. This package adds what their metadata says, and decides which facts may be removed.
"""
