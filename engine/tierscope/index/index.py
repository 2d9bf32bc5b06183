"""Keep the index up with the stores, and look things up in it."""

import heapq
import threading
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from datetime import UTC, datetime
from functools import wraps
from itertools import islice
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from tierscope.attached import Attached
from tierscope.index.database import Database, Emptied
from tierscope.index.entries import (
    FACT,
    OPENING_TERMS,
    TERMS_FROM_CHARACTERS,
    T,
    decoded,
    digest,
    encoded,
    id_key,
    joined,
    thread_unit,
)
from tierscope.index.file import Among, IndexFile, index_path
from tierscope.index.passages import Said
from tierscope.index.updating import Update, unreadable_snapshots
from tierscope_core.backend import Store
from tierscope_core.facts import Fact
from tierscope_core.progress import Progress, silent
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
            index.update()
            return method(index, *args, **kwargs)

    return mended


class Index:
    """Call `update` before looking anything up. `before` keeps what existed by then, or has no date."""

    def __init__(self, attached: Attached, home: Path) -> None:
        self._attached = attached
        self._home = home
        self._opened: dict[str, IndexFile] = {}
        self._versions: dict[tuple[str, str], Hashable] = {}
        self._updating = threading.RLock()
        self._opening = threading.RLock()
        settings = attached.settings
        self._meaning = digest(
            encoded(
                (
                    settings.owner,
                    settings.keys,
                    settings.events,
                    settings.messages_channel,
                    settings.summary_key,
                )
            )
        )

    def update(self, progress: Progress = silent, *, facts: bool = True) -> None:
        """Index what has changed. If `progress` cancels it, it goes on from there next time."""
        for store in self._attached.stores:
            self._update(store, "threads", progress)
            if facts:
                self._update(store, "facts", progress)

    def update_facts(self, progress: Progress = silent) -> None:
        """For a question that concerns no thread."""
        for store in self._attached.stores:
            self._update(store, "facts", progress)

    def update_threads(
        self, threads: Sequence[Thread] | None, progress: Progress = silent, *, sought: str | None = None
    ) -> None:
        """Index these alone, for a question that concerns no others. None means all.

        `sought` is a literal, for a question that concerns only the threads that hold it.
        """
        for store in self._attached.stores:
            only = None if threads is None else [each for each in threads if each.source == store.location]
            if only != []:
                self._update(store, "threads", progress, only, sought)

    @_mending
    def unreadable_threads(self) -> list[str]:
        """The threads with snapshots that could not be read, and so may hold more than the index knows."""
        prefix = thread_unit("")
        stamps = (item for file in self._files(ROLES) for item in file.stamps(prefix).items())
        return [name.removeprefix(prefix) for name, stamp in stamps if unreadable_snapshots(stamp)]

    @_mending
    def holding(self, thread: Thread, text: str) -> tuple[list[Said], int]:
        """The thread's messages with this text in any letter case, and how many snapshots were unreadable."""
        file = self._file(next(s for s in self._attached.stores if s.location == thread.source))
        unit = thread_unit(thread.id)
        found = [decoded(Said, data) for data in file.scan(Among(ROLES, unit=unit), folded(text))]
        return found, unreadable_snapshots(file.stamps(unit).get(unit, ""))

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
        return self._ranked(Said, wanted, Among(roles, owners, before, thread and thread_unit(thread)), limit)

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
        return self._ranked(Fact, wanted, Among([FACT], owners, before), limit)

    @_mending
    def facts_quoted_in(self, text: str, *, before: datetime | None = None) -> list[Fact]:
        """The facts, of any owner, whose terms stand in the text in the same order."""
        found = terms(text[:TERMS_FROM_CHARACTERS])
        sizes = range(1, OPENING_TERMS + 1)
        openings = {" ".join(found[at : at + size]) for at in range(len(found)) for size in sizes}
        among, whole = Among([FACT], before=before), joined(found)
        rows = (data for file in self._files([FACT]) for data in file.opening_with(openings, among, whole))
        return [decoded(Fact, data) for data in rows]

    @_mending
    def messages(self, message_id: str, *, thread: str | None = None) -> list[Said]:
        """Every wording of the messages with this id, in the order in which they came."""
        among, key = Among(ROLES, unit=thread and thread_unit(thread)), id_key(message_id)
        return [
            decoded(Said, data) for file in self._files(ROLES) for data in file.opening_with([key], among)
        ]

    @_mending
    def latest(
        self, *, roles: Sequence[str] = ROLES, owners: Owners = None, before: datetime | None, limit: int
    ) -> list[tuple[str, datetime]]:
        """The thread and the time of the last messages, the newest first."""
        among = Among(roles, owners, before)
        rows = heapq.nlargest(
            limit, (row for file in self._files(roles) for row in file.latest(among, limit))
        )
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
        among = Among(roles, owners, None, thread and thread_unit(thread))
        return (
            decoded(Said, data) for file in self._files(roles) for data in file.scan(among, folded(holding))
        )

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
        among, files = Among(kinds, owners, before), self._files(kinds)
        counts = {term: sum(file.count(among, term) for file in files) for term in set(wanted)}
        return sum(file.count(among) for file in files), counts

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

    def _update(
        self,
        store: Store,
        tier: str,
        progress: Progress,
        only: Sequence[Thread] | None = None,
        sought: str | None = None,
    ) -> None:
        if not (store.facts if tier == "facts" else self._attached.thread_readers.get(store.location)):
            return
        with self._updating:
            try:
                self._catch_up(store, tier, progress, only, sought)
            except Emptied:
                self._catch_up(store, tier, progress, only, sought)

    def _catch_up(
        self, store: Store, tier: str, progress: Progress, only: Sequence[Thread] | None, sought: str | None
    ) -> None:
        version = store.version(), self._file(store).database.generation()
        if self._versions.get((store.identity, tier)) == version:
            return
        if self._file(store).database.path and store.encrypted:
            with self._opening:
                self._opened.pop(store.identity).database.close()
        update = Update(self._file(store), self._meaning, progress)
        if tier == "facts" and store.facts:
            update.facts(store.facts)
        else:
            update.threads(self._attached.thread_readers[store.location], only, sought)
        if only is None and sought is None:
            self._versions[store.identity, tier] = version

    def _file(self, store: Store) -> IndexFile:
        with self._opening:
            if store.identity not in self._opened:
                # What is encrypted in the store must not lie on disk in clear.
                path = None if store.encrypted else index_path(self._home, store.identity)
                self._opened[store.identity] = IndexFile(path)
            return self._opened[store.identity]

    def _files(self, kinds: Sequence[str]) -> list[IndexFile]:
        facts, said = FACT in kinds, bool(set(kinds) - {FACT})
        talk = self._attached.thread_readers if said else {}
        return [self._file(s) for s in self._attached.stores if (facts and s.facts) or s.location in talk]

    def _ranked(self, shape: type[T], wanted: Collection[str], among: Among, limit: int) -> list[T]:
        rows = heapq.merge(*(file.ranked(wanted, among, limit) for file in self._files(among.kinds)))
        return [decoded(shape, data) for _, data in islice(rows, limit)]
