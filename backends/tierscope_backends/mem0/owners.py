"""Work out who owns each row of Mem0's history, which has no column for that."""

import uuid
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import accumulate
from typing import Any
from urllib.parse import unquote

from msgspec import Struct

from tierscope_core.util.groups import grouped
from tierscope_core.util.times import stored_time

ACTOR = "tierscope"
HistoryRow = Mapping[str, Any]
Scope = tuple[str | None, ...]
"""The values of `_SCOPE_KEYS`."""
Ownership = bool | None
"""Whether something is the owner's. None where that cannot be told."""

_SCOPE_KEYS = ("user_id", "agent_id", "run_id")
_MESSAGES_KEPT = 10
_LONGEST_CALL = timedelta(seconds=60)
"""From when `add` stamps its memories to when it saves its messages."""


class KnownMemories(Struct, frozen=True):
    """What the store of memories knows."""

    live: Mapping[str, HistoryRow]
    """The metadata, by id."""
    deleted: Mapping[str, HistoryRow]
    """As much of the metadata as a log or an entity still tells."""
    known_as_theirs: Callable[[str], bool]
    """Whether a memory's id was tied to the owner in some other way, as by an earlier forget."""


class HistoryOwners:
    def __init__(
        self,
        owner: str,
        judge: Callable[[HistoryRow], Ownership],
        memories: KnownMemories,
        messages: Sequence[HistoryRow],
    ) -> None:
        """`judge` says whose a memory with this metadata is."""
        self._owner = owner
        self._judge = judge
        self._memories = memories
        self._messages = messages
        known = {**memories.deleted, **memories.live}
        self._scopes = {id: scope for id, metadata in known.items() if any(scope := _scope(metadata))}
        self._live_scopes = {self._scopes.get(id) for id in memories.live}
        self._users: dict[str | None, set[Ownership]] = {}
        for id, scope in self._scopes.items():
            self._users.setdefault(scope[0], set()).add(judge(known[id]))
        self._speakers = {*self._users, *(message_scope(message)[0] for message in messages)}
        self.suspected: set[Scope] = set()
        """The scopes that a memory of unknown owner may have come from."""

    def of_message(self, message: HistoryRow) -> Ownership:
        scope = message_scope(message)
        return True if not scope[0] and message.get("name") == self._owner else self._of_scope(scope)

    def of_memories(self, events: Sequence[HistoryRow]) -> dict[str, Ownership]:
        by_memory = grouped(events, lambda event: event["memory_id"])
        callers = _callers(self._extractions(events), _Calls(self._messages), self._scopes)
        verdicts = {}
        for id, its_events in by_memory.items():
            verdicts[id] = self._of_memory(id, its_events, callers.get(id, set()))
            if verdicts[id] is None:
                self.suspected |= callers.get(id, set())
        return verdicts

    def _of_memory(self, id: str, events: Sequence[HistoryRow], callers: set[Scope]) -> Ownership:
        """Try each kind of evidence, the most reliable first."""
        if id in self._memories.live:
            return self._memories.known_as_theirs(id) or bool(self._judge(self._memories.live[id]))
        if self._memories.known_as_theirs(id):
            return True
        for event in reversed(events):
            if event.get("actor_id") == ACTOR and str(event["id"]).startswith(_tied_prefix(id)):
                return bool(event["id"] == event_id(id, event["updated_at"], self._owner))
        if (verdict := self._judge(self._memories.deleted.get(id, {}))) is not None:
            return verdict
        speaker = next((event.get("actor_id") for event in events if event["event"] == "ADD"), None)
        scopes = {self._scopes[id]} if id in self._scopes else callers
        by_scope = _unanimous(map(self._of_scope, scopes))
        if speaker and not any(scope[0] for scope in scopes) and speaker in {self._owner, *self._speakers}:
            return bool(speaker == self._owner)
        return by_scope

    def _of_scope(self, scope: Scope) -> Ownership:
        user = scope[0]
        # The settings may take the owner from another key than Mem0's own.
        if user and user != self._owner and user in self._users:
            return _unanimous(self._users[user])
        verdict = self._judge(dict(zip(_SCOPE_KEYS, scope, strict=True)))
        # A live fact with no owner is already reported, so its scope need not be reported again.
        return False if verdict is None and scope in self._live_scopes else verdict

    def _extractions(self, events: Sequence[HistoryRow]) -> dict[str, datetime]:
        """When each memory was extracted from messages. One that was stored verbatim has a role."""
        made = {id: m.get("created_at") for id, m in self._memories.deleted.items() if "role" not in m}
        for event in events:
            if event["event"] == "ADD":
                extracted = not (event["updated_at"] or event.get("role"))
                made[event["memory_id"]] = event["created_at"] if extracted else None
        return {id: at for id, written in made.items() if (at := stored_time(written))}


def event_id(memory: str, at: str, owner: str | None) -> str:
    """Return the id for an event of tierscope's. With an owner, it can later confirm whose the memory was."""
    if owner is None:
        return str(uuid.uuid4())
    prefix = _tied_prefix(memory)
    return prefix + str(uuid.uuid5(uuid.NAMESPACE_OID, ascii((memory, at, owner))))[len(prefix) :]


def message_scope(message: HistoryRow) -> Scope:
    """It is written like `agent_id=planner&user_id=alice`."""
    parts = (part.partition("=") for part in str(message["session_scope"]).split("&"))
    scope = _scope({key: unquote(value) for key, _, value in parts})
    # A scope that an earlier forget has blanked must still differ from every other.
    return scope if any(scope) else (None, str(message["session_scope"]), None)


def _tied_prefix(memory: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, ascii(memory)))[:8]


def _scope(metadata: HistoryRow) -> Scope:
    return tuple(str(metadata[key]) if metadata.get(key) else None for key in _SCOPE_KEYS)


def _unanimous(verdicts: Iterable[Ownership]) -> Ownership:
    different = set(verdicts)
    return different.pop() if len(different) == 1 else None


class _Calls:
    """The calls of `add` that the messages still show, oldest first. Each saves its messages as it ends."""

    def __init__(self, messages: Sequence[HistoryRow]) -> None:
        timed = [(at, message) for message in messages if (at := stored_time(message["created_at"]))]
        calls = grouped(
            sorted(timed, key=lambda pair: pair[0]), lambda pair: (pair[0], message_scope(pair[1]))
        )
        self.times = [at for at, _ in calls]
        self.scopes = [scope for _, scope in calls]
        self._rowids = [[message["rowid"] for _, message in saved] for saved in calls.values()]
        self._saved_before = [0, *accumulate(map(len, self._rowids))]
        by_scope = grouped(timed, lambda pair: message_scope(pair[1]))
        self._full_since = {
            scope: min(at for at, _ in saved)
            for scope, saved in by_scope.items()
            if len(saved) >= _MESSAGES_KEPT
        }

    def unseen(self, at: datetime, first: int, end: int) -> set[Scope]:
        """Return the scopes that may have had a call in this range whose messages Mem0 has dropped."""
        low = max(self._rowids[first - 1]) if first else 0
        high = min(self._rowids[end]) - 1 if end < len(self.times) else max(self._rowids[-1])
        if high - low == self._saved_before[end] - self._saved_before[first]:
            return set()
        return {scope for scope, since in self._full_since.items() if since > at}


def _callers(
    extractions: Mapping[str, datetime], calls: _Calls, known: Mapping[str, Scope]
) -> dict[str, set[Scope]]:
    """Return, for each memory, every scope whose call can have made it.

    Calls overlap, so the next call to end is not always the one. But a call that made a later memory is
    ruled out, which is why the newest memory goes first.
    """
    callers = {}
    taken: dict[int, int] = {}
    for id, at in sorted(extractions.items(), key=lambda pair: pair[1], reverse=True):
        first, end = bisect_left(calls.times, at), bisect_right(calls.times, at + _LONGEST_CALL)
        # Two memories with no end of a call between them may have come from the same one.
        possible = [n for n in range(first, end) if taken.get(n, first) == first]
        if not possible:
            continue
        if id in known:
            callers[id] = {known[id]}
        else:
            callers[id] = {calls.scopes[n] for n in possible} | calls.unseen(at, first, end)
        own = [n for n in possible if callers[id] == {calls.scopes[n]}]
        if own:
            taken[own[0]] = first
    return callers
