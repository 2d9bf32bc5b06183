"""Opening the stores and reading the first threads. It needs no Textual, so it starts before that loads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event, Lock
from typing import TYPE_CHECKING, NamedTuple

from tierscope import TierscopeError

if TYPE_CHECKING:
    from tierscope import Thread, Workspace
    from tierscope.sources.status import Pulse

Warn = Callable[[str], None]
OpenWorkspace = Callable[[Warn], "Workspace"]
"""Opens the workspace, given where to send its warnings."""

HEAD_START_SECONDS = 0.5
FIRST_THREADS = 40
"""Enough to fill a tall screen."""


class FirstRead(NamedTuple):
    workspace: "Workspace"
    pulse: "Pulse"
    threads: "Sequence[Thread]"


class Startup:
    def __init__(self, open_workspace: OpenWorkspace) -> None:
        self._early: list[str] = []
        self._warn: Warn = self._early.append
        self._warning = Lock()
        self._workspace: Workspace | None = None
        self._attached = Event()
        self._opener = ThreadPoolExecutor(1)
        self._opened = self._opener.submit(self._open, open_workspace)
        self._opener.shutdown(wait=False)

    def give_a_head_start(self) -> None:
        """Wait until the stores are attached. That is mostly imports, which would compete with Textual's."""
        self._attached.wait(HEAD_START_SECONDS)

    def wait(self, warn: Warn) -> FirstRead:
        """Raises what kept the stores from opening. All warnings go to `warn`, those so far too."""
        with self._warning:
            self._warn = warn
            for text in self._early:
                warn(text)
        return self._opened.result()

    def close(self) -> None:
        self._opener.shutdown()
        if self._workspace:
            self._workspace.close()

    def _open(self, open_workspace: OpenWorkspace) -> FirstRead:
        def warn(text: str) -> None:
            with self._warning:
                self._warn(text)

        try:
            self._workspace = workspace = open_workspace(warn)
        finally:
            self._attached.set()
        pulse = workspace.pulse()
        threads: Sequence[Thread] = ()
        # If this fails, the thread list reads again and shows the error.
        with suppress(TierscopeError):
            threads = workspace.threads.list(limit=FIRST_THREADS)
        return FirstRead(workspace, pulse, threads)
