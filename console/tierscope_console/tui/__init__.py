"""The terminal interface."""

import os
import sys
import threading
from collections.abc import Callable

from tierscope_console.tui.opening import Opening, OpenWorkspace

SWITCH_SECONDS = 0.001
"""How long a reading thread may keep the interpreter from the screen. The default is five times that."""
FRAMES_A_SECOND = 240
"""Each paint waits for the next frame, and a step takes two or three. A still screen takes none."""
PATIENCE_SECONDS = 1.5


def run(open_workspace: OpenWorkspace, on_started: Callable[[], None] = lambda: None) -> None:
    """Show the interface until the user quits. Raises the `TierscopeError` that kept it from opening.

    `on_started` is called once the first rows are painted.
    """
    os.environ.setdefault("TEXTUAL_FPS", str(FRAMES_A_SECOND))
    opening = Opening(open_workspace)
    opening.give_a_head_start()
    # Only now, so that the stores are being read while Textual loads.
    import asyncio

    from tierscope_console.tui.app import TierscopeApp

    def started() -> None:
        # Any sooner, and the two threads that import would only get in each other's way.
        sys.setswitchinterval(SWITCH_SECONDS)
        on_started()

    app = TierscopeApp(opening, started)

    def abandon_reads() -> None:
        with app.writing:
            os._exit(app.return_code or 0)

    # A thread that waits for a hung server cannot be stopped, and Python would wait for it for ever.
    impatience = threading.Timer(PATIENCE_SECONDS, abandon_reads)

    async def show() -> None:
        await app.run_async()
        impatience.start()

    try:
        # Unlike App.run, this waits for reads in flight, so no store is closed under them.
        asyncio.run(show())
    finally:
        opening.close()
        impatience.cancel()
    if app.failure:
        raise app.failure
    if app.return_code:
        raise SystemExit(app.return_code)
