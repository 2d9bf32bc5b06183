"""Keep the index up with the stores, and look things up in it."""

import heapq
import threading
from collections import Counter
from collections.abc import Callable, Collection, Generator, Hashable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import wraps
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from tierscope.index.calls import Call
from tierscope.index.coverage import Coverage, Readings
from tierscope.index.database import IndexDatabase, IndexWasReset
from tierscope.index.excerpts import Excerpts, lines_in
from tierscope.index.file import SKIMMED, IndexFile, PassageFilter, index_path, is_skimmed, thread_unit
from tierscope.index.focus import Focus
from tierscope.index.passages import (
    CALL,
    FACT,
    OPENING_TERMS,
    AllSaid,
    Said,
    T,
    decoded,
    digest,
    encoded,
    id_key,
    id_term,
    indexed_part,
    joined,
)
from tierscope.index.update import Updater, unreadable_snapshots
from tierscope.sources.stores import Stores
from tierscope_core.backend import Store
from tierscope_core.facts import Fact
from tierscope_core.kit.sqlite import sharing_connections
from tierscope_core.progress import Progress, silent
from tierscope_core.settings import Settings
from tierscope_core.text.terms import folded, terms
from tierscope_core.threads import Thread
from tierscope_core.util.groups import grouped
from tierscope_core.util.times import seconds

P = ParamSpec("P")
R = TypeVar("R")
Owners = Sequence[str | None] | None
"""None means any owner. A None in the list stands for records with no known owner."""

_PHRASE_CHARACTERS, _PHRASE_TERMS = 2000, 12

ROLES = ("user", "assistant", "tool", "system", "summary")


def _rebuilding_on_damage(
    method: "Callable[Concatenate[Index, P], R]",
) -> "Callable[Concatenate[Index, P], R]":
    """If a look-up finds the file damaged, rebuild the index and try once more."""

    @wraps(method)
    def wrapper(index: "Index", /, *args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return method(index, *args, **kwargs)
        except IndexWasReset:
            index._start_again()
            return method(index, *args, **kwargs)

    return wrapper


class _Caller(threading.local):
    coverage: Coverage | None = None
    """None after an `update`."""


class Index:
    """Call `update` or `focus` before looking anything up. Either one holds for the calling thread.

    `before` keeps what existed by then, or has no date. `near` are further owners whose facts count
    in a large store.
    """

    def __init__(self, stores: Stores, settings: Settings, home: Path) -> None:
        self._stores = stores
        self._home = home
        self._opened: dict[str, IndexFile] = {}
        self._versions: dict[tuple[str, str], Hashable] = {}
        self._caller = _Caller()
        self._readings: Readings | None = None
        self._updates = 0
        self._updating = threading.RLock()
        self._opening = threading.RLock()
        of_facts = settings.owner, settings.keys, settings.timezone, settings.events
        self._settings_digest = digest(encoded((*of_facts, settings.messages_channel, settings.summary_key)))

    def update(self, progress: Progress = silent) -> None:
        """Index what has changed. If `progress` cancels it, it goes on from there next time."""
        self._caller.coverage = None
        self._update_all(progress)

    def focus(self, focus: Focus, progress: Progress = silent) -> "Index":
        """Have each look-up index just what it needs. Of a large store it then sees only that part."""
        versions = tuple(store.version() for store in self._stores)
        if self._readings is None or self._readings.versions != versions:
            self._readings = Readings(self._stores, versions)
        self._caller.coverage = Coverage(
            focus, self._readings, lambda store, tier, only: self._update(store, tier, progress, only)
        )
        return self

    def ask_about(self, text: str) -> None:
        """Give the focus, if there is one, this text."""
        if coverage := self._caller.coverage:
            coverage.focus = coverage.focus._replace(text=text)

    @property
    def is_partial(self) -> bool:
        return bool(self._caller.coverage and self._caller.coverage.readings.is_large)

    @contextmanager
    def with_all_facts(self) -> Iterator[None]:
        """Set the focus aside for a while, to look up facts."""
        coverage, self._caller.coverage = self._caller.coverage, None
        try:
            for store in (each for each in self._stores if each.facts):
                self._update(store, "facts", silent)
            yield
        finally:
            self._caller.coverage = coverage

    def update_for_search(
        self,
        source: str,
        threads: Sequence[Thread],
        text: str,
        progress: Progress,
        *,
        cores: int,
        are_all: bool,
    ) -> Generator[Thread, None, None]:
        """Yield each of one store's threads as soon as `containing` can answer for it."""
        store, reader, done = self._stores.at(source), self._stores.thread_readers[source], 0
        if self._versions.get((store.identity, "threads")) != self._version(store):
            with self._updating:
                updater = self._updater(store, progress)
                self._updates += 1
            ready = updater.for_search(reader, threads, text, cores=cores, are_all=are_all)
            # After a reset `containing` knows none of the rest, so the caller reads those by itself.
            with suppress(IndexWasReset), closing(ready):
                for thread in ready:
                    yield thread
                    done += 1
        yield from threads[done:]

    @_rebuilding_on_damage
    def unreadable_threads(self) -> list[str]:
        """The threads with snapshots that could not be read, and so may hold more than the index knows."""
        prefix, coverage = thread_unit(""), self._caller.coverage
        files = self._files_for(PassageFilter(ROLES, coverage.focus.owners if coverage else None))
        stamps = (item for file, _ in files for item in file.stamps(prefix).items())
        return [name.removeprefix(prefix) for name, stamp in stamps if unreadable_snapshots(stamp)]

    @_rebuilding_on_damage
    def containing(self, thread: Thread, text: str) -> tuple[list[Said], int] | None:
        """At least the thread's messages with this text, and how many snapshots were unreadable.

        None if the index cannot tell, because another process has changed it since the update.
        """
        file, unit = self._file(self._stores.at(thread.source)), thread_unit(thread.id)
        stamp = file.stamps_of([unit]).get(unit, "")
        where = PassageFilter([SKIMMED] if is_skimmed(stamp) else ROLES, thread=thread.id)
        rows = [*file.scan(where, folded(text))]
        if not all(rows) or stamp != file.stamps_of([unit]).get(unit):
            return None
        if is_skimmed(stamp):
            found = [said for data in rows for said in decoded(AllSaid, data).said]
        else:
            found = [decoded(Said, data) for data in rows]
        return found, unreadable_snapshots(stamp)

    @_rebuilding_on_damage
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
        where = PassageFilter(roles, owners, before, thread)
        return [decoded(Said, data) for data in self._ranked(wanted, where, limit)]

    @_rebuilding_on_damage
    def facts(
        self,
        wanted: Collection[str],
        *,
        owners: Owners = None,
        before: datetime | None = None,
        limit: int = 100,
    ) -> list[Fact]:
        """The facts that best match these terms."""
        where = PassageFilter([FACT], owners, before)
        return self._verified(lambda: [decoded(Fact, data) for data in self._ranked(wanted, where, limit)])

    @_rebuilding_on_damage
    def facts_quoted_in(
        self, text: str, *, before: datetime | None = None, near: Sequence[str | None] | None = None
    ) -> list[Fact]:
        """The facts, of any owner, whose terms stand in the text in the same order.

        Without `near`, a large store is searched for the lines that the focus's own facts do not explain.
        """
        found = terms(indexed_part(text))
        sizes = range(1, OPENING_TERMS + 1)
        openings = {" ".join(found[at : at + size]) for at in range(len(found)) for size in sizes}

        def look_up(lines: Sequence[str] = ()) -> list[Fact]:
            files = self._files_for(PassageFilter([FACT], before=before), near or (), lines)
            rows = (row for file, where in files for row in file.opening_with(openings, where, joined(found)))
            return [decoded(Fact, data) for data in rows]

        if lines := self._mattering(lines_in(indexed_part(text)), or_else_all=near is None):
            known = [joined(terms(fact.text or "")) for fact in look_up()]
            lines = [line for line in lines if not any(each in joined(terms(line)) for each in known)]
        return self._verified(lambda: look_up(lines))

    @_rebuilding_on_damage
    def facts_holding(
        self, text: str, *, owners: Owners = None, near: Sequence[str | None] = ()
    ) -> list[Fact]:
        """The newest facts that have the first terms of the text side by side."""
        start = text[:_PHRASE_CHARACTERS]
        return self._with_phrase(terms(start)[:_PHRASE_TERMS], owners, near, self._mattering([start]))

    @_rebuilding_on_damage
    def facts_with_id(self, fact_id: str, *, near: Sequence[str | None] = ()) -> list[Fact]:
        return self._with_phrase([id_term(fact_id)], None, near)

    @_rebuilding_on_damage
    def newest_facts(self, *, owners: Owners, limit: int) -> list[Fact]:
        """At most `limit` of each store, oldest first."""
        return self._newest(Fact, PassageFilter([FACT], owners), limit)

    @_rebuilding_on_damage
    def newest_said(
        self,
        *,
        roles: Sequence[str],
        limit: int,
        owners: Owners = None,
        thread: str | None = None,
        before: datetime | None = None,
    ) -> list[Said]:
        return self._newest(Said, PassageFilter(roles, owners, before, thread), limit)

    @_rebuilding_on_damage
    def calls(self, *, of_each_tool: int, owners: Owners = None, thread: str | None = None) -> list[Call]:
        """The last calls of each tool, oldest first."""
        files = self._files_for(PassageFilter([CALL], owners, None, thread))
        rows = (
            row for file, where in files for row in file.newest(where, of_each_tool, of_each_opening=True)
        )
        found = sorted((decoded(Call, row) for row in rows), key=lambda call: seconds(call.began))
        coverage = self._caller.coverage
        return coverage.sampled(found) if coverage and owners is None and thread is None else found

    @_rebuilding_on_damage
    def fact_owners(self) -> set[str]:
        return {owner for file, _ in self._files_for(PassageFilter([FACT])) for owner in file.owners(FACT)}

    @_rebuilding_on_damage
    def cached(
        self,
        note: str,
        thread: Thread,
        stamp: object,
        work_out: Callable[[], str],
        still_holds: Callable[[str], bool] = bool,
    ) -> str:
        """A text about a thread, which is worked out again only when `stamp` changes or it ceases to hold."""
        file, unit = self._file(self._stores.at(thread.source)), note + thread_unit(thread.id)
        wanted, generation = digest(encoded((self._settings_digest, stamp))), file.generation()
        held, _, text = file.stamps_of([unit]).get(unit, "").partition(" ")
        if held != wanted or not still_holds(text):
            text = work_out()
            file.replace([(unit, f"{wanted} {text}", ())], generation)
        return text

    @_rebuilding_on_damage
    def stamp_of(self, thread: Thread) -> str | None:
        """A text that changes when the thread is indexed again."""
        unit, store = thread_unit(thread.id), self._stores.at(thread.source)
        if coverage := self._caller.coverage:
            coverage.threads(store, PassageFilter(ROLES, thread=thread.id))
        return self._file(store).stamps_of([unit]).get(unit)

    @_rebuilding_on_damage
    def extent(self, owner: str) -> list[tuple[float, int]]:
        """The time and the length of each of the owner's messages and facts, oldest first."""
        files = self._files_for(PassageFilter(["user", FACT], [owner]))
        return sorted(row for file, where in files for row in file.lengths(where))

    @_rebuilding_on_damage
    def facts_stamp(self, owners: Owners) -> str:
        """A text that changes with any fact of these owners."""
        files = self._files_for(PassageFilter([FACT], owners))
        return digest(encoded([file.stamps_where(where) for file, where in files]))

    def state(self) -> Hashable:
        """A value that changes whenever a look-up may answer otherwise."""
        if coverage := self._caller.coverage:
            return coverage.state()
        return self.stores_state()

    def stores_state(self) -> Hashable:
        """Like `state`, for what does not hang on the focus. `clear` changes it too."""
        if coverage := self._caller.coverage:
            return coverage.readings
        return tuple(store.version() for store in self._stores), self._updates

    @_rebuilding_on_damage
    def messages(self, message_id: str, *, thread: str | None = None) -> list[Said]:
        """Every wording of the messages with this id, in the order in which they came."""
        files, key = (
            self._files_for(PassageFilter(ROLES, thread=thread)),
            id_key(message_id),
        )
        return [decoded(Said, data) for file, where in files for data in file.opening_with([key], where)]

    @_rebuilding_on_damage
    def latest(
        self, *, roles: Sequence[str] = ROLES, owners: Owners = None, before: datetime | None, limit: int
    ) -> list[tuple[str, datetime]]:
        """The thread and the time of the last messages, the newest first."""
        files = self._files_for(PassageFilter(roles, owners, before))
        rows = heapq.nlargest(limit, (row for file, where in files for row in file.latest(where, limit)))
        return [(unit.removeprefix(thread_unit("")), datetime.fromtimestamp(at, UTC)) for at, unit in rows]

    def all_said(
        self,
        *,
        roles: Sequence[str] = ROLES,
        owners: Owners = None,
        thread: str | None = None,
        containing: str = "",
    ) -> Iterator[Said]:
        """Stream messages, thread by thread. `containing` is a literal in any letter case."""
        files = self._files_for(PassageFilter(roles, owners, None, thread))
        return (decoded(Said, data) for file, where in files for data in file.scan(where, folded(containing)))

    @_rebuilding_on_damage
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
        for file, where in self._files_for(PassageFilter(kinds, owners, before)):
            total += file.count(where)
            counts.update(file.counts(where, wanted))
        return total, dict(counts)

    def clear(self) -> None:
        """Empty every index in the home folder, for `forget`. They are built again on demand."""
        with self._opening:
            self._readings = None
            databases = [*self._opened.values()]
            for database in databases:
                database.clear()
            for path in set(self._home.glob("index-*.db")) - {database.path for database in databases}:
                other = IndexDatabase(path)
                other.clear()
                other.close()

    def close(self) -> None:
        for file in self._opened.values():
            file.close()

    def _start_again(self) -> None:
        if coverage := self._caller.coverage:
            coverage.forget_what_is_indexed()
        else:
            self._update_all(silent)

    def _update_all(self, progress: Progress) -> None:
        for store in self._stores:
            self._update(store, "threads", progress)
            self._update(store, "facts", progress)

    def _update(
        self,
        store: Store,
        tier: str,
        progress: Progress,
        only: Sequence[Thread] | None = None,
    ) -> None:
        def catch_up() -> None:
            version = self._version(store)
            if self._versions.get((store.identity, tier)) == version:
                return
            update = self._updater(store, progress)
            self._updates += 1
            if tier == "facts" and (facts := store.facts):
                update.facts(facts)
            elif tier == "threads" and (threads := self._stores.thread_readers.get(store.location)):
                update.threads(threads, only)
            else:
                update.drop(tier)
            if only is None:
                self._versions[store.identity, tier] = version

        with self._updating:
            try:
                catch_up()
            except IndexWasReset:
                catch_up()

    def _version(self, store: Store) -> Hashable:
        # A recording shows only the threads that other stores lack, so their versions count too.
        relevant = self._stores if store.contexts and not store.threads else [store]
        versions = [each.version() for each in relevant if each is store or each.threads or each.contexts]
        return *versions, self._file(store).generation()

    def _updater(self, store: Store, progress: Progress) -> Updater:
        if self._file(store).path and store.encrypted:
            with self._opening:
                self._opened.pop(store.identity).close()
        # Two addresses of one server share a file, but passages name their address, so it is in the digest.
        return Updater(self._file(store), digest(encoded((self._settings_digest, store.location))), progress)

    def _file(self, store: Store) -> IndexFile:
        with self._opening:
            if store.identity not in self._opened:
                # Keep the index of an encrypted store in memory, so that its text never reaches the disk.
                path = (
                    None
                    if store.encrypted
                    else index_path(self._home, store.identity + self._stores.owners_hang_on(store))
                )
                self._opened[store.identity] = IndexFile(path)
            return self._opened[store.identity]

    def _files_for(
        self, where: PassageFilter, near: Sequence[str | None] = (), lines: Sequence[str] = ()
    ) -> Iterator[tuple[IndexFile, PassageFilter]]:
        """Each file that may have such passages, with `where` narrowed to what the focus covers in it."""
        coverage = self._caller.coverage
        of_threads = where._replace(kinds=[kind for kind in where.kinds if kind != FACT])
        for store in self._stores:
            if of_threads.kinds and store.location in self._stores.thread_readers:
                threads = coverage.threads(store, of_threads) if coverage else None
                within = None if threads is None else [thread_unit(each.id) for each in threads]
                yield self._file(store), of_threads._replace(within=within)
            if FACT in where.kinds and store.facts:
                excerpts = coverage.facts(store, where, near, lines) if coverage else None
                for file in [self._file(store)] if excerpts is None else (each.file for each in excerpts):
                    yield file, where._replace(kinds=[FACT])

    def _mattering(self, lines: Iterable[str], *, or_else_all: bool = False) -> list[str]:
        coverage = self._caller.coverage
        if not (coverage and coverage.readings.has_many_facts):
            return []
        return coverage.mattering(lines, or_else_all=or_else_all)

    def _with_phrase(
        self, phrase: Sequence[str], owners: Owners, near: Sequence[str | None], lines: Sequence[str] = ()
    ) -> list[Fact]:
        files = self._files_for(PassageFilter([FACT], owners), near, lines) if phrase else ()
        return [decoded(Fact, row) for file, where in files for row in file.with_phrase(phrase, where, 50)]

    def _newest(self, shape: type[T], where: PassageFilter, limit: int) -> list[T]:
        files = self._files_for(where)
        return [decoded(shape, row) for file, narrowed in files for row in file.newest(narrowed, limit)]

    def _ranked(self, wanted: Collection[str], where: PassageFilter, limit: int) -> Iterator[bytes]:
        ranked = (file.ranked(wanted, narrowed, limit) for file, narrowed in self._files_for(where))
        return (data for _, data in islice(heapq.merge(*ranked, key=itemgetter(0)), limit))

    def _verified(self, look_up: Callable[[], list[Fact]]) -> list[Fact]:
        """Check each hit against its store, because a server's version may lag behind an edit."""
        hits = look_up()
        stored = self._stored(hits)
        if not (stale := [hit for hit in hits if encoded(hit) not in stored]):
            return hits
        coverage = self._caller.coverage
        with self._updating:
            for store in self._stores:
                if store.facts and coverage and not coverage.readings.facts[store.location].is_small:
                    coverage.readings.facts[store.location] = Excerpts(store.facts)
                elif reader := store.facts:
                    update = self._updater(store, silent)
                    update.invalidate_facts(stale)
                    update.facts(reader)
        return look_up()

    def _stored(self, facts: Sequence[Fact]) -> set[bytes]:
        by_collection = grouped(facts, lambda fact: (fact.source, fact.collection))
        readers = self._stores.fact_readers
        with sharing_connections():
            return {
                encoded(fact)
                for (source, collection), some in by_collection.items()
                if source in readers
                for fact in readers[source].named(collection, [each.id for each in some])
            }
