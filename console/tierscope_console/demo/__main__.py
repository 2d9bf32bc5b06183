"""The agent's process: `history`, `live` or `hunt`, on the stores in the current folder."""

import gc
import os
import sys
from pathlib import Path
from threading import Lock, Thread


def _exit_with_parent(writing: Lock) -> None:
    """Wait until the parent closes our input or dies. Then let the current write finish, and exit."""
    os.read(sys.stdin.fileno(), 1)
    with writing:
        os._exit(0)


def main(mode: str) -> None:
    writing = Lock()
    Thread(target=_exit_with_parent, args=(writing,), daemon=True).start()

    # Imports make many objects and no garbage.
    gc.set_threshold(100_000)
    # Imported late, so that a stop during these slow imports takes effect at once.
    from tierscope_console.demo.hunt.seekers import play_hunt
    from tierscope_console.demo.player import keep_talking, play_history

    {"history": play_history, "live": keep_talking, "hunt": play_hunt}[mode](Path.cwd(), writing)


if __name__ == "__main__":
    main(sys.argv[1])
