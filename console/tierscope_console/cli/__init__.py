"""The commands. Heavy imports belong inside the command that needs them: `--help` loads them all.

`app` has the tree. A command takes a `common.Call`, or a `writing.WritingCall` if it writes, asks the
workspace, and answers with JSON or with lines from a `*_view` or `*_views` module. Those build on `tables`
and `terminal`, which make stored text inert.
"""
