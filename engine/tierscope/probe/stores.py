"""The agent's stores, which may not exist until it has run, and so are attached anew for each look."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from typing import Protocol

from tierscope.index.file import index_path
from tierscope.probe.answers import Fault
from tierscope.sources.discovery import attach_all
from tierscope.sources.settings import state_home
from tierscope.sources.stores import Stores
from tierscope.threads.threads import ThreadRef, Threads
from tierscope.why.results import Diagnosis
from tierscope_core.errors import NotFound, SourceError
from tierscope_core.settings import Settings


class Inspector(Protocol):
    """What a probe needs of a workspace."""

    @property
    def threads(self) -> Threads: ...

    def why(self, thread: ThreadRef, *, expect: str | None, wrong: str | None) -> Diagnosis: ...


Inspect = Callable[[Stores, list[str]], AbstractContextManager[Inspector]]
"""Opens a workspace on these stores. Its fixes name these sources."""


class AgentStores:
    def __init__(
        self, named: Sequence[str], settings: Settings, warn: Callable[[str], None], inspect: Inspect
    ) -> None:
        self._inspect = inspect
        self._named = list(named)
        self._settings = settings
        self._warn = cache(warn)

    def readable(self) -> list[str]:
        """The named sources that can be attached by now. Each of the others gets a warning."""
        found = []
        for source in self._named or self._settings.sources:
            try:
                for store in attach_all([source], self._settings, self._warn):
                    store.close()
                found.append(source)
            except SourceError as error:
                self._warn(str(error))
        return found

    def diagnose(self, thread_id: str, faults: Sequence[Fault], recording: Path) -> Diagnosis:
        """`why` on the thread's last turn: the first verdict that blames a tier, else the first."""
        with self._open(recording) as workspace:
            # A function may put something of its own around the id.
            threads = workspace.threads.list(text=thread_id, limit=1)
            if not threads:
                raise NotFound("no attached store holds the thread. Name the agent's stores with -s.")
            found = []
            for fault in faults:
                found.append(workspace.why(threads[0], expect=fault.expect, wrong=fault.wrong))
                if found[-1].tier:
                    return found[-1]
            return found[0]

    @contextmanager
    def _open(self, recording: Path) -> Iterator[Inspector]:
        sources, settings = self.readable(), self._settings
        search = not (self._named or settings.sources)
        stores = attach_all(sources, settings, self._warn) if sources or search else []
        recorded = attach_all([str(recording)], settings, self._warn) if recording.exists() else []
        # Fixes name the sources, so the recording, which is about to go, is not among them.
        named, home = sources if self._named else [], state_home(settings)
        try:
            with self._inspect(Stores(stores + recorded), named) as opened:
                yield opened
        finally:
            # Nothing would ever attach the recording again to clear its index.
            for store in recorded:
                for file in home.glob(f"{index_path(home, store.identity).name}*"):
                    file.unlink(missing_ok=True)
