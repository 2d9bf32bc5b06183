"""Changes to sessions. The SDK keeps no history, so they are made in place."""

import zlib
from collections.abc import Iterable, Iterator, Sequence

import sqlalchemy as sa
from msgspec import structs

from tierscope_backends.openai_agents.items import ENCRYPTED, decode, kind_of
from tierscope_backends.openai_agents.layout import GENERATIONS, unknown_schema
from tierscope_backends.openai_agents.rewrite import Rewriting
from tierscope_backends.openai_agents.rows import SessionRows
from tierscope_core.errors import Refused
from tierscope_core.forgetting import BLANK, Forgetting, Leftover
from tierscope_core.kit.databases import Fetch
from tierscope_core.kit.row_writer import conflict, listed
from tierscope_core.kit.table_writers import SessionWriter, TableEdit
from tierscope_core.kit.tables import Row
from tierscope_core.plans import Change, Effect
from tierscope_core.progress import Progress
from tierscope_core.requests import Blank, DeleteThread, Rewrite, ThreadRequest
from tierscope_core.util.groups import grouped

_OPAQUE = ('%"__enc__"%', '%"encrypted_content"%')


class ItemEdit(TableEdit, frozen=True, kw_only=True):
    rest: int | None = None
    """For a rewrite: a checksum of which other rows the thread has."""


class ItemWriter(SessionWriter):
    edit_type = ItemEdit
    accepts = frozenset({Rewrite, DeleteThread, Blank})
    visible = "The agent sees it in its next run."
    structure = (
        *("type", "role", "status", "id", "call_id", "approval_request_id", "name", "namespace", "detail"),
        *("encrypted_content", "payload", "image_url", "file_data"),
    )

    def __init__(self, rows: SessionRows) -> None:
        super().__init__(rows.tables, unknown_schema(rows.database.columns))
        self._rows = rows
        self.contents = {pair.messages: ("message_data",) for pair in rows.pairs}

    def rows_of(self, thread: str, fetch: Fetch | None = None) -> list[tuple[str, Row]]:
        pair, session = self._rows.locate(thread)
        return [(t, row) for t in pair.tables for row in self.tables.rows(t, session_id=session, fetch=fetch)]

    def thread_of(self, table: str, row: Row) -> str:
        return next(f"{pair.prefix}{row['session_id']}" for pair in self._rows.pairs if table in pair.tables)

    def prepare(self, requests: Sequence[ThreadRequest], progress: Progress) -> Change | None:
        change = super().prepare(requests, progress)
        if change is None or not any(isinstance(request, Rewrite) for request in requests):
            return change
        warnings = (
            f"{each.thread.id} shares the message with the branch {name}, which changes too."
            for each in requests
            if isinstance(each, Rewrite) and self._rows.locate(each.thread.id)[0].advanced
            for name in Rewriting(self._rows, each).other_branches
        )
        return structs.replace(change, warnings=tuple(warnings))

    def rewritten(self, request: Rewrite) -> list[TableEdit]:
        self.require_writable()
        thread, held = request.thread, self.rows_of(request.thread.id)
        rewriting = Rewriting(self._rows, request)
        if request.inserted and (others := rewriting.other_branches):
            raise Refused(
                f"{thread.id} shares these messages with the branch {others[0]}, which would be mixed with "
                "this one. Edit or remove single messages, or delete that branch with the SDK."
            )
        edits = [
            ItemEdit(table=table, before=before, after=after, owner=thread.owner, thread=thread.id)
            for table, before, after in rewriting.changes
        ]
        rest = self._rest(held, edits)
        return [structs.replace(edit, rest=rest) for edit in edits]

    def check(self, edits: Iterable[TableEdit], fetch: Fetch) -> None:
        """A new item may answer a call that is removed, and a new branch may share the row."""
        for thread, its in grouped(edits, lambda edit: edit.thread or "").items():
            first = its[0]
            rest = (
                self._rest([], []) if first.is_whole else first.rest if isinstance(first, ItemEdit) else None
            )
            if rest is not None and self._rest(self.rows_of(thread, fetch), its) != rest:
                raise conflict([f"thread {thread}"])

    def reverse_edits(self, edits: Iterable[TableEdit]) -> Iterable[TableEdit]:
        undo = []
        for edit in super().reverse_edits(edits):
            # Merely opening a deleted session makes this row again.
            if edit.table == GENERATIONS and edit.after:
                now = self.tables.rows(GENERATIONS, session_id=edit.after["session_id"])
                undo += [] if now == [edit.after] else [structs.replace(edit, before=next(iter(now), None))]
            else:
                undo.append(edit)
        self.check(undo, self._rows.database.fetch)
        return undo

    def remnants(self, forgetting: Forgetting) -> list[Effect]:
        return [
            Effect(
                action="remove", what="thread", id=id, where=id, owner=forgetting.owner, detail="it is empty"
            )
            for id in self._empty_sessions(forgetting)
        ]

    def scrub(self, forgetting: Forgetting) -> list[str]:
        rows = [(id, *found) for id in self._empty_sessions(forgetting) for found in self.rows_of(id)]
        if rows:
            self.put(
                [TableEdit(table=t, before=row, after=None, thread=id, is_whole=True) for id, t, row in rows]
            )
        return super().scrub(forgetting)

    def doubts(self, forgetting: Forgetting) -> list[Leftover]:
        """An owner's sessions are deleted whole, so only a text can hide in what is encrypted."""
        sealed, reasoned = set[str](), set[str]()
        for table in self.contents if forgetting.owner is None else ():
            for row in self.tables.scan(table, sa.or_(*map(self.tables[table].c.message_data.like, _OPAQUE))):
                item = decode(row["message_data"])
                if item == ENCRYPTED:
                    sealed.add(self.thread_of(table, row))
                elif isinstance(item, dict) and item.get("encrypted_content"):
                    (reasoned if kind_of(item) == "reasoning" else sealed).add(self.thread_of(table, row))
        threads = sealed | {thread for thread in reasoned if self._spoke_of(thread, forgetting)}
        if not threads:
            return []
        reason = (
            f"{self._rows.database.location}: encrypted messages, summaries or reasoning could not be "
            f"searched, in thread {listed(sorted(threads))}."
        )
        return [
            Leftover(name="encrypted-items", reason=reason, way_out="Delete the threads that may hold it.")
        ]

    def _spoke_of(self, thread: str, forgetting: Forgetting) -> bool:
        """Reasoning is about its own thread, so it is in doubt only where the text is, or was blanked."""
        cells = (row["message_data"] for row in self._rows.sessions([thread])[thread].rows)
        return any(BLANK in str(cell) or forgetting.found_in(decode(cell)) for cell in cells)

    def _empty_sessions(self, forgetting: Forgetting) -> Iterator[str]:
        """The owner's sessions that have no item. They are no threads, but the SDK keeps their ids."""
        for pair in self._rows.pairs if forgetting.owner is not None else ():
            *others, used = (
                sa.select(self.tables[table].c.session_id)
                for table in (pair.sessions, *pair.advanced, pair.messages)
            )
            named = sa.union_all(*others).subquery()
            for (id,) in self._rows.database.fetch(sa.except_(sa.select(named), used)):
                if forgetting.owner in (id, self._rows.owner(str(id))):
                    yield f"{pair.prefix}{id}"

    def _rest(self, rows: Iterable[tuple[str, Row]], edits: Iterable[TableEdit]) -> int:
        keys = {(table, self.tables.key(table, row)) for table, row in rows if table != GENERATIONS}
        keys -= {(edit.table, self._key(edit)) for edit in edits}
        return zlib.crc32(ascii(sorted(map(ascii, keys))).encode())
