"""Each session that has an item is a thread."""

import heapq
import zlib
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import tzinfo
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from msgspec import structs

from tierscope_backends.openai_agents.entries import session_entries
from tierscope_backends.openai_agents.items import conversation, decode
from tierscope_backends.openai_agents.layout import STRUCTURE
from tierscope_backends.openai_agents.rows import Pair, Session, SessionRows, item_id
from tierscope_core.errors import InvalidInput
from tierscope_core.kit.batches import batched
from tierscope_core.kit.linear_threads import LinearThreads, LogEntry
from tierscope_core.kit.tables import Row
from tierscope_core.threads import Thread, ThreadQuery, newest_first, preview_of
from tierscope_core.util.ids import fits
from tierscope_core.util.times import named_zone, stored_time

_PAGE = 200
_ROWS_BEFORE_THE_USER = 50


class SessionThreads(LinearThreads[Session]):
    is_ordered = True

    def __init__(self, rows: SessionRows) -> None:
        self._rows, self._tables, self._database = rows, rows.tables, rows.database
        self._loaded: tuple[Hashable, Session] | None = None

    def all_threads(self, query: ThreadQuery) -> Iterator[Thread]:
        lists = (
            self._completed(pair, filter(query.matches, self._outlines(pair))) for pair in self._rows.pairs
        )
        return heapq.merge(*lists, key=newest_first)

    def find(self, fragment: str) -> list[Thread]:
        pair, session = self._rows.locate(fragment)
        return [*self._completed(pair, self._outlines(pair, session))] or [
            thread
            for pair in self._rows.pairs
            for thread in self._completed(pair, (t for t in self._outlines(pair) if fits(t.id, fragment)))
        ]

    def load(self, thread: str) -> Session:
        key, loaded = (thread, self._database.version()), self._loaded
        if loaded is None or loaded[0] != key:
            session = self._rows.sessions([thread])[thread]
            loaded = self._loaded = key, loaded[1] if loaded and loaded[1] == session else session
        return loaded[1]

    def entries(self, records: Session) -> list[LogEntry]:
        return session_entries(records, self._zone)

    def revision(self) -> str | None:
        return self._database.revision()

    def revisions(self, threads: Sequence[Thread]) -> list[str]:
        found = []
        for ids in batched((thread.id for thread in threads), _PAGE):
            sessions = self._rows.sessions(ids)
            found += [str(zlib.crc32(ascii(sessions[id]).encode())) for id in ids]
        return found

    @cached_property
    def _zone(self) -> tzinfo | None:
        """PostgreSQL fills the columns, which have no zone, with its own local time."""
        if self._database.dialect == "sqlite":
            return None
        [(name,)] = self._database.fetch(sa.select(sa.func.current_setting("TimeZone")))
        with suppress(InvalidInput):
            return named_zone(name)
        return None

    def _outlines(self, pair: Pair, session: str | None = None) -> Iterator[Thread]:
        """Newest first, from the SDK's index and two rows of each session. No item is read."""
        its = self._tables[pair.messages]
        ends = sa.func.min(its.c.id).label("first"), sa.func.max(its.c.id).label("last")
        tally = sa.select(its.c.session_id, sa.func.count().label("n"), *ends).group_by(its.c.session_id)
        spans = (tally if session is None else tally.where(its.c.session_id == session)).subquery()
        first, last = its.alias(), its.alias()
        times = (sa.cast(row.c.created_at, sa.Text) for row in (first, last))
        query = (
            sa.select(sa.cast(spans.c.session_id, sa.Text), spans.c.n, spans.c.last, *times)
            .join_from(spans, first, first.c.id == spans.c.first)
            .join(last, last.c.id == spans.c.last)
            .order_by(last.c.created_at.desc().nulls_last(), spans.c.last.desc())
        )
        for id, count, head, created, updated in self._database.fetch(query):
            yield Thread(
                id=f"{pair.prefix}{id}",
                source=self._database.location,
                owner=self._rows.owner(str(id)),
                snapshots=count,
                created_at=stored_time(created, self._zone),
                updated_at=stored_time(updated, self._zone),
                head=item_id(head),
            )

    def _completed(self, pair: Pair, outlines: Iterable[Thread]) -> Iterator[Thread]:
        """Add the preview, a page at a time. Only a session with branches is read whole."""
        its = self._tables[pair.messages]
        for page in batched(outlines, _PAGE):
            ids = [thread.id.removeprefix(pair.prefix) for thread in page]
            firsts = (
                sa.select(sa.func.min(its.c.id)).where(its.c.session_id.in_(ids)).group_by(its.c.session_id)
            )
            openings = {r["session_id"]: [r] for r in self._tables.rows(pair.messages, its.c.id.in_(firsts))}
            links = self._link_counts(pair, ids)
            trees = [
                t.id for id, t in zip(ids, page, strict=True) if links.get(id) not in (None, (t.snapshots, 1))
            ]
            sessions = self._rows.sessions(trees)
            for id, thread in zip(ids, page, strict=True):
                preview = _preview(openings.get(id, [])) or _preview(
                    self._tables.rows(pair.messages, session_id=id, limit=_ROWS_BEFORE_THE_USER)
                )
                tree = self.entries(sessions[thread.id]) if thread.id in sessions else None
                shape: dict[str, Any] = {"snapshots": len(tree), "head": tree[-1].id} if tree else {}
                yield structs.replace(thread, preview=preview, **shape)

    def _link_counts(self, pair: Pair, ids: Sequence[str]) -> dict[str, tuple[int, int]]:
        """For each advanced session, its links and its branches."""
        if not pair.advanced:
            return {}
        links, its = self._tables[STRUCTURE], self._tables[pair.messages]
        query = (
            sa.select(links.c.session_id, sa.func.count(), sa.func.count(links.c.branch_id.distinct()))
            .join_from(
                links, its, (its.c.id == links.c.message_id) & (its.c.session_id == links.c.session_id)
            )
            .where(links.c.session_id.in_(ids))
            .group_by(links.c.session_id)
        )
        return {id: (count, branches) for id, count, branches in self._database.fetch(query)}


def _preview(rows: list[Row]) -> str | None:
    items = [decode(row["message_data"]) for row in rows]
    return preview_of(said.message for said in conversation(items, [""] * len(items)))
