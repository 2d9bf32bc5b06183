"""Threads that only a recording knows, told as if each request had left a snapshot."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from tierscope_core.backend import ThreadReader
from tierscope_core.errors import NotFound
from tierscope_core.messages import Message
from tierscope_core.recordings import ContextReader, RecordedThread, SentRequest
from tierscope_core.threads import Snapshot, Step, Thread, ThreadQuery, ThreadState
from tierscope_core.util.ids import fits

_NOTE = "Pieced together from recorded requests: everything that was sent or answered up to here."
_OVERLAP = 4

Said = tuple[str, str]


class RecordedThreads(ThreadReader):
    def __init__(self, contexts: ContextReader, keepers: Sequence[ThreadReader]) -> None:
        """`keepers` read the attached thread stores, whose own threads are not repeated here."""
        self._contexts = contexts
        self._keepers = keepers
        self._last: tuple[object, list[Step]] | None = None

    def threads(self, query: ThreadQuery) -> Iterator[Thread]:
        return iter(self._unkept(query.matches))

    def find(self, fragment: str) -> list[Thread]:
        return self._unkept(lambda thread: fits(thread.id, fragment))

    def steps(self, thread: str) -> Sequence[Step]:
        requests, last = self._contexts.requests(thread), self._last
        if last is None or last[0] is not requests:
            last = self._last = requests, list(_steps(requests))
        return last[1]

    def revision(self) -> str | None:
        """Which threads are told here also depends on the other stores."""
        generation = self._contexts.generation()
        return f"{generation} {self._unkept(lambda _: True)}" if generation else None

    def state(self, thread: str, snapshot: str) -> ThreadState:
        messages: list[Message] = []
        for step in self.steps(thread):
            messages += step.tail
            if (found := step.snapshot).id == snapshot:
                return ThreadState(
                    id=snapshot,
                    thread=thread,
                    parent=found.parent,
                    step=found.step,
                    created_at=found.created_at,
                    messages=tuple(messages),
                    notes=(_NOTE,),
                )
        raise NotFound(f"Thread {thread} has no recorded request {snapshot}.")

    def _unkept(self, wanted: Callable[[Thread], bool]) -> list[Thread]:
        found = [r.thread for r in self._contexts.threads() if self._may_be_alone(r) and wanted(r.thread)]
        keepers = self._keepers if found else ()
        kept = {thread.id for reader in keepers for thread in reader.threads(ThreadQuery())}
        return [thread for thread in found if thread.id not in kept]

    def _may_be_alone(self, recorded: RecordedThread) -> bool:
        """A thread that was deleted from its checkpoints must not come back through its recording."""
        return not (recorded.checkpointed and any(not isinstance(k, RecordedThreads) for k in self._keepers))


def _steps(requests: Sequence[SentRequest]) -> Iterator[Step]:
    known: list[Said] = []
    ids: set[str | None] = set()
    parent, aside = None, _side_nodes(requests)
    for number, request in enumerate(requests):
        sent = [message for message in request.messages if message.role != "system"]
        if request.node in aside:
            tail = []
        else:
            tail = _fresh(sent, known, ids) + ([request.reply] if request.reply else [])
        snapshot = Snapshot(
            id=request.id,
            parent=parent,
            step=number,
            created_at=request.at,
            nodes=(request.node,) if request.node else (),
            owner=request.owner,
            failed=bool(request.error),
        )
        yield Step(snapshot, len(known), tuple(tail))
        known += map(_said, tail)
        ids.update(message.id for message in tail if message.role == "user" and message.id)
        parent = request.id


def _side_nodes(requests: Sequence[SentRequest]) -> set[str | None]:
    """Nodes such as a summariser, which close their requests with words that the conversation never keeps."""
    dropped, kept = set[str | None](), set[str | None]()
    for request, following in pairwise(request for request in requests if request.node):
        if len(request.messages) > 1 and (closing := request.messages[-1]).role == "user":
            later = {message.id for message in following.messages}
            if closing.id and closing.id in later:
                kept.add(request.node)
            elif following.node != request.node:
                dropped.add(request.node)
    return dropped - kept if kept else set()


def _fresh(sent: list[Message], known: list[Said], user_ids: set[str | None]) -> list[Message]:
    """The messages that follow what is known, wherever the request's window starts."""
    ends = [len(known), *range(len(sent) - 1, 0, -1), len(sent)] if known else []
    for end in ends:
        size = min(end, len(known), _OVERLAP)
        if end <= len(sent) and [*map(_said, sent[end - size : end])] == known[-size:]:
            return sent[end:]
    seen = set(known)
    asks_again = bool(sent) and sent[-1].role == "user" and sent[-1].id not in user_ids
    return [m for m in sent if _said(m) not in seen or (asks_again and m is sent[-1])]


def _said(message: Message) -> Said:
    return message.role, message.full_text
