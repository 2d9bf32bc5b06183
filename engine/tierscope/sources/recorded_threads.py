"""Threads that only a recording knows, shown as if each request had left a snapshot."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from tierscope_core.backend import ThreadReader
from tierscope_core.kit.linear_threads import LinearThreads, LogEntry
from tierscope_core.messages import Message
from tierscope_core.recordings import ContextReader, RecordedThread, SentRequest
from tierscope_core.threads import Thread, ThreadQuery
from tierscope_core.util.ids import fits

_OVERLAP = 4

Said = tuple[str, str]


class RecordedThreads(LinearThreads[Sequence[SentRequest]]):
    notes = ("Pieced together from recorded requests: everything that was sent or answered up to here.",)
    may_be_running = False

    def __init__(self, contexts: ContextReader, keepers: Sequence[ThreadReader]) -> None:
        """`keepers` read the attached thread stores, whose own threads are not repeated here."""
        self._contexts = contexts
        self._keepers = keepers

    def all_threads(self, query: ThreadQuery) -> list[Thread]:
        return self._only_recorded(query.matches)

    def find(self, fragment: str) -> list[Thread]:
        return self._only_recorded(lambda thread: fits(thread.id, fragment))

    def load(self, thread: str) -> Sequence[SentRequest]:
        return self._contexts.requests(thread)

    def entries(self, records: Sequence[SentRequest]) -> Iterator[LogEntry]:
        known: list[Said] = []
        ids: set[str | None] = set()
        side_nodes = _side_nodes(records)
        for request in records:
            new = []
            if not request.delegated and request.node not in side_nodes:
                sent = [message for message in request.messages if message.role != "system"]
                new = _new_messages(sent, known, ids) + ([request.reply] if request.reply else [])
            nodes = (request.node,) if request.node else ()
            yield LogEntry(
                request.id, tuple(new), request.at, request.owner, nodes=nodes, failed=bool(request.error)
            )
            known += map(_said, new)
            ids.update(message.id for message in new if message.role == "user" and message.id)

    def revision(self) -> str | None:
        """It lists the threads too, since the other stores decide which ones are shown here."""
        generation = self._contexts.generation()
        return f"{generation} {self._only_recorded(lambda _: True)}" if generation else None

    def _only_recorded(self, wanted: Callable[[Thread], bool]) -> list[Thread]:
        found = [r for r in self._contexts.threads() if self._may_be_alone(r) and wanted(r.thread)]
        keepers = self._keepers if found else ()
        kept = {thread.id for reader in keepers for thread in reader.threads(ThreadQuery())}
        return [r.thread for r in found if kept.isdisjoint((r.thread.id, *r.aliases))]

    def _may_be_alone(self, recorded: RecordedThread) -> bool:
        """A thread that was deleted from its checkpoints must not come back through its recording."""
        return not (recorded.checkpointed and any(not isinstance(k, RecordedThreads) for k in self._keepers))


def _side_nodes(requests: Sequence[SentRequest]) -> set[str | None]:
    """Find nodes such as a summariser, whose requests end in a prompt that never joins the conversation."""
    dropped, kept = set[str | None](), set[str | None]()
    for request, following in pairwise(request for request in requests if request.node):
        if len(request.messages) > 1 and (closing := request.messages[-1]).role == "user":
            later = {message.id for message in following.messages}
            if closing.id and closing.id in later:
                kept.add(request.node)
            elif following.node != request.node:
                dropped.add(request.node)
    return dropped - kept if kept else set()


def _new_messages(sent: list[Message], known: list[Said], user_ids: set[str | None]) -> list[Message]:
    """Return the messages that follow the known ones. The request may have dropped the oldest of those."""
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
