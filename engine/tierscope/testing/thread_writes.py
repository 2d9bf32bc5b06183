"""The checks of a `ThreadWriter`, one for each kind of request that it accepts."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from tierscope.testing.cycle import WriteCycle
from tierscope.testing.reads import Checks, all_threads
from tierscope_core.backend import Store, ThreadReader
from tierscope_core.messages import Message
from tierscope_core.plans import Change
from tierscope_core.progress import silent
from tierscope_core.requests import Blank, DeleteThread, Fork, Prune, Rewrite, Rollback, ThreadRequest
from tierscope_core.threads import Thread, ThreadState
from tierscope_core.writers import ThreadWriter

_TEXT = 'Conformance: it\'s 100% "naïve" \\ 東京 🚲'
_FORK = "conformance-fork"


def can_blank(store: Store) -> bool:
    """`Blank` cannot be undone, so the test of `forget` checks it."""
    return store.thread_writer is None or Blank in store.thread_writer.accepts


def checks(cycle: WriteCycle) -> Checks:
    reader, writer = cycle.store.threads, cycle.store.thread_writer
    if reader is None or writer is None:
        return
    on = _ThreadWrites(cycle, reader, writer)
    by_request: dict[type[ThreadRequest], list[Callable[[], None]]] = {
        Rollback: [on.rollback],
        Fork: [on.fork],
        Rewrite: [on.rewrite, on.remove_a_message, on.stale_rewrite, on.overtaken_rewrite],
        Prune: [on.prune],
        DeleteThread: [on.delete],
    }
    for request, its_checks in by_request.items():
        if request in writer.accepts:
            yield from ((check.__name__, check) for check in its_checks)


class _ThreadWrites:
    def __init__(self, cycle: WriteCycle, reader: ThreadReader, writer: ThreadWriter) -> None:
        self._cycle, self._reader, self._writer = cycle, reader, writer
        self._id = next((thread.id for thread in all_threads(reader) if self._is_plain(thread)), "")
        assert self._id, "The store needs an idle, readable thread of two turns or more."

    def rollback(self) -> None:
        earlier = self._earlier()
        request = Rollback(self._thread(), earlier.id, datetime.now(UTC))
        with self._cycle.written(self._writer, partial(self._prepare, request)):
            assert self._head().messages == earlier.messages

    def fork(self) -> None:
        earlier, head = self._earlier(), self._head()
        with self._cycle.written(
            self._writer, partial(self._prepare, Fork(self._thread(), earlier.id, _FORK))
        ):
            assert self._head(_FORK).messages == earlier.messages
            assert self._head() == head

    def rewrite(self) -> None:
        texts = _texts(self._head().messages)
        with self._cycle.written(self._writer, self._rewriting(_TEXT)):
            assert _texts(self._head().messages) == [_TEXT, *texts[1:]]

    def remove_a_message(self) -> None:
        seen = self._head().messages
        request = Rewrite(thread=self._thread(), at=datetime.now(UTC), seen=seen, removed=frozenset({0}))
        with self._cycle.written(self._writer, partial(self._prepare, request)):
            assert _texts(self._head().messages) == _texts(seen[1:])

    def stale_rewrite(self) -> None:
        self._cycle.conflicting(self._writer, self._rewriting(_TEXT), self._rewriting("Meanwhile."))

    def overtaken_rewrite(self) -> None:
        self._cycle.overtaken(self._writer, self._rewriting(_TEXT), lambda: self._rewriting("Later.")())

    def prune(self) -> None:
        thread, head = self._thread(), self._head()
        # A thread whose snapshots all build on its first has nothing to lose.
        if change := self._prepare(Prune(thread, 1)):
            with self._cycle.written(self._writer, lambda: change):
                assert self._thread().snapshots < thread.snapshots
                assert (self._head().messages, self._head().state) == (head.messages, head.state)

    def delete(self) -> None:
        others = [thread for thread in all_threads(self._reader) if thread.id != self._id]
        with self._cycle.written(self._writer, partial(self._prepare, DeleteThread(self._thread()))):
            assert all_threads(self._reader) == others

    def _is_plain(self, thread: Thread) -> bool:
        if any(step.snapshot.unreadable for step in self._reader.steps(thread.id)):
            return False
        head = self._reader.state(thread.id, thread.head)
        return not head.next and sum(message.role == "user" for message in head.messages) > 1

    def _thread(self, id: str | None = None) -> Thread:
        return next(thread for thread in self._reader.find(id or self._id) if thread.id == (id or self._id))

    def _head(self, id: str | None = None) -> ThreadState:
        thread = self._thread(id)
        return self._reader.state(thread.id, thread.head)

    def _earlier(self) -> ThreadState:
        """The head's newest ancestor that has other messages."""
        head = state = self._head()
        while state.parent and state.messages == head.messages:
            state = self._reader.state(self._id, state.parent)
        return state

    def _rewriting(self, text: str) -> Callable[[], Change | None]:
        seen = self._head().messages
        request = Rewrite(thread=self._thread(), at=datetime.now(UTC), seen=seen, texts={0: text})
        return partial(self._prepare, request)

    def _prepare(self, request: ThreadRequest) -> Change | None:
        return self._writer.prepare([request], silent)


def _texts(messages: tuple[Message, ...]) -> list[str]:
    return [message.text for message in messages]
