"""Sessions with their runs, from the table of runs or, before Agno 3, from the session's own row."""

import heapq
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import chain, islice
from operator import itemgetter
from typing import Any, NamedTuple

import sqlalchemy as sa

from tierscope_backends.agno.cells import document, is_damaged, mapping, mappings, text
from tierscope_backends.agno.layout import DEFAULT_USER, MEMORIES, RUNS, SESSIONS
from tierscope_backends.agno.runs import Run
from tierscope_core.kit.batches import batched
from tierscope_core.kit.tables import Row, Tables
from tierscope_core.metadata.conventions import owner_in
from tierscope_core.settings import Settings
from tierscope_core.threads import Thread, preview_of
from tierscope_core.util.groups import grouped
from tierscope_core.util.plurals import counted
from tierscope_core.util.times import stored_time

Place = tuple[str, str]
"""A table of sessions, and a session's id."""

EMPTY = "session"
"""The id of the one snapshot of a session that has no run."""
_FIRST_PAGE, _PAGE = 64, 400
_DEFAULT_TABLE = "agno_sessions"
_PARENTS = {
    "sqlite": 'SELECT "table" FROM pragma_foreign_key_list(:runs)',
    "postgres": """
        SELECT relname FROM pg_constraint JOIN pg_class ON pg_class.oid = confrelid
        WHERE conrelid = quote_ident(:runs)::regclass""",
}


class Session(NamedTuple):
    name: str
    """The thread's id."""
    row: Row
    run_rows: Sequence[Row]

    def runs(self) -> list[Run]:
        """As Agno merges them: a migration leaves the old column in place, and the table wins."""
        rows = self.run_rows
        newer = {r["run_id"]: Run(r["run_id"], document(r["run_data"]), r["created_at"]) for r in rows}
        listed = document(self.row.get("runs"))
        if is_damaged(self.row.get("runs"), listed, list):
            return [Run("list", None), *newer.values()]
        named = {text(each.get("run_id")) or str(at): each for at, each in enumerate(mappings(listed))}
        runs = {id: Run(id, each) for id, each in named.items()} | newer
        steps = (step for run in runs.values() for step in run.steps() if step.id not in runs)
        return [*runs.values(), *steps]

    def revision(self) -> str:
        return str(zlib.crc32(ascii((self.row, self.run_rows)).encode()))


class Sessions:
    def __init__(self, tables: Tables, settings: Settings) -> None:
        self.tables, self._database, self._owner = tables, tables.database, settings.owner
        self.names = SESSIONS.among(self._database.columns)

    def name(self, table: str, id: str) -> str:
        """Two tables may hold the same id."""
        return id if len(self.names) == 1 or table == _DEFAULT_TABLE else f"{table}/{id}"

    def place(self, name: str) -> Place:
        table, slash, id = name.partition("/")
        if slash and table in self.names and self.name(table, id) == name:
            return table, id
        return _DEFAULT_TABLE if _DEFAULT_TABLE in self.names else self.names[0], name

    @cached_property
    def runs_tables(self) -> dict[str, str]:
        """By the table of their sessions."""
        found = {}
        for runs in RUNS.among(self._database.columns):
            parents = self._database.fetch(sa.text(_PARENTS[self._database.dialect]).bindparams(runs=runs))
            guesses = [runs.removesuffix("_runs"), self.place("")[0]]
            table = next(each for each in (*map(itemgetter(0), parents), *guesses) if each in self.names)
            if parents or table not in found:
                found[table] = runs
        return found

    def newest(self, owner: str | None = None) -> Iterator[Session]:
        """The first page is sorted apart, since that is often all that a caller takes."""
        first = [*islice(self.places(owner, _FIRST_PAGE), _FIRST_PAGE)]
        yield from self.load(first)
        if len(first) == _FIRST_PAGE:
            seen = set(first)
            yield from self.load(place for place in self.places(owner) if place not in seen)

    def places(self, owner: str | None = None, limit: int | None = None) -> Iterator[Place]:
        """The most recently updated first. With `owner`, those that are surely another's may be left out."""
        where, lists = self._owner, []
        for table in self.names:
            its = self.tables[table].c
            at = sa.func.coalesce(its.updated_at, its.created_at)
            query = sa.select(at, its.session_id).order_by(at.desc().nulls_last(), its.session_id)
            if owner and not (where.metadata_key or where.state_key or where.thread_pattern):
                query = query.where(sa.func.coalesce(its.user_id, "").in_([owner, ""]))
            rows = self._database.fetch(query.limit(limit))
            lists.append([(-at if isinstance(at, int | float) else 0, table, id) for at, id in rows if id])
        return ((table, id) for _, table, id in heapq.merge(*lists, key=itemgetter(0)))

    def named(self, names: Iterable[str]) -> Iterator[Session]:
        places = ((name, self.place(name)) for name in names)
        return self.load(place for name, place in places if self.name(*place) == name)

    def load(self, places: Iterable[Place]) -> Iterator[Session]:
        for batch in batched(places, _PAGE):
            found = {}
            for table, its in grouped(batch, itemgetter(0)).items():
                ids = [id for _, id in its]
                runs = grouped(self._run_rows(table, ids), itemgetter("session_id"))
                for row in self.tables.rows(table, self.tables[table].c.session_id.in_(ids)):
                    id = row["session_id"]
                    found[table, id] = Session(self.name(table, id), row, runs.get(id, ()))
            yield from (found[place] for place in batch if place in found)

    def thread(self, session: Session, runs: Sequence[Run], has_default_user: bool) -> Thread:
        row, own = session.row, [run for run in runs if not run.parent]
        ids = [id for run in own for id in run.snapshot_ids] or [EMPTY]
        owner = self._named_owner(row, own)
        is_default = owner is None and has_default_user
        return Thread(
            id=session.name,
            source=self._database.location,
            owner=DEFAULT_USER if is_default else owner,
            owner_origin="inferred" if is_default else None,
            owner_reason="it names no user, so Agno gives it this one's memories" if is_default else None,
            snapshots=len(ids),
            created_at=stored_time(row["created_at"]),
            updated_at=stored_time(row["updated_at"]) or stored_time(row["created_at"]),
            head=ids[-1],
            preview=preview_of(chain.from_iterable(run.read_messages() for run in own)),
        )

    def has_default_user(self) -> bool:
        tables = MEMORIES.among(self._database.columns)
        return any(self.tables.rows(table, user_id=DEFAULT_USER, limit=1) for table in tables)

    def gaps(self) -> Iterator[str]:
        for runs in RUNS.among(self._database.columns):
            its = self.tables[runs]
            homes = (self.tables[table].c for table, own in self.runs_tables.items() if own == runs)
            lost = (~sa.exists().where(home.session_id == its.c.session_id) for home in homes)
            if count := self._database.fetch(sa.select(sa.func.count()).select_from(its).where(*lost))[0][0]:
                yield f"{self._database.location}: {runs} has {counted(count, 'run')} of no session."

    def _run_rows(self, table: str, ids: Sequence[str]) -> list[Row]:
        if (runs := self.runs_tables.get(table)) is None:
            return []
        its = self.tables[runs].c
        order = its.session_id, its.run_index, its.created_at, its.run_id
        return self.tables.rows(runs, its.session_id.in_(ids), order=order)

    def _named_owner(self, row: Row, runs: Sequence[Run]) -> str | None:
        key, path, pattern = self._owner.metadata_key, self._owner.state_key, self._owner.thread_pattern
        metadata: dict[str, Any] = mapping(document(row.get("metadata")))
        if key and (named := text((row | metadata).get(key))):
            return named
        state = mapping(document(row["session_data"])).get("session_state") if path else None
        if path and (
            named := text(reduce(lambda held, name: mapping(held).get(name), path.split("."), state))
        ):
            return named
        if pattern and (match := re.search(pattern, row["session_id"])):
            return match[min(1, match.re.groups)]
        named_by_runs = {run.owner for run in runs if run.owner}
        alone = named_by_runs.pop() if len(named_by_runs) == 1 else None
        return text(row["user_id"]) or alone or owner_in(metadata)
