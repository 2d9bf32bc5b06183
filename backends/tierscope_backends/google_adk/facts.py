"""The facts of a database: `user:` keys, the memory service's entries, or both."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from heapq import nsmallest
from itertools import chain
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import DecodeError, json, structs

from tierscope_backends.google_adk.layout import app_of, collection_of, escaped, scoped
from tierscope_backends.google_adk.memory import MEMORY, content_in, memory_fact
from tierscope_backends.google_adk.user_state import USER_STATE, facts_in, key_of
from tierscope_core.backend import FactReader
from tierscope_core.facts import Collection, Fact, FactPage, FactQuery
from tierscope_core.kit.fact_pages import FactPages
from tierscope_core.kit.tables import Key, Row, Tables, json_in
from tierscope_core.safety.nesting import MAX_DEPTH
from tierscope_core.util.ids import fits

_TABLES = {MEMORY: "memory_events", USER_STATE: "user_states"}
_LONGEST_ROW_ID = 18


class _Census(NamedTuple):
    keys: dict[Key, int]
    """How many facts each user of each app has in their state."""
    damaged: list[str]


class Facts(FactReader):
    def __init__(self, tables: Tables, warn: Callable[[str], None]) -> None:
        self._warn = cache(warn)
        self._tables, self._database = tables, tables.database
        self._source = self._database.location
        self._pages = FactPages(self.scan, self._database.version, read_ahead=1000)
        self._counted: tuple[Hashable, _Census] | None = None

    def collections(self) -> list[Collection]:
        by_app = Counter[str]()
        for (app, _), count in self._census().keys.items():
            by_app[app] += count
        counts = {collection_of(app, USER_STATE): count for app, count in by_app.items()}
        counts |= {collection_of(app, MEMORY): count for app, count in self._entries_by_app({})}
        return [Collection(name=name, source=self._source, facts=counts[name]) for name in sorted(counts)]

    def scan(self, query: FactQuery) -> Iterator[Fact]:
        for part, table in _TABLES.items():
            if (scope := self._scope(part, query)) is not None:
                for row in self._tables.scan(table, **scope):
                    yield from filter(query.matches, self._facts(part, row))

    def page(self, query: FactQuery, offset: int, limit: int | None) -> FactPage:
        """The youngest come first, and `user:` keys, which have no age, come last by their ids."""
        if limit is None or structs.replace(query, owner=None, collection=None) != FactQuery():
            return self._pages.page(query, offset, limit)
        facts, total, end = list[Fact](), 0, offset + limit
        if (scope := self._scope(MEMORY, query)) is not None:
            its = self._tables["memory_events"].c
            order = its.timestamp.desc(), its.app_name + "/", sa.cast(its.id, sa.Text)
            rows = self._tables.rows("memory_events", order=order, limit=end, **scope)
            facts += (memory_fact(self._source, row) for row in rows)
            total += sum(count for _, count in self._entries_by_app(scope))
        if (scope := self._scope(USER_STATE, query)) is not None:
            counts = self._census().keys
            users = [
                (app, user)
                for (app, user), count in counts.items()
                if count and scope.get("app_name", app) == app and scope.get("user_id", user) == user
            ]
            total += sum(map(counts.__getitem__, users))
            first = nsmallest(end, users, key=_prefix) if len(facts) < end else []
            rows = [*self._tables.named("user_states", first).values()]
            facts += chain.from_iterable(facts_in(self._source, row) for row in rows)
        return FactPage(query.ordered(facts)[offset:end], total)

    def find(self, fragment: str) -> list[Fact]:
        exact = [fact for part in _TABLES for fact in self._named(part, [fragment])]
        return exact or [fact for fact in self.scan(FactQuery()) if fits(fact.id, fragment)]

    def named(self, collection: str, ids: Sequence[str]) -> Iterator[Fact]:
        found = self._named(collection.rpartition("/")[2], ids)
        return (fact for fact in found if fact.collection == collection)

    def stored(self, facts: Sequence[Fact]) -> list[dict[str, Any]]:
        ids = [fact.id for fact in facts]
        held: dict[str, dict[str, Any]]
        held = {str(row["id"]): {"content": content_in(row)} for row in self.rows(MEMORY, ids).values()}
        states = {key: json_in(row["state"]) for key, row in self.rows(USER_STATE, ids).items()}
        for id in ids:
            if (key := key_of(id)) and isinstance(state := states.get(key[:2]), dict):
                held[id] = {"value": state.get(key[2])}
        return [held.get(id, {}) for id in ids]

    def revision(self) -> str | None:
        return self._database.revision()

    def enters_prompts(self, fact: Fact) -> bool:
        """An instruction may name a key, as in `{user:diet}`."""
        return key_of(fact.id) is not None

    def gaps(self) -> list[str]:
        return [self._gap(damaged)] if (damaged := self._census().damaged) else []

    def rows(self, part: str, ids: Sequence[str]) -> dict[Key, Row]:
        """The rows that would hold the facts with these ids."""
        if _TABLES.get(part, "") not in self._tables:
            return {}
        keys: list[Key] = [(int(id),) for id in ids if is_row_id(id)]
        if part == USER_STATE:
            keys = [*{key[:2]: None for key in map(key_of, ids) if key}]
        return self._tables.named(_TABLES[part], keys)

    def _gap(self, damaged: Sequence[str]) -> str:
        more = f" and {len(damaged) - 3:,} more" if len(damaged) > 3 else ""
        whose = ", ".join(damaged[:3]) + more
        return f"{self._source}: the `user:` state of {whose} is damaged, and is left out."

    def _named(self, part: str, ids: Sequence[str]) -> Iterator[Fact]:
        wanted, rows = set(ids), self.rows(part, ids).values()
        return (fact for row in rows for fact in self._facts(part, row) if fact.id in wanted)

    def _facts(self, part: str, row: Row) -> Iterator[Fact]:
        if part == MEMORY:
            return iter([memory_fact(self._source, row)])
        if not (facts := [*facts_in(self._source, row)]) and not isinstance(json_in(row["state"]), dict):
            self._census()  # which warns
        return iter(facts)

    def _scope(self, part: str, query: FactQuery) -> dict[str, Any] | None:
        """The columns that the query fixes in a table. None if the table has nothing for it."""
        app = app_of(query.collection, part) if query.collection is not None else None
        if _TABLES[part] not in self._tables or (query.collection is not None and app is None):
            return None
        return {
            name: value for name, value in (("app_name", app), ("user_id", query.owner)) if value is not None
        }

    def _entries_by_app(self, scope: dict[str, Any]) -> Sequence[Any]:
        if "memory_events" not in self._tables:
            return []
        app = self._tables["memory_events"].c.app_name
        return self._database.fetch(sa.select(app, sa.func.count()).filter_by(**scope).group_by(app))

    def _census(self) -> _Census:
        version, counted = self._database.version(), self._counted
        if counted is None or counted[0] != version:
            census = _Census({}, [])
            if "user_states" in self._tables:
                its = self._tables["user_states"].c
                select = sa.select(its.app_name, its.user_id, sa.cast(its.state, sa.Text))
                for app, user, cell in self._database.fetch(select):
                    if isinstance(state := _quickly(cell), dict):
                        census.keys[app, user] = len(state) - [*state.values()].count(None)
                    else:
                        census.damaged.append(scoped(app, user))
            counted = self._counted = version, census
            if census.damaged:
                self._warn(self._gap(census.damaged))
        return counted[1]


def is_row_id(id: str) -> bool:
    return id.isascii() and id.isdigit() and len(id) <= _LONGEST_ROW_ID and id == str(int(id))


def _prefix(user: Key) -> str:
    return f"{escaped(user[0])}/{escaped(user[1])}/"


def _quickly(cell: str | None) -> Any:
    """Like `json_in`, in a fraction of the time. Every user's state is read to count the facts."""
    try:
        return json.decode(cell) if cell and len(cell) <= 2 * MAX_DEPTH else json_in(cell)
    except DecodeError:
        return json_in(cell)
