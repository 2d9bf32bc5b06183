"""A thread store whose threads get an owner from other signs, where their metadata names none."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tierscope_core.backend import ThreadReader
from tierscope_core.progress import Progress
from tierscope_core.threads import Step, Thread, ThreadQuery, ThreadState

WithOwner = Callable[[Thread, ThreadReader], Thread]


class OwnedThreads(ThreadReader):
    def __init__(self, reader: ThreadReader, with_owner: WithOwner, signs: Callable[[], str]) -> None:
        """`signs` gives the names of the stores from which owners are inferred."""
        self._reader, self._with_owner, self._signs = reader, with_owner, signs
        self.forkable = reader.forkable

    def threads(self, query: ThreadQuery) -> Iterator[Thread]:
        return filter(query.matches, self.candidates(query))

    def candidates(self, query: ThreadQuery) -> Iterator[Thread]:
        return map(self._owned, self._reader.candidates(query))

    def find(self, fragment: str) -> list[Thread]:
        return [*map(self._owned, self._reader.find(fragment))]

    def revision(self) -> str | None:
        revision = self._reader.revision()
        return revision and f"{revision} {self._signs()}"

    def steps(self, thread: str) -> Sequence[Step]:
        return self._reader.steps(thread)

    def steps_with_progress(self, thread: str, progress: Progress) -> Sequence[Step]:
        return self._reader.steps_with_progress(thread, progress)

    def state(self, thread: str, snapshot: str) -> ThreadState:
        return self._reader.state(thread, snapshot)

    def snapshot_ids(self, thread: str) -> list[str]:
        return self._reader.snapshot_ids(thread)

    def metadata(self, thread: str) -> dict[str, dict[str, Any]]:
        return self._reader.metadata(thread)

    def skim(self, thread: str) -> set[str] | None:
        return self._reader.skim(thread)

    def revision_and_skim(
        self, thread: Thread, is_sought: Callable[[str], bool]
    ) -> tuple[str, set[str] | None]:
        return self._reader.revision_and_skim(thread, is_sought)

    def sizes(self, thread: str) -> dict[str, int]:
        return self._reader.sizes(thread)

    def revisions(self, threads: Sequence[Thread]) -> list[str]:
        return self._reader.revisions(threads)

    def _owned(self, thread: Thread) -> Thread:
        return thread if thread.owner else self._with_owner(thread, self._reader)
