"""Writers for a library that keeps sessions and memories in `Tables`."""

import json
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from tierscope_core.errors import Refused
from tierscope_core.forgetting import BLANK, Forgetting
from tierscope_core.kit.batches import batched
from tierscope_core.kit.databases import Fetch
from tierscope_core.kit.row_writer import RowEdit, RowWriter, conflict
from tierscope_core.kit.tables import Row, Tables, json_in
from tierscope_core.plans import Change, Effect
from tierscope_core.progress import Progress
from tierscope_core.requests import Blank, DeleteThread, Rewrite, ThreadRequest
from tierscope_core.threads import Thread
from tierscope_core.util.groups import grouped
from tierscope_core.util.plurals import counted
from tierscope_core.writers import ChangeStatus, ThreadWriter


class TableEdit(RowEdit[Row], frozen=True, kw_only=True):
    table: str
    owner: str | None = None
    thread: str | None = None
    """Whose row it is, by which `forget` finds it in the journal."""
    is_whole: bool = False
    """The change adds or removes this thread as a whole, so no other row of it may be there."""


class TableWriter(RowWriter[TableEdit]):
    """Edits are written in their order, and undone in the reverse one, so list a child before its parent."""

    edit_type = TableEdit

    def __init__(self, tables: Tables, unknown_schema: str | None = None) -> None:
        """`unknown_schema` says what is newer than the tested releases. Nothing is written then."""
        self.tables, self._database, self._unknown_schema = tables, tables.database, unknown_schema
        self.sqlite_files = self._database.sqlite_files

    def require_writable(self) -> None:
        if self._unknown_schema:
            raise Refused(
                f"{self._database.location}: {self._unknown_schema} Upgrade tierscope to write to it."
            )
        self._database.require_writable(self.tables.keys)

    def statuses(self, edits: Iterable[TableEdit], fetch: Fetch | None = None) -> Iterator[ChangeStatus]:
        tables = self.tables
        for batch in batched(edits, self.edits_per_chunk):
            now = {
                table: tables.named(table, [*map(self._key, same)], fetch)
                for table, same in grouped(batch, lambda edit: edit.table).items()
            }
            yield from (edit.status(now[edit.table].get(self._key(edit)), tables.same) for edit in batch)

    def put(self, edits: Iterable[TableEdit]) -> None:
        self.require_writable()
        with self._database.writing(self.tables.keys) as connection:

            def fetch(query: Any) -> Sequence[Any]:
                return connection.execute(query).all()

            statuses = zip(edits, self.statuses(edits, fetch), strict=True)
            if changed := [self.label(edit) for edit, status in statuses if status != "before"]:
                raise conflict(changed)
            self.check(edits, fetch)
            for edit in edits:
                self.tables.put(connection, edit.table, edit.before, edit.after)

    def check(self, edits: Iterable[TableEdit], fetch: Fetch) -> None:
        """Within the transaction, raise `conflict` for any other row that makes the change unsafe."""

    def reverse_edits(self, edits: Iterable[TableEdit]) -> Iterable[TableEdit]:
        self.require_writable()
        return [edit.reversed() for edit in edits][::-1]

    def holds(self, edit: TableEdit, forgetting: Forgetting) -> bool:
        if forgetting.owner is not None:
            return forgetting.is_theirs(edit.owner, edit.thread)
        return any(
            forgetting.found_in([*row.values(), *_cells(row)]) for row in (edit.before, edit.after) if row
        )

    def label(self, edit: TableEdit) -> str:
        return f"thread {edit.thread}" if edit.thread else f"a row of {edit.table}"

    def scrub(self, forgetting: Forgetting) -> list[str]:
        self.reclaim()
        return list(self._database.residue)

    def leftovers(self, forgetting: Forgetting) -> list[str]:
        location, tables = self._database.location, self.tables
        own = (t for t in tables.keys if any(forgetting.is_in_row(_cells(row)) for row in tables.scan(t)))
        places = [f"{location}: the table {table}" for table in own]
        return places + self._database.foreign_tables_holding(forgetting)

    def reclaim(self) -> int:
        return self._database.compact(self.tables.keys)

    def _key(self, edit: TableEdit) -> tuple[Any, ...]:
        return self.tables.key(edit.table, edit.before or edit.after or {})


class SessionWriter(TableWriter, ThreadWriter):
    """Deletes a thread and forgets a text. Write `rows_of`, `thread_of` and `contents`."""

    accepts: frozenset[type[ThreadRequest]] = frozenset({DeleteThread, Blank})
    visible = "The agent sees it when it next loads the session."
    contents: Mapping[str, Collection[str]]
    """For each table, the columns that hold what was said. `forget` blanks a text in these."""
    structure: ClassVar[Collection[str]] = ()
    """The JSON keys whose values the library needs as they are, such as `role`. They are never blanked."""

    @abstractmethod
    def rows_of(self, thread: str, fetch: Fetch | None = None) -> list[tuple[str, Row]]:
        """Return all the rows of a thread with their tables, children before their parents."""

    @abstractmethod
    def thread_of(self, table: str, row: Row) -> str | None:
        """Return the id of the thread that a row of `contents` belongs to, if it belongs to one."""

    def rewritten(self, request: Rewrite) -> Iterable[TableEdit]:
        """Return the edits for a `Rewrite`, and add that to `accepts`. Raises `Refused`."""
        return ()

    def prepare(self, requests: Sequence[ThreadRequest], progress: Progress) -> Change | None:
        edits: list[TableEdit] = []
        effects: list[Effect] = []
        for done, request in enumerate(requests):
            progress("Planning", done, len(requests))
            if isinstance(request, DeleteThread):
                edits += self._removal(request.thread, effects)
            elif isinstance(request, Blank):
                edits += self._blanking(request.forgetting, effects)
            elif isinstance(request, Rewrite):
                edits += self.rewritten(request)
        if not edits:
            return None
        self.require_writable()
        return self.change(edits, effects)

    def check(self, edits: Iterable[TableEdit], fetch: Fetch) -> None:
        """A row that the agent has added since would be lost with its thread, or be mixed into an old one."""
        for thread, its in grouped(
            (edit for edit in edits if edit.is_whole), lambda edit: edit.thread
        ).items():
            if len(self.rows_of(thread or "", fetch)) != sum(edit.before is not None for edit in its):
                raise conflict([f"thread {thread}"])

    def _removal(self, thread: Thread, effects: list[Effect]) -> list[TableEdit]:
        name, owner = thread.id, thread.owner
        if rows := self.rows_of(name):
            detail = counted(thread.snapshots, "snapshot")
            effects.append(
                Effect(action="remove", what="thread", id=name, where=name, owner=owner, detail=detail)
            )
        return [
            TableEdit(table=table, before=row, after=None, owner=owner, thread=name, is_whole=True)
            for table, row in rows
        ]

    def _blanking(self, forgetting: Forgetting, effects: list[Effect]) -> list[TableEdit]:
        edits = []
        for table, columns in self.contents.items():
            for row in self.tables.scan(table) if table in self.tables else ():
                held = (column for column in columns if _may_hold(row.get(column), forgetting))
                after = row | {column: blanked(row[column], forgetting, self.structure) for column in held}
                if after != row:
                    edits.append(
                        TableEdit(table=table, before=row, after=after, thread=self.thread_of(table, row))
                    )
        for name, its in grouped(edits, lambda edit: edit.thread or edit.table).items():
            detail = f"the text is blanked in {counted(len(its), 'row')}"
            effects.append(Effect(action="change", what="thread", id=name, where=name, detail=detail))
        return edits


def blanked(value: Any, forgetting: Forgetting, structure: Collection[str] = ()) -> Any:
    """Plain data without the text. JSON stays JSON, also inside a string, such as a call's arguments."""
    if isinstance(value, dict):
        return {
            (forgetting.blanked(key) if key not in structure and " " in key else key): (
                blanked(inner, forgetting, structure)
                if not isinstance(inner, str)
                else inner
                if key in structure
                else _blanked_payload(inner, forgetting)
            )
            for key, inner in value.items()
        }
    if isinstance(value, list):
        return [blanked(each, forgetting, structure) for each in value]
    return _blanked_string(value, forgetting, lambda parsed: blanked(parsed, forgetting, structure))


def _blanked_payload(value: Any, forgetting: Forgetting) -> Any:
    """JSON inside a string is a tool's own, and not the library's, so no key or number of it is spared."""
    if isinstance(value, dict):
        return {
            forgetting.blanked(key) if forgetting.named_by(key) else key: _blanked_payload(inner, forgetting)
            for key, inner in value.items()
        }
    if isinstance(value, list):
        return [_blanked_payload(each, forgetting) for each in value]
    if isinstance(value, int | float) and forgetting.found_in(value):
        return BLANK
    return _blanked_string(value, forgetting, lambda parsed: _blanked_payload(parsed, forgetting))


def _blanked_string(value: Any, forgetting: Forgetting, within_json: Callable[[Any], Any]) -> Any:
    if not (isinstance(value, str) and _may_hold(value, forgetting)):
        return value
    if value.lstrip()[:1] in '{["' and (parsed := json_in(value)) is not None:
        without = within_json(parsed)
        return value if without == parsed else json.dumps(without)
    return forgetting.blanked(value)


def _may_hold(value: Any, forgetting: Forgetting) -> bool:
    """JSON inside JSON escapes a letter twice, and then only parsing finds it."""
    return forgetting.found_in(value) or (isinstance(value, str) and "\\\\" in value)


def _cells(row: Row) -> list[Any]:
    """JSON is read as data, so that a short text is not found in a key by chance."""
    return [
        json_in(cell) or cell if isinstance(cell, str) and cell[:1] in "{[" else cell for cell in row.values()
    ]
