"""The faces of tierscope: the command line, the TUI and the demo."""
