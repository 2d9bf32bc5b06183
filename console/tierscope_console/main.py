"""The `tierscope` script."""

import gc
import io
import sys

INTERRUPTED = 130


def main() -> None:
    # Imports make many objects and no garbage. Opening a workspace turns the collector back on.
    gc.disable()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        from tierscope_console.cli.app import app

        app(prog_name="tierscope")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        # Spares the interpreter a last collection over everything that was imported.
        gc.freeze()
