"""Keep the index up with the stores, and look things up in it."""

import hashlib
import heapq
import json
import threading
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import TypeVar

import msgspec

from tierscope.attached import Attached
from tierscope.index.file import Among, Entry, IndexFile, index_path
from tierscope.index.passages import Said, said_in
from tierscope_core.backend import FactReader, Store, ThreadReader
from tierscope_core.facts import Fact, FactQuery
from tierscope_core.history import History
from tierscope_core.progress import Progress, silent
from tierscope_core.text.terms import folded, terms
from tierscope_core.threads import ThreadQuery

T = TypeVar("T", Said, Fact)
Owners = Sequence[str | None] | None
"""None means anybody; a None inside means those of no known owner."""

ROLES = ("user", "assistant", "tool", "system", "summary")
_FACT = "fact"
_THREAD_UNIT, _FACT_UNIT, _ALL_FACTS_UNIT = "thread:", "fact:", "facts"
_OPENING_TERMS = 5
_FACTS_IN_A_BATCH = 2000
_TERMS_FROM_CHARACTERS = 1_000_000


class Index:
    """Call `update` before looking anything up. `before` keeps what existed by then, or has no date."""

    def __init__(self, attached: Attached, home: Path) -> None:
        self._attached = attached
        self._home = home
        self._opened: dict[str, IndexFile] = {}
        self._versions: dict[tuple[str, str], object] = {}
        self._lock = threading.RLock()
        settings = attached.settings
        self._meaning = _digest(
            (settings.owner, settings.keys, settings.messages_channel, settings.summary_key)
        )

    def update(self, progress: Progress = silent, *, facts: bool = True) -> None:
        """Index what has changed. It may be cancelled through `progress`, and goes on from there next time."""
        with self._lock:
            for store in self._attached.stores:
                version = store.version()
                if store.threads and self._versions.get((store.identity, "threads"), self) != version:
                    self._update_threads(store.threads, self._file(store), progress)
                    self._versions[store.identity, "threads"] = version
                if facts and store.facts and self._versions.get((store.identity, "facts"), self) != version:
                    self._update_facts(store.facts, self._file(store), progress)
                    self._versions[store.identity, "facts"] = version

    def unreadable_threads(self) -> list[str]:
        """The threads with snapshots that could not be read, and so may hold more than the index knows."""
        stamps = (item for file in self._files(ROLES) for item in file.stamps(_THREAD_UNIT).items())
        return [name.removeprefix(_THREAD_UNIT) for name, stamp in stamps if stamp.startswith("!")]

    def said(
        self,
        wanted: Iterable[str],
        *,
        roles: Sequence[str] = ROLES,
        owners: Owners = None,
        thread: str | None = None,
        before: datetime | None = None,
        limit: int = 100,
    ) -> list[Said]:
        """The messages that best match these terms."""
        return self._ranked(
            Said, wanted, Among(roles, owners, before, thread and _THREAD_UNIT + thread), limit
        )

    def facts(
        self,
        wanted: Iterable[str],
        *,
        owners: Owners = None,
        before: datetime | None = None,
        limit: int = 100,
    ) -> list[Fact]:
        """The facts that best match these terms."""
        return self._ranked(Fact, wanted, Among([_FACT], owners, before), limit)

    def facts_quoted_in(self, text: str, *, before: datetime | None = None) -> list[Fact]:
        """The facts, of any owner, whose terms stand in the text in the same order."""
        found = terms(text[:_TERMS_FROM_CHARACTERS])
        sizes = range(1, _OPENING_TERMS + 1)
        openings = {" ".join(found[at : at + size]) for at in range(len(found)) for size in sizes}
        among, whole = Among([_FACT], before=before), _joined(found)
        rows = (data for file in self._files([_FACT]) for data in file.opening_with(openings, among, whole))
        return [_decoded(Fact, data) for data in rows]

    def messages(self, message_id: str, *, thread: str | None = None) -> list[Said]:
        """Every wording of the messages with this id, in the order in which they came."""
        among, key = Among(ROLES, unit=thread and _THREAD_UNIT + thread), _id_key(message_id)
        return [
            _decoded(Said, data) for file in self._files(ROLES) for data in file.opening_with([key], among)
        ]

    def latest(
        self, *, roles: Sequence[str] = ROLES, owners: Owners = None, before: datetime | None, limit: int
    ) -> list[tuple[str, datetime]]:
        """The thread and the time of the last messages, the newest first."""
        among = Among(roles, owners, before)
        rows = heapq.nlargest(
            limit, (row for file in self._files(roles) for row in file.latest(among, limit))
        )
        return [(unit.removeprefix(_THREAD_UNIT), datetime.fromtimestamp(at, UTC)) for at, unit in rows]

    def all_said(
        self,
        *,
        roles: Sequence[str] = ROLES,
        owners: Owners = None,
        thread: str | None = None,
        holding: str = "",
    ) -> Iterator[Said]:
        """Stream messages, thread by thread. `holding` is a literal in any letter case."""
        among = Among(roles, owners, None, thread and _THREAD_UNIT + thread)
        return (
            _decoded(Said, data) for file in self._files(roles) for data in file.scan(among, folded(holding))
        )

    def frequencies(
        self,
        wanted: Iterable[str],
        *,
        kinds: Sequence[str] = (*ROLES, _FACT),
        owners: Owners = None,
        before: datetime | None = None,
    ) -> tuple[int, dict[str, int]]:
        """How many passages there are, and how many of them hold each term."""
        among, files = Among(kinds, owners, before), self._files(kinds)
        counts = {term: sum(file.count(among, term) for file in files) for term in set(wanted)}
        return sum(file.count(among) for file in files), counts

    def clear(self) -> None:
        """Empty every index in the home folder, for `forget`. They are built again on demand."""
        with self._lock:
            self._versions.clear()
            for file in self._opened.values():
                file.clear()
            for path in self._home.glob("index-*.db"):
                other = IndexFile(path)
                other.clear()
                other.close()

    def close(self) -> None:
        for file in self._opened.values():
            file.close()

    def _file(self, store: Store) -> IndexFile:
        with self._lock:
            if store.identity not in self._opened:
                # What is encrypted in the store must not lie on disk in clear.
                path = None if store.encrypted else index_path(self._home, store.identity)
                self._opened[store.identity] = IndexFile(path)
            return self._opened[store.identity]

    def _files(self, kinds: Sequence[str]) -> list[IndexFile]:
        facts, said = _FACT in kinds, bool(set(kinds) - {_FACT})
        return [self._file(s) for s in self._attached.stores if (facts and s.facts) or (said and s.threads)]

    def _ranked(self, shape: type[T], wanted: Iterable[str], among: Among, limit: int) -> list[T]:
        wanted = list(wanted)
        rows = heapq.merge(*(file.ranked(wanted, among, limit) for file in self._files(among.kinds)))
        return [_decoded(shape, data) for _, data in islice(rows, limit)]

    def _update_threads(self, reader: ThreadReader, file: IndexFile, progress: Progress) -> None:
        known, changed = file.stamps(_THREAD_UNIT), []
        for thread in reader.threads(ThreadQuery()):
            stamp = _digest((self._meaning, thread))
            if known.pop(_THREAD_UNIT + thread.id, "").lstrip("!") != stamp:
                changed.append((thread, stamp))
        if known:
            file.replace((name, None, ()) for name in known)
        for done, (thread, stamp) in enumerate(changed):
            progress("Indexing threads", done, len(changed))
            history = History(thread, reader.steps(thread.id))
            mark = "!" if any(snapshot.unreadable for snapshot in history.snapshots) else ""
            file.replace([(_THREAD_UNIT + thread.id, mark + stamp, [*map(_said_entry, said_in(history))])])

    def _update_facts(self, reader: FactReader, file: IndexFile, progress: Progress) -> None:
        revision = reader.revision()
        whole = _digest((self._meaning, revision))
        if revision is not None and file.stamps(_ALL_FACTS_UNIT).get(_ALL_FACTS_UNIT) == whole:
            return
        known, total = file.stamps(_FACT_UNIT), sum(collection.facts for collection in reader.collections())
        facts, done = reader.scan(FactQuery()), 0
        while batch := list(islice(facts, _FACTS_IN_A_BATCH)):
            progress("Indexing facts", done, total)
            done += len(batch)
            stamped = ((_FACT_UNIT + json.dumps([f.collection, f.id]), _digest(f), f) for f in batch)
            fresh = [
                (name, stamp, [_fact_entry(f)]) for name, stamp, f in stamped if known.pop(name, "") != stamp
            ]
            if fresh:
                file.replace(fresh)
        file.replace([*((name, None, ()) for name in known), (_ALL_FACTS_UNIT, whole, ())])


def _said_entry(said: Said) -> Entry:
    message, text = said.message, said.message.full_text
    kind = "summary" if message.summary else message.role
    found, key = terms(text[:_TERMS_FROM_CHARACTERS]), message.id and _id_key(message.id)
    return Entry(kind, said.owner, said.at, folded(text), found, _encoded(said), key)


def _id_key(message_id: str) -> str:
    return "#" + _digest(message_id)


def _joined(found: Sequence[str]) -> str:
    return f" {' '.join(found)} "


def _fact_entry(fact: Fact) -> Entry:
    found = terms((fact.text or "")[:_TERMS_FROM_CHARACTERS])
    return Entry(
        _FACT,
        fact.owner,
        fact.created_at,
        _joined(found),
        found,
        _encoded(fact),
        " ".join(found[:_OPENING_TERMS]) or None,
    )


def _encoded(value: object) -> bytes:
    try:
        return msgspec.msgpack.encode(value)
    except (UnicodeEncodeError, OverflowError):
        # MessagePack holds neither a lone surrogate nor a huge integer.
        return json.dumps(msgspec.to_builtins(value)).encode()


def _decoded(shape: type[T], data: bytes) -> T:
    return (
        msgspec.convert(json.loads(data), shape)
        if data[:1] == b"{"
        else msgspec.msgpack.decode(data, type=shape)
    )


def _digest(value: object) -> str:
    return hashlib.blake2b(_encoded(value), digest_size=8).hexdigest()
