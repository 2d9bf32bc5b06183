"""The full-screen interface: `app` starts it, `screen` holds the `tabs`, and `writes` leads to a write."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable

from tierscope_console.tui.startup import OpenWorkspace, Startup

SWITCH_SECONDS = 0.001
"""How long a reading thread may hold the interpreter while the screen waits. Python's default is 0.005."""
FRAMES_A_SECOND = 240
"""A high rate makes keys feel quick, as each paint waits for the next frame. An idle screen costs nothing."""
QUIT_TIMEOUT_SECONDS = 1.5
_M_ARENA_MAX = -8


def run(open_workspace: OpenWorkspace, on_started: Callable[[], None] = lambda: None) -> None:
    """Show the interface until the user quits. Raises the `TierscopeError` that kept it from startup.

    `on_started` is called once the first rows are painted.
    """
    os.environ.setdefault("TEXTUAL_FPS", str(FRAMES_A_SECOND))
    _share_one_heap()
    startup = Startup(open_workspace)
    startup.give_a_head_start()
    # Imported only now, so that the stores are being read while Textual loads.
    import asyncio

    from tierscope.context.tokens import counting_apart
    from tierscope_console.tui.app import TierscopeApp

    def started() -> None:
        # Set any sooner, it would slow the start, while two threads are both importing.
        sys.setswitchinterval(SWITCH_SECONDS)
        on_started()

    app = TierscopeApp(startup, started)

    def abandon_reads() -> None:
        with app.writing:
            os._exit(app.return_code or 0)

    # A thread that waits for a hung server cannot be stopped, and Python would wait for it for ever.
    quit_timer = threading.Timer(QUIT_TIMEOUT_SECONDS, abandon_reads)

    async def show() -> None:
        await app.run_async()
        quit_timer.start()

    try:
        # Unlike App.run, this waits for reads in flight, so no store is closed under them.
        with counting_apart():
            asyncio.run(show())
    finally:
        startup.close()
        quit_timer.cancel()
    if app.failure:
        raise app.failure
    if app.return_code:
        raise SystemExit(app.return_code)


def _share_one_heap() -> None:
    """glibc gives each thread a heap, and each would keep the room of the largest thing that it has read."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)
