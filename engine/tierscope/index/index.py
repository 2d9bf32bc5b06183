"""Keep the index up with the stores, and look things up in it."""

import heapq
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from datetime import UTC, datetime
from functools import wraps
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from tierscope.index.database import Database, Emptied
from tierscope.index.entries import (
    FACT,
    OPENING_TERMS,
    TERMS_FROM_CHARACTERS,
    decoded,
    digest,
    encoded,
    id_key,
    joined,
    thread_unit,
)
from tierscope.index.file import Among, IndexFile, index_path
from tierscope.index.passages import Said
from tierscope.index.update import Update, unreadable_snapshots
from tierscope.sources.stores import Stores
from tierscope_core.backend import Store
from tierscope_core.facts import Fact
from tierscope_core.kit.sqlite import sharing_connections
from tierscope_core.progress import Progress, silent
from tierscope_core.settings import Settings
from tierscope_core.text.terms import folded, terms
from tierscope_core.threads import Thread

P = ParamSpec("P")
R = TypeVar("R")
Owners = Sequence[str | None] | None
"""None means anybody; a None inside means those of no known owner."""

ROLES = ("user", "assistant", "tool", "system", "summary")


def _mending(method: "Callable[Concatenate[Index, P], R]") -> "Callable[Concatenate[Index, P], R]":
    """Damage may first show in a look-up. The file is then built again, and asked once more."""

    @wraps(method)
    def mended(index: "Index", /, *args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return method(index, *args, **kwargs)
        except Emptied:
            index._update_all(silent, facts=True)
            return method(index, *args, **kwargs)

    return mended


class _Covered(threading.local):
    units: dict[str, list[str]] | None = None
    """By the location of their store. None means every thread."""


class Index:
    """Update it before looking anything up. `before` keeps what existed by then, or has no date.

    A look-up sees only the threads that its caller's last update covered, since any other may be out of date.
    """

    def __init__(self, stores: Stores, settings: Settings, home: Path) -> None:
        self._stores = stores
        self._home = home
        self._opened: dict[str, IndexFile] = {}
        self._versions: dict[tuple[str, str], Hashable] = {}
        self._covered = _Covered()
        self._updating = threading.RLock()
        self._opening = threading.RLock()
        self._meaning = digest(
            encoded(
                (
                    settings.owner,
                    settings.keys,
                    settings.timezone,
                    settings.events,
                    settings.messages_channel,
                    settings.summary_key,
                )
            )
        )

    def update(self, progress: Progress = silent, *, facts: bool = True) -> None:
        """Index what has changed. If `progress` cancels it, it goes on from there next time."""
        self._covered.units = None
        self._update_all(progress, facts=facts)

    def update_facts(self, progress: Progress = silent) -> None:
        """For a question that concerns no thread."""
        for store in self._stores:
            if store.facts:
                self._update(store, "facts", progress)

    def update_threads(
        self, threads: Sequence[Thread] | None, progress: Progress = silent, *, sought: str | None = None
    ) -> None:
        """Index these alone, for a question that concerns no others. None means all.

        `sought` is a literal, for a question that concerns only the threads that hold it.
        """
        covered = {}
        for store in self._stores:
            only = None if threads is None else [each for each in threads if each.source == store.location]
            covered[store.location] = [thread_unit(thread.id) for thread in only or ()]
            if only != [] and store.location in self._stores.thread_readers:
                self._update(store, "threads", progress, only, sought)
        if sought is None:
            self._covered.units = None if threads is None else covered

    @_mending
    def unreadable_threads(self) -> list[str]:
        """The threads with snapshots that could not be read, and so may hold more than the index knows."""
        prefix = thread_unit("")
        stamps = (item for file, _ in self._parts(Among(ROLES)) for item in file.stamps(prefix).items())
        return [name.removeprefix(prefix) for name, stamp in stamps if unreadable_snapshots(stamp)]

    @_mending
    def holding(self, thread: Thread, text: str) -> tuple[list[Said], int]:
        """The thread's messages with this text in any letter case, and how many snapshots were unreadable."""
        file = self._file(next(s for s in self._stores if s.location == thread.source))
        unit = thread_unit(thread.id)
        found = [decoded(Said, data) for data in file.scan(Among(ROLES, unit=unit), folded(text))]
        return found, unreadable_snapshots(file.stamps_of([unit]).get(unit, ""))

    @_mending
    def said(
        self,
        wanted: Collection[str],
        *,
        roles: Sequence[str] = ROLES,
        owners: Owners = None,
        thread: str | None = None,
        before: datetime | None = None,
        limit: int = 100,
    ) -> list[Said]:
        """The messages that best match these terms."""
        parts = self._parts(Among(roles, owners, before, thread and thread_unit(thread)))
        rows = heapq.merge(*(file.ranked(wanted, among, limit) for file, among in parts), key=itemgetter(0))
        return [decoded(Said, data) for _, data in islice(rows, limit)]

    @_mending
    def facts(
        self,
        wanted: Collection[str],
        *,
        owners: Owners = None,
        before: datetime | None = None,
        limit: int = 100,
    ) -> list[Fact]:
        """The facts that best match these terms."""

        def look_up() -> list[Fact]:
            parts = self._parts(Among([FACT], owners, before))
            ranked = (file.ranked(wanted, among, limit) for file, among in parts)
            return [decoded(Fact, data) for _, data in islice(heapq.merge(*ranked, key=itemgetter(0)), limit)]

        return self._checked(look_up)

    @_mending
    def facts_quoted_in(self, text: str, *, before: datetime | None = None) -> list[Fact]:
        """The facts, of any owner, whose terms stand in the text in the same order."""
        found = terms(text[:TERMS_FROM_CHARACTERS])
        sizes = range(1, OPENING_TERMS + 1)
        openings = {" ".join(found[at : at + size]) for at in range(len(found)) for size in sizes}

        def look_up() -> list[Fact]:
            parts = self._parts(Among([FACT], before=before))
            rows = (row for file, among in parts for row in file.opening_with(openings, among, joined(found)))
            return [decoded(Fact, data) for data in rows]

        return self._checked(look_up)

    @_mending
    def messages(self, message_id: str, *, thread: str | None = None) -> list[Said]:
        """Every wording of the messages with this id, in the order in which they came."""
        parts, key = self._parts(Among(ROLES, unit=thread and thread_unit(thread))), id_key(message_id)
        return [decoded(Said, data) for file, among in parts for data in file.opening_with([key], among)]

    @_mending
    def latest(
        self, *, roles: Sequence[str] = ROLES, owners: Owners = None, before: datetime | None, limit: int
    ) -> list[tuple[str, datetime]]:
        """The thread and the time of the last messages, the newest first."""
        parts = self._parts(Among(roles, owners, before))
        rows = heapq.nlargest(limit, (row for file, among in parts for row in file.latest(among, limit)))
        return [(unit.removeprefix(thread_unit("")), datetime.fromtimestamp(at, UTC)) for at, unit in rows]

    def all_said(
        self,
        *,
        roles: Sequence[str] = ROLES,
        owners: Owners = None,
        thread: str | None = None,
        holding: str = "",
    ) -> Iterator[Said]:
        """Stream messages, thread by thread. `holding` is a literal in any letter case."""
        parts = self._parts(Among(roles, owners, None, thread and thread_unit(thread)))
        return (decoded(Said, data) for file, among in parts for data in file.scan(among, folded(holding)))

    @_mending
    def frequencies(
        self,
        wanted: Collection[str],
        *,
        kinds: Sequence[str] = (*ROLES, FACT),
        owners: Owners = None,
        before: datetime | None = None,
    ) -> tuple[int, dict[str, int]]:
        """How many passages there are, and how many of them hold each term."""
        total, counts = 0, Counter(dict.fromkeys(wanted, 0))
        for file, among in self._parts(Among(kinds, owners, before)):
            total += file.count(among)
            counts.update(file.counts(among, wanted))
        return total, dict(counts)

    def clear(self) -> None:
        """Empty every index in the home folder, for `forget`. They are built again on demand."""
        with self._opening:
            databases = [file.database for file in self._opened.values()]
            for database in databases:
                database.clear()
            for path in set(self._home.glob("index-*.db")) - {database.path for database in databases}:
                other = Database(path)
                other.clear()
                other.close()

    def close(self) -> None:
        for file in self._opened.values():
            file.database.close()

    def _update_all(self, progress: Progress, *, facts: bool) -> None:
        for store in self._stores:
            if facts or store.location in self._stores.thread_readers:
                self._update(store, "threads", progress)
            if facts:
                self._update(store, "facts", progress)

    def _update(
        self,
        store: Store,
        tier: str,
        progress: Progress,
        only: Sequence[Thread] | None = None,
        sought: str | None = None,
    ) -> None:
        with self._updating:
            try:
                self._catch_up(store, tier, progress, only, sought)
            except Emptied:
                self._catch_up(store, tier, progress, only, sought)

    def _catch_up(
        self, store: Store, tier: str, progress: Progress, only: Sequence[Thread] | None, sought: str | None
    ) -> None:
        # Which threads a recording tells depends on those that the other stores have.
        deciding = self._stores if store.contexts and not store.threads else [store]
        versions = [each.version() for each in deciding if each is store or each.threads or each.contexts]
        version = *versions, self._file(store).database.generation()
        if self._versions.get((store.identity, tier)) == version:
            return
        if self._file(store).database.path and store.encrypted:
            with self._opening:
                self._opened.pop(store.identity).database.close()
        update = self._updater(store, progress)
        if tier == "facts" and (facts := store.facts):
            update.facts(facts)
        elif tier == "threads" and (threads := self._stores.thread_readers.get(store.location)):
            update.threads(threads, only, sought)
        else:
            update.drop(tier)
        if only is None and sought is None:
            self._versions[store.identity, tier] = version

    def _updater(self, store: Store, progress: Progress) -> Update:
        # Two addresses of one server share a file, and each passage names its store's address.
        return Update(self._file(store), digest(encoded((self._meaning, store.location))), progress)

    def _file(self, store: Store) -> IndexFile:
        with self._opening:
            if store.identity not in self._opened:
                # What is encrypted in the store must not lie on disk in clear.
                path = None if store.encrypted else index_path(self._home, store.identity)
                self._opened[store.identity] = IndexFile(path)
            return self._opened[store.identity]

    def _parts(self, among: Among) -> Iterator[tuple[IndexFile, Among]]:
        """Each file that may have such passages, with `among` narrowed to the threads that are covered."""
        facts, said = FACT in among.kinds, bool(set(among.kinds) - {FACT})
        talk, covered = self._stores.thread_readers if said else {}, None if facts else self._covered.units
        for store in self._stores:
            if store.location in talk or (facts and store.facts):
                yield self._file(store), among._replace(within=covered[store.location] if covered else None)

    def _checked(self, look_up: Callable[[], list[Fact]]) -> list[Fact]:
        """Compare each hit with its store, since a server's version may be late in showing an edit."""
        hits = look_up()
        stored = self._stored(hits)
        if not (stale := [hit for hit in hits if encoded(hit) not in stored]):
            return hits
        with self._updating:
            for store in self._stores:
                if reader := store.facts:
                    update = self._updater(store, silent)
                    update.distrust_facts(stale)
                    update.facts(reader)
        return look_up()

    def _stored(self, facts: Sequence[Fact]) -> set[bytes]:
        ids: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for fact in facts:
            ids[fact.source, fact.collection].append(fact.id)
        readers = self._stores.fact_readers
        with sharing_connections():
            return {
                encoded(fact)
                for (source, collection), some in ids.items()
                if source in readers
                for fact in readers[source].named(collection, some)
            }
