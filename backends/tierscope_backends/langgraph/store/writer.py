"""The `FactWriter` of a Store."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from math import isclose
from typing import Any

import msgspec
from msgspec import Struct, structs

from tierscope_backends.langgraph.layouts import STORE_TABLES
from tierscope_backends.langgraph.store.drafter import ItemDrafter
from tierscope_backends.langgraph.store.indexed_fields import IndexedFields
from tierscope_backends.langgraph.store.reader import ItemReader
from tierscope_backends.langgraph.store.rows import Name, StoreItem, StoreVector, with_vectors
from tierscope_core.errors import InvalidInput, Refused
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.metadata_writer import fact_effect
from tierscope_core.plans import Change
from tierscope_core.requests import AddFact, EditFact, FactRequest
from tierscope_core.util.times import stored_time
from tierscope_core.writers import ChangeStatus, Embed, FactWriter

FORMAT = 1
_EDITS_IN_A_CHUNK = 200
_VISIBLE = "The agent sees it at its next read of the Store."
_HALF_PRECISION = 2e-3


class RecordEdit(Struct, frozen=True):
    name: Name
    before: StoreItem | None
    after: StoreItem | None

    def rebased(self, now: StoreItem | None) -> "RecordEdit":
        """Take in an expiry that a read has renewed since, which is no write."""
        before, after = self.before, self.after
        if not (now and before) or before.ttl_minutes is None:
            return self
        if after and after.expires_at == before.expires_at:
            after = structs.replace(after, expires_at=now.expires_at)
        return RecordEdit(self.name, structs.replace(before, expires_at=now.expires_at), after)

    @property
    def has_run_out(self) -> bool:
        """Whether this edit set an expiry that has now passed, so that a sweep may have deleted the item."""
        expiry = stored_time(self.after.expires_at) if self.after else None
        is_ours = expiry != (self.before and stored_time(self.before.expires_at))
        return bool(expiry and is_ours and expiry <= datetime.now(UTC))


class ItemWriter(FactWriter):
    def __init__(self, reader: ItemReader) -> None:
        self._reader, self._rows, self._database = reader, reader.rows, reader.database
        self._tables = [table for table in STORE_TABLES if table in self._database.columns]
        self.sqlite_files = self._database.sqlite_files

    def prepare(self, requests: Sequence[FactRequest], embed: Embed) -> Change | None:
        self._database.require_writable(self._tables)
        names = [
            (r.collection, r.id) if isinstance(r, AddFact) else (r.fact.collection, r.fact.id)
            for r in requests
        ]
        if len(set(names)) < len(names):
            raise InvalidInput("Each fact in a namespace needs an id of its own.")
        current = self._rows.named(names)
        indexing = IndexedFields(self._rows)
        drafts = {prefix: ItemDrafter(self._reader, indexing, prefix, embed) for prefix, _ in names}
        edits, effects = [], []
        for name, request in zip(names, requests, strict=True):
            before, after = current.get(name), None
            fact = self._reader.fact(before) if before else None
            seen = request.replaces if isinstance(request, AddFact) else request.fact
            if fact and not seen:
                raise InvalidInput(f'"{name[0]}" already has a fact {name[1]}. Edit it, or use another id.')
            # A rule may be deleting it for an expiry that the agent has since renewed.
            renewed = (
                seen and fact and not isinstance(request, EditFact) and seen.expires_at != fact.expires_at
            )
            if seen and (not fact or renewed or fact.metadata != seen.metadata):
                raise _changed(name, "it was read")
            if isinstance(request, AddFact):
                after = drafts[name[0]].added(request)
            elif isinstance(request, EditFact) and before:
                after = drafts[name[0]].edited(request, before)
            if after != before:
                edits.append(RecordEdit(name, before, after))
                effects.append(fact_effect(fact, self._reader.fact(after) if after else None))
        warnings = tuple(dict.fromkeys(text for draft in drafts.values() for text in draft.warnings))
        return structs.replace(_change(edits), effects=tuple(effects), warnings=warnings) if edits else None

    def apply(self, change: Change) -> None:
        with self._database.writing(self._tables) as connection:
            for edits in _chunks(change):
                current = self._rows.named((e.name for e in edits), lambda q: connection.execute(q).all())
                items = {}
                for planned in edits:
                    now = current.get(planned.name)
                    # A renewal stops only a delete, which may be for the expiry that has just moved.
                    edit = planned.rebased(now) if planned.after else planned
                    if not _same(now, edit.before):
                        raise _changed(edit.name, "the plan was made")
                    items[edit.name] = edit.after
                self._rows.put(connection, items, current)

    def status(self, change: Change) -> ChangeStatus:
        exactly_before = before = after = True
        for edit, now in self._with_current(change):
            exactly_before &= _same(now, edit.before)
            before &= _same(now, edit.rebased(now).before)
            after &= _same(now, RecordEdit(edit.name, edit.after, None).rebased(now).before)
        return "before" if exactly_before else "after" if after else "before" if before else "neither"

    def reverse(self, change: Change) -> Change:
        self._database.require_writable(self._tables)
        edits = []
        for edit, now in self._with_current(change):
            swept = now is None and edit.has_run_out
            edits.append(RecordEdit(edit.name, None if swept else edit.after, edit.before).rebased(now))
            if not _same(now, edits[-1].before):
                raise _changed(edit.name, "that operation, and an undo would lose that")
        return _change(edits)

    def mentions(self, change: Change, forgetting: Forgetting) -> bool:
        if change.format != FORMAT:
            return True
        items = (item for edits in _chunks(change) for e in edits for item in (e.before, e.after) if item)
        if forgetting.owner is not None:
            return any(self._reader.fact(item).owner == forgetting.owner for item in items)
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

    def _with_current(self, change: Change) -> Iterator[tuple[RecordEdit, StoreItem | None]]:
        for edits in _chunks(change):
            current = self._rows.named(edit.name for edit in edits)
            yield from ((edit, current.get(edit.name)) for edit in edits)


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


def _change(edits: Sequence[RecordEdit]) -> Change:
    starts = range(0, len(edits), _EDITS_IN_A_CHUNK)
    data = [msgspec.msgpack.encode(edits[start : start + _EDITS_IN_A_CHUNK]) for start in starts]
    return Change(format=FORMAT, data=data, visible=_VISIBLE)


def _chunks(change: Change) -> Iterator[list[RecordEdit]]:
    if change.format != FORMAT:
        raise Refused("A newer tierscope recorded this operation. Upgrade to work with it.")
    # Not decoded by type: a column may hold text or bytes, and must keep which.
    for chunk in change.data:
        yield [
            RecordEdit((e["name"][0], e["name"][1]), _item(e["before"]), _item(e["after"]))
            for e in msgspec.msgpack.decode(chunk)
        ]


def _item(fields: dict[str, Any] | None) -> StoreItem | None:
    return (
        with_vectors(StoreItem(**fields), (StoreVector(**v) for v in fields["vectors"])) if fields else None
    )


def _changed(name: Name, since: str) -> Refused:
    return Refused(f"Fact {name[1]} in {name[0]} has changed since {since}.")
