"""The agent's stores. They may not exist until it has run, so they are attached anew for each diagnosis."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from typing import Protocol

from tierscope.index.file import index_path
from tierscope.probe.answers import Mismatch
from tierscope.sources.discovery import attach_all
from tierscope.sources.settings import state_home
from tierscope.sources.stores import Stores
from tierscope.threads.threads import ThreadRef, Threads
from tierscope.why.results import Diagnosis
from tierscope_core.errors import NotFound, SourceError
from tierscope_core.settings import Settings


class ProbeWorkspace(Protocol):
    """What a probe needs of a workspace."""

    @property
    def threads(self) -> Threads: ...

    def why(self, thread: ThreadRef, *, expect: str | None, wrong: str | None) -> Diagnosis: ...


OpenWorkspace = Callable[[Stores, list[str]], AbstractContextManager[ProbeWorkspace]]
"""Opens a workspace on the stores. The list has the sources that its suggested commands name."""


class AgentStores:
    def __init__(
        self, named: Sequence[str], settings: Settings, warn: Callable[[str], None], opener: OpenWorkspace
    ) -> None:
        self._open_workspace = opener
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

    def diagnose(self, thread_id: str, mismatches: Sequence[Mismatch], recording: Path) -> Diagnosis:
        """`why` on the thread's last turn: the first verdict that names a tier, else the first verdict."""
        with self._open(recording) as workspace:
            # The agent may add a prefix or suffix to the thread's id.
            threads = workspace.threads.list(text=thread_id, limit=1)
            if not threads:
                raise NotFound("no attached store holds the thread. Name the agent's stores with -s.")
            found = []
            for mismatch in mismatches:
                found.append(workspace.why(threads[0], expect=mismatch.expect, wrong=mismatch.wrong))
                if found[-1].tier:
                    return found[-1]
            return found[0]

    @contextmanager
    def _open(self, recording: Path) -> Iterator[ProbeWorkspace]:
        sources, settings = self.readable(), self._settings
        search = not (self._named or settings.sources)
        stores = attach_all(sources, settings, self._warn) if sources or search else []
        recorded = attach_all([str(recording)], settings, self._warn) if recording.exists() else []
        # The recording is temporary, so suggested commands must not name it.
        named, home = sources if self._named else [], state_home(settings)
        try:
            with self._open_workspace(Stores(stores + recorded), named) as opened:
                yield opened
        finally:
            # The recording is never attached again, so nothing else would remove its index.
            for store in recorded:
                for file in home.glob(f"{index_path(home, store.identity).name}*"):
                    file.unlink(missing_ok=True)
