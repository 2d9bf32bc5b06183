"""The requests of each run: its system prompt as it was sent, the replayed history, and its own messages."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import chain

from msgspec import structs

from tierscope_backends.agno.conversation import Conversation
from tierscope_backends.agno.runs import Run
from tierscope_backends.agno.sessions import Sessions
from tierscope_backends.agno.threads import SessionReader
from tierscope_core.recordings import ContextReader, RecordedThread, SentRequest

_HISTORY_RUNS = 3
"""What Agno replays with `add_history_to_context` and no other setting."""
_NO_TOOLS = "Agno does not store the tool schemas that it sent."
_ASSUMED = (
    f"The run does not say which earlier turns were sent. The last {_HISTORY_RUNS} are assumed, as with "
    "add_history_to_context=True; it may have been none or more. "
    "With store_history_messages=True, Agno keeps them."
)


class RequestReader(ContextReader):
    def __init__(self, sessions: Sessions, reader: SessionReader) -> None:
        self._sessions, self._reader, self._database = sessions, reader, sessions.tables.database
        self._listed: tuple[Hashable, list[RecordedThread]] | None = None

    def threads(self) -> Sequence[RecordedThread]:
        version, last = self._database.version(), self._listed
        if last is None or last[0] != version:
            last = self._listed = version, [*self._threads()]
        return last[1]

    def requests(self, thread: str) -> Sequence[SentRequest]:
        found = self._reader.conversation(thread)
        return [*self._requests(found)] if found else []

    def generation(self) -> str:
        return self._database.revision() or ""

    def threads_sending(self, wanted: Callable[[str], bool]) -> Iterator[str]:
        for session in self._sessions.newest():
            sent = (each for run in session.runs() for each in (*run.prompt, *run.messages))
            if any(wanted(each.text) for each in sent):
                yield session.name

    def _threads(self) -> Iterator[RecordedThread]:
        has_default_user = self._sessions.has_default_user()
        for session in self._sessions.newest():
            runs = session.runs()
            if ids := [_request_id(run, at) for run in runs for at in run.request_places]:
                thread = self._sessions.thread(session, runs, has_default_user)
                yield RecordedThread(structs.replace(thread, snapshots=len(ids), head=ids[-1]), True)

    def _requests(self, conversation: Conversation) -> Iterator[SentRequest]:
        earlier: list[Run] = []
        for run in (each for each in conversation.runs if not each.parent):
            history, ids = run.history, run.snapshot_ids
            is_assumed = bool(earlier) and not history
            history = history or tuple(chain.from_iterable(r.messages for r in earlier[-_HISTORY_RUNS:]))
            for at in run.request_places:
                reply = run.messages[at] if at < len(run.messages) else None
                yield SentRequest(
                    id=_request_id(run, at),
                    thread=conversation.session.name,
                    source=self._database.location,
                    at=conversation.steps[ids[min(at, len(ids) - 1)]].snapshot.created_at,
                    owner=run.owner,
                    snapshot=ids[at - 1] if at else None,
                    model=run.model,
                    messages=(*run.prompt, *history, *run.messages[:at]),
                    reply=reply,
                    error=None if reply else run.error,
                    history_assumed=is_assumed,
                    tools_unknown=True,
                    notes=(_ASSUMED, _NO_TOOLS) if is_assumed else (_NO_TOOLS,),
                )
            if run.is_replayed:
                earlier.append(run)


def _request_id(run: Run, at: int) -> str:
    return f"{run.id}:request-{at}"
