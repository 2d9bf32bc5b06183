"""Sessions as threads."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

from tierscope_backends.agno.conversation import Conversation
from tierscope_backends.agno.sessions import Session, Sessions
from tierscope_core.backend import ThreadReader
from tierscope_core.errors import NotFound
from tierscope_core.threads import Step, Thread, ThreadQuery, ThreadState
from tierscope_core.util.ids import fits


class SessionReader(ThreadReader):
    def __init__(self, sessions: Sessions) -> None:
        self._sessions, self._database = sessions, sessions.tables.database
        self._last: tuple[Hashable, Conversation | None] | None = None

    def threads(self, query: ThreadQuery) -> Iterator[Thread]:
        return filter(query.matches, self._threads(self._sessions.newest(query.owner)))

    def candidates(self, query: ThreadQuery) -> Iterator[Thread]:
        found = self._threads(self._sessions.newest(query.owner))
        return (thread for thread in found if query.spans(thread.created_at, thread.updated_at))

    def find(self, fragment: str) -> list[Thread]:
        sessions = self._sessions
        if exact := [*sessions.named([fragment])]:
            return [*self._threads(exact)]
        places = (place for place in sessions.places() if fits(sessions.name(*place), fragment))
        return [*self._threads(sessions.load(places))]

    def steps(self, thread: str) -> Sequence[Step]:
        found = self.conversation(thread)
        return [*found.steps.values()] if found else []

    def state(self, thread: str, snapshot: str) -> ThreadState:
        if (found := self.conversation(thread)) is None:
            raise NotFound(f'No thread has the id "{thread}".')
        return found.state(snapshot)

    def metadata(self, thread: str) -> dict[str, dict[str, Any]]:
        found = self.conversation(thread)
        return {id: found.metadata(id) for id in found.steps} if found else {}

    def revision(self) -> str | None:
        return self._database.revision()

    def revisions(self, threads: Sequence[Thread]) -> list[str]:
        found = {each.name: each.revision() for each in self._sessions.named(t.id for t in threads)}
        return [f"{found.get(thread.id)} {thread.owner}" for thread in threads]

    def conversation(self, thread: str) -> Conversation | None:
        key, last = (thread, self._database.version()), self._last
        if last is None or last[0] != key:
            last = self._last = key, next(map(Conversation, self._sessions.named([thread])), None)
        return last[1]

    def _threads(self, sessions: Iterable[Session]) -> Iterator[Thread]:
        has_default_user = self._sessions.has_default_user()
        return (self._sessions.thread(each, each.runs(), has_default_user) for each in sessions)
