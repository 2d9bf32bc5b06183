"""One module for each word that can follow `tierscope`. It has a function `run`, or a `group` of commands.

`--help` loads them all, so a heavy import belongs inside the function that needs it.
"""
