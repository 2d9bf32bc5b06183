"""Keys that come faster than the screen changes.

Textual hands each key at once to whatever has the focus. If `/ready` were typed quickly, or over a slow link,
its letters would reach the list as commands before the slash had opened the search box.
"""

import asyncio
from collections import deque
from contextlib import suppress

from textual.app import App
from textual.dom import DOMNode
from textual.events import Key, Paste

from tierscope_console.tui.widgets.screens import Dialog

LONGEST_WAIT_SECONDS = 1
_LOOK_SECONDS = 0.01
_REPEATS, _REPEATED_WITHIN = 8, (0.1, 0.6)
"""So many of one key in so many seconds mean that it is held down. Fingers are slower, and a burst faster."""


class Typeahead:
    def __init__(self, app: App[None]) -> None:
        self._app = app
        self._held: deque[Key | Paste] = deque()
        self._released: Key | Paste | None = None
        self._recent: deque[Key] = deque(maxlen=_REPEATS)
        self.busy = False
        """Whether a key has yet to have its effect."""

    def admits(self, event: Key | Paste) -> bool:
        """True if the event may be handled now. If not, it is posted again in its turn, or dropped."""
        if not self._app.screen_stack:
            return False
        if isinstance(event, Key) and event is not self._released:
            self._recent.append(event)
        if self.busy and event is not self._released:
            # Repeats that piled up would go on having their effect after the key was let go.
            if not (isinstance(event, Key) and self._is_held_down(event)):
                self._held.append(event)
            return False
        self.busy = True
        self._app.run_worker(self._release_next, group="keys")  # type: ignore[arg-type]
        screen = self._app.screen
        return not (isinstance(screen, Dialog) and screen.CONFIRMS and event.time < screen.opened_at)

    def _is_held_down(self, key: Key) -> bool:
        soonest, latest = _REPEATED_WITHIN
        repeats = sum(each.key == key.key for each in self._recent)
        return repeats == _REPEATS and soonest < key.time - self._recent[0].time < latest

    async def _release_next(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(LONGEST_WAIT_SECONDS):
                # Once for the key to rise to its binding, and once for what that has set off.
                for _ in range(2):
                    if not self._app.screen_stack:
                        return
                    for node in (self._app.focused or self._app.screen).ancestors_with_self:
                        await _caught_up(node)
        if self._held:
            self._released = self._held.popleft()
            self._app.post_message(self._released)
        else:
            self.busy = False


async def _caught_up(node: DOMNode) -> None:
    reached = asyncio.Event()
    if node.call_later(reached.set):
        # A dialog that closes meanwhile drops its messages.
        while node.is_attached and not reached.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_SECONDS):
                    await reached.wait()
