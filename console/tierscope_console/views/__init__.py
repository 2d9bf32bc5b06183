"""What both faces show, made once, with one module for each subject.

A view is plain text with styles (see `text`). It knows neither Typer, Rich nor Textual: the CLI and the TUI
only arrange and paint it. `--help` loads these modules, so they import the model for type checking only.
"""
