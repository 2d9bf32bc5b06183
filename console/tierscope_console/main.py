"""The `tierscope` script."""

import gc
import io
import os
import signal
import sys

INTERRUPTED = 130
TERMINATED = 143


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
    terminations: list[int] = []

    def terminate(number: int, _: object) -> None:
        """Treat SIGTERM like Ctrl-C, so that a write rolls back. A second signal kills the process."""
        terminations.append(number)
        signal.signal(number, signal.SIG_DFL)
        raise KeyboardInterrupt

    try:
        if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
            signal.signal(signal.SIGTERM, terminate)
        from tierscope_console.cli.app import app

        app(prog_name="tierscope")
    except KeyboardInterrupt:
        sys.exit(TERMINATED if terminations else INTERRUPTED)
    except SystemExit as leaving:
        sys.exit(TERMINATED if terminations and leaving.code == INTERRUPTED else leaving.code)
    finally:
        # The work is done, and Python would answer a signal on its way out with a traceback.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        # Spares the interpreter a last collection over everything that was imported.
        gc.freeze()
