"""The `FactWriter` of a Store."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from math import isclose

import sqlalchemy as sa
from msgspec import structs

from tierscope_backends.langgraph.layouts import STORE_TABLES
from tierscope_backends.langgraph.store.drafter import ItemDrafter
from tierscope_backends.langgraph.store.fields import IndexedFields
from tierscope_backends.langgraph.store.reader import ItemReader
from tierscope_backends.langgraph.store.rows import StoreItem, StoreVector
from tierscope_core.facts import Fact
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.batches import batched
from tierscope_core.kit.fact_writer import (
    Drafter,
    FactEdit,
    FactName,
    FactRowWriter,
    changed_since_read,
    fact_name,
    fact_seen,
)
from tierscope_core.kit.row_writer import conflict
from tierscope_core.requests import EditFact, FactRequest
from tierscope_core.util.times import stored_time
from tierscope_core.writers import ChangeStatus, Embed

_HALF_PRECISION = 2e-3

StoreEdit = FactEdit[StoreItem]


class ItemWriter(FactRowWriter[StoreItem]):
    """The agent's reads can renew an item's TTL. That is no write, so it stops neither a plan nor an undo."""

    edit_type = StoreEdit
    visible = "The agent sees it at its next read of the Store."

    def __init__(self, reader: ItemReader) -> None:
        self._reader, self._rows, self._database = reader, reader.rows, reader.database
        self._tables = [table for table in STORE_TABLES if table in self._database.columns]
        self.sqlite_files = self._database.sqlite_files

    def get(self, names: Sequence[FactName]) -> dict[FactName, StoreItem]:
        return self._rows.named(names)

    def fact(self, row: StoreItem) -> Fact:
        return self._reader.fact(row)

    def drafter(self, embed: Embed, warnings: list[str]) -> Drafter[StoreItem]:
        self._database.require_writable(self._tables)
        indexed = IndexedFields(self._rows)
        drafter_of = cache(lambda prefix: ItemDrafter(self._reader, indexed, prefix, embed, warnings))
        return lambda request, before: drafter_of(fact_name(request)[0]).draft(request, before)

    def check(self, request: FactRequest, fact: Fact | None) -> None:
        super().check(request, fact)
        # A rule may be deleting it for an expiry that the agent has since renewed.
        seen = None if isinstance(request, EditFact) else fact_seen(request)
        if seen and fact and seen.expires_at != fact.expires_at:
            raise changed_since_read(seen)

    def put(self, edits: Iterable[StoreEdit]) -> None:
        with self._database.writing(self._tables) as connection:
            for batch in batched(edits, self.edits_per_chunk):
                current = self._rows.named(
                    (edit.name for edit in batch),
                    lambda sql, values: connection.execute(sa.text(sql), values).all(),
                )
                items = {}
                for planned in batch:
                    now = current.get(planned.name)
                    # A renewal stops only a delete, which may be for the expiry that has just moved.
                    edit = _with_renewal(planned, now) if planned.after else planned
                    if not _same(now, edit.before):
                        raise conflict([self.label(edit)])
                    items[edit.name] = edit.after
                self._rows.put(connection, items, current)

    def statuses(self, edits: Iterable[StoreEdit]) -> Iterator[ChangeStatus]:
        for edit, now in self.with_rows(edits):
            if _same(now, edit.before):
                yield "before"
            elif _same(now, _with_renewal(edit.reversed(), now).before):
                yield "after"
            else:
                yield "before" if _same(now, _with_renewal(edit, now).before) else "neither"

    def reverse_edits(self, edits: Iterable[StoreEdit]) -> Iterator[StoreEdit]:
        self._database.require_writable(self._tables)
        for edit, now in self.with_rows(edits):
            was_swept = now is None and _has_run_out(edit)
            yield _with_renewal((structs.replace(edit, after=None) if was_swept else edit).reversed(), now)

    def holds(self, edit: StoreEdit, forgetting: Forgetting) -> bool:
        items = [item for item in (edit.before, edit.after) if item]
        if forgetting.owner is not None:
            return any(self.fact(item).owner == forgetting.owner for item in items)
        return any(forgetting.found_in([i.prefix, i.key, i.decoded() or i.value]) for i in items)

    def scrub(self, forgetting: Forgetting) -> list[str]:
        if self._rows.has_vectors:
            # On SQLite, the library's own deletes leave an item's vectors behind.
            with self._database.writing(self._tables) as connection:
                connection.exec_driver_sql(
                    "DELETE FROM store_vectors WHERE NOT EXISTS (SELECT 1 FROM store s"
                    " WHERE s.prefix = store_vectors.prefix AND s.key = store_vectors.key)"
                )
        self.reclaim()
        return list(self._database.residue)

    def leftovers(self, forgetting: Forgetting) -> list[str]:
        places = [
            f"{self._database.location}: fact {item.key} in {item.prefix}, in its namespace or raw value"
            for item in (self._rows.scan() if forgetting.text is not None else ())
            if forgetting.named_by(item.prefix)
            or (item.decoded() is None and forgetting.found_in(item.value))
        ]
        return places + self._database.foreign_tables_holding(forgetting)

    def reclaim(self) -> int:
        return self._database.compact(self._tables)


def _with_renewal(edit: StoreEdit, now: StoreItem | None) -> StoreEdit:
    """Return the edit with the expiry that the stored item has now, if a read can have renewed that."""
    before, after = edit.before, edit.after
    if not (now and before) or before.ttl_minutes is None:
        return edit
    if after and after.expires_at == before.expires_at:
        after = structs.replace(after, expires_at=now.expires_at)
    return structs.replace(edit, before=structs.replace(before, expires_at=now.expires_at), after=after)


def _has_run_out(edit: StoreEdit) -> bool:
    """Whether the edit set an expiry that has now passed, so that a sweep may have deleted the item."""
    expiry = stored_time(edit.after.expires_at) if edit.after else None
    is_ours = expiry != (edit.before and stored_time(edit.before.expires_at))
    return bool(expiry and is_ours and expiry <= datetime.now(UTC))


def _same(a: StoreItem | None, b: StoreItem | None) -> bool:
    """PostgreSQL spells JSON and vectors its own way, so they are compared by what they mean."""
    if a is None or b is None or a == b:
        return a == b
    return (
        structs.replace(a, value="", vectors=()) == structs.replace(b, value="", vectors=())
        and (a.decoded() or a.value) == (b.decoded() or b.value)
        and len(a.vectors) == len(b.vectors)
        and all(map(_same_vector, a.vectors, b.vectors))
    )


def _same_vector(a: StoreVector, b: StoreVector) -> bool:
    pairs = zip(a.numbers(), b.numbers(), strict=False)
    return a.field_name == b.field_name and all(
        isclose(x, y, rel_tol=_HALF_PRECISION, abs_tol=1e-6) for x, y in pairs
    )
