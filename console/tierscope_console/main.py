"""The `tierscope` script."""

import gc
import io
import os
import sys

INTERRUPTED = 130


def main() -> None:
    # Imports make many objects and no garbage. Opening a workspace turns the collector back on.
    gc.disable()
    # A stream that the shell closed, as with `>&-`, is None.
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), "r" if name == "stdin" else "w"))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        from tierscope_console.cli.app import app, keep_only_named

        keep_only_named(sys.argv[1:])
        app(prog_name="tierscope")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        # Spares the interpreter a last collection over everything that was imported.
        gc.freeze()
