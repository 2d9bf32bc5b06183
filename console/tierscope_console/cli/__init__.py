"""The command line.

To add a command, put a module in `commands/` and list it in `app.COMMANDS`. A command takes a `Call`, or a
`WriteCall` if it writes, asks the workspace, and answers with JSON or with lines. `output/` paints those.
"""
