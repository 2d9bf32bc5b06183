"""ADK's sessions as threads."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from tierscope_backends.google_adk.event_rows import field
from tierscope_backends.google_adk.layout import KEYS, scoped, unscoped
from tierscope_backends.google_adk.messages import messages_of
from tierscope_backends.google_adk.session import EMPTY, Session
from tierscope_core.backend import ThreadReader
from tierscope_core.errors import NotFound
from tierscope_core.kit.batches import batched
from tierscope_core.kit.databases import Fetch
from tierscope_core.kit.tables import Key, Row, Tables, json_in
from tierscope_core.threads import Step, Thread, ThreadQuery, ThreadState, preview_of
from tierscope_core.util.ids import fits
from tierscope_core.util.times import stored_time

_FIRST_PAGE, _BATCH = 64, 200


class Sessions(ThreadReader):
    def __init__(self, tables: Tables) -> None:
        self._tables, self._database = tables, tables.database
        self._sessions, self._events = tables["sessions"], tables["events"]
        self._key = [self._sessions.c[column] for column in KEYS["sessions"]]
        self._event_key = [self._events.c[column] for column in KEYS["events"][:3]]
        # Events of the same moment come in the order that the service which wrote them reads them in.
        by_id = self._database.dialect == "postgres" or "adk_internal_metadata" in self._database.columns
        self._order = [self._events.c.timestamp, self._events.c.id if by_id else sa.column("rowid")]
        self._last: tuple[object, Session] | None = None

    def threads(self, query: ThreadQuery) -> Iterator[Thread]:
        def wanted(keys: Iterable[Key]) -> list[Key]:
            text = (query.text or "").casefold()
            return [key for key in keys if not text or text in f"{scoped(*key)}\n{key[1]}".casefold()]

        first = self._keys(query.owner, _FIRST_PAGE)
        yield from filter(query.matches, self._described(wanted(first)))
        if len(first) == _FIRST_PAGE:
            seen = set(first)
            rest = (key for key in self._keys(query.owner) if key not in seen)
            yield from filter(query.matches, self._described(wanted(rest)))

    def find(self, fragment: str) -> list[Thread]:
        exact = [*self._described([key])] if (key := unscoped(fragment)) else []
        return exact or [*self._described([key for key in self._keys() if fits(scoped(*key), fragment)])]

    def steps(self, thread: str) -> Sequence[Step]:
        session = self._session(thread)
        return [*session.steps.values()] if session else []

    def state(self, thread: str, snapshot: str) -> ThreadState:
        if (session := self._session(thread)) is None:
            raise NotFound(f"Thread {thread} has just been deleted.")
        return session.state(snapshot)

    def metadata(self, thread: str) -> dict[str, dict[str, Any]]:
        session = self._session(thread)
        return {id: session.metadata(id) for id in session.steps} if session else {}

    def revision(self) -> str | None:
        return self._database.revision()

    def revisions(self, threads: Sequence[Thread]) -> list[str]:
        sums = dict.fromkeys((unscoped(thread.id) for thread in threads), 0)
        names = ("id", "event_data", "content", "actions")
        cells = [sa.cast(self._events.c[name], sa.Text) for name in names if name in self._events.c]
        is_remote = self._database.dialect == "postgres"
        digests = [sa.func.md5(cell) if is_remote else sa.cast(cell, sa.LargeBinary) for cell in cells]
        for keys in batched(filter(None, sums), _FIRST_PAGE):
            select = sa.select(*self._event_key, *digests).where(*_among(self._event_key, keys))
            for app, user, session, *held in self._database.fetch(select):
                sums[app, user, session] += zlib.crc32(repr(held).encode())
        return [str(sums[unscoped(thread.id)]) for thread in threads]

    def rows(self, thread: str, fetch: Fetch | None = None) -> tuple[list[Row], list[Row]]:
        """The session's own row, if it is there, and its events in order."""
        if (key := unscoped(thread)) is None:
            return [], []
        app, user, id = key
        scope: dict[str, Any] = {"app_name": app, "user_id": user, "fetch": fetch}
        return (
            self._tables.rows("sessions", id=id, **scope),
            self._tables.rows("events", session_id=id, order=self._order, **scope),
        )

    def _session(self, thread: str) -> Session | None:
        asked, last = (thread, self._database.version()), self._last
        if last is None or last[0] != asked:
            found, events = self.rows(thread)
            if not found:
                return None
            last = self._last = asked, Session(thread, self._database.location, found[0], events)
        return last[1]

    def _keys(self, owner: str | None = None, limit: int | None = None) -> list[Key]:
        its = self._sessions.c
        select = sa.select(*self._key).where(sa.true() if owner is None else its.user_id == owner)
        select = select.order_by(its.update_time.desc().nulls_last(), *self._key).limit(limit)
        return [*map(tuple, self._database.fetch(select))]

    def _described(self, keys: Sequence[Key]) -> Iterator[Thread]:
        its, events = self._sessions.c, self._events.c
        same = [ours == theirs for ours, theirs in zip(self._event_key, self._key, strict=True)]
        column = next(name for name in ("event_data", "content", "id") if name in events)
        data = sa.cast(events[column], sa.Text)
        by_user = data.like('%"role":%"user"%'), data.like('%"text":%')
        about = (
            sa.select(sa.func.count()).select_from(self._events),
            sa.select(events.id).order_by(*(each.desc() for each in self._order)).limit(1),
            sa.select(data).where(*by_user).order_by(*self._order).limit(1),
        )
        select = sa.select(
            *self._key,
            its.create_time,
            its.update_time,
            *(each.where(*same).scalar_subquery() for each in about),
        )
        for some in batched(keys, _BATCH):
            rows = {
                tuple(row[:3]): row for row in self._database.fetch(select.where(*_among(self._key, some)))
            }
            for app, user, id, created, updated, count, head, opening in filter(None, map(rows.get, some)):
                said = field(json_in(opening))
                yield Thread(
                    id=scoped(app, user, id),
                    source=self._database.location,
                    owner=user,
                    snapshots=count or 1,
                    created_at=stored_time(created),
                    updated_at=stored_time(updated),
                    head=str(head) if count else EMPTY,
                    preview=preview_of(
                        messages_of(
                            "", said if column == "event_data" else {"author": "user", "content": said}
                        )
                    ),
                )


def _among(columns: Sequence[sa.ColumnClause[Any]], keys: Sequence[Key]) -> list[sa.ColumnElement[bool]]:
    """SQLite uses the index for a list of values, but not for a list of tuples."""
    each = (column.in_({key[at] for key in keys}) for at, column in enumerate(columns))
    return [*each, sa.tuple_(*columns).in_(keys)]
