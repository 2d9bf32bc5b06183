"""The two writes to a table: set an item's TTL, and delete items. Each can be undone exactly."""

import functools
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import msgspec
from msgspec import UNSET, structs

from tierscope_backends.dynamodb.cache import TableCache
from tierscope_backends.dynamodb.conditional_writes import ItemEdit, write
from tierscope_backends.dynamodb.items import Item, Value, plain, same, searchable
from tierscope_backends.dynamodb.table import DynamoTable, Rejected
from tierscope_core.errors import Incomplete, Refused, SourceError
from tierscope_core.facts import Fact
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.metadata_writer import MetadataWriter, changed_keys, fact_effect
from tierscope_core.kit.spool import Spool
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.plans import Change
from tierscope_core.requests import AddFact, DeleteFact, EditFact, FactRequest
from tierscope_core.writers import ChangeStatus, Embed, FactWriter

_FORMAT = 1
_VISIBLE = "At once to a consistent read, and within about a second to any other."


class DynamoWriter(FactWriter):
    def __init__(self, table: DynamoTable, cache: TableCache, conventions: Conventions) -> None:
        self._table, self._cache, self._conventions = table, cache, conventions

    def refusal(self, collection: str, request: type[FactRequest]) -> str | None:
        return None if request is DeleteFact else self._only_two_writes()

    def prepare(self, requests: Sequence[FactRequest], embed: Embed) -> Change | None:
        rows, effects = [], []
        warnings: list[str] = []
        for request in requests:
            row = self._row(request)
            if same(row.before, row.after):
                continue
            before = None if isinstance(request, AddFact) else request.fact
            after = self._fact(row.after, row.owner) if row.after else None
            rows.append(row)
            effects.append(fact_effect(before, after))
            warnings += self._warnings(before, after)
        if not rows:
            return None
        for_good = any(isinstance(request, DeleteFact) and request.forget for request in requests)
        return structs.replace(
            _change(rows),
            effects=tuple(effects),
            undo="never" if for_good else "at-once",
            warnings=tuple(dict.fromkeys(warnings)),
        )

    def apply(self, change: Change) -> None:
        rows = self._at_their_start(_rows(change), change.cut_short)
        written: list[ItemEdit] = []
        try:
            for row in rows:
                if not write(self._table, row):
                    self._take_back(written)
                    raise self._changed(row.key)
                written.append(row)
        except SourceError as error:
            if isinstance(error, Rejected) and not written:
                raise Refused(str(error)) from error
            raise Incomplete(
                f"{error} {len(written):,} of {len(rows):,} items are known to be written. "
                "`tierscope journal` says how to finish or undo it."
            ) from error
        finally:
            if written:
                self._cache.learn({self._table.id_of(row.key): row.after for row in written})

    def status(self, change: Change) -> ChangeStatus:
        found: set[ChangeStatus] = set()
        for row in _rows(change):
            item = self._table.get(row.key)
            found.add("before" if same(item, row.before) else "after" if same(item, row.after) else "neither")
        return "neither" if "neither" in found else "partly" if len(found) > 1 else next(iter(found), "after")

    def reverse(self, change: Change) -> Change:
        rows = [structs.replace(row, after=None) if self._has_run_out(row) else row for row in _rows(change)]
        return _change(self._at_their_start([row.reversed() for row in rows], change.cut_short))

    def mentions(self, change: Change, forgetting: Forgetting) -> bool:
        if forgetting.owner is not None:
            return any(row.owner == forgetting.owner for row in _rows(change))
        items = (item for row in _rows(change) for item in (row.before, row.after) if item)
        return any(forgetting.found_in(searchable(item)) for item in items)

    def scrub(self, forgetting: Forgetting) -> list[str]:
        return [f"Backups, streams and exports of {self._table.location} may still hold it."]

    def leftovers(self, forgetting: Forgetting) -> list[str]:
        items = self._cache.scanned(afresh=True).items
        held = (id for id, item in items.items() if forgetting.found_in(searchable(item)))
        return [f"{self._table.location}: fact {id} in {self._table.name}" for id in held]

    def _row(self, request: FactRequest) -> ItemEdit:
        if isinstance(request, AddFact):
            return self._restored(request)
        if isinstance(request, EditFact) and (
            request.text is not UNSET or request.metadata or request.pinned is not UNSET
        ):
            raise Refused(self._only_two_writes())
        fact, key = request.fact, self._table.key_named(request.fact.id) or {}
        item = self._table.get(key)
        if item is None or plain(item) != fact.metadata:
            self._cache.learn({fact.id: item})
            raise self._changed(key)
        return ItemEdit(
            key, item, self._expiring(item, request) if isinstance(request, EditFact) else None, fact.owner
        )

    def _restored(self, request: AddFact) -> ItemEdit:
        """An item that the archive or an export kept whole."""
        try:
            item = msgspec.convert((request.stored or {}).get("dynamodb_item"), Item)
            fits = self._table.id_of(item) == request.id and plain(item) == request.metadata
        except (KeyError, TypeError, ValueError, ArithmeticError):
            fits = False
        if not fits or request.collection != self._table.name:
            raise Refused(self._only_two_writes())
        if self._table.get(key := self._table.key_of(item)):
            raise Refused(f"{self._table.location} already has the item {request.id}.")
        return ItemEdit(key, None, item, request.owner)

    def _expiring(self, item: Item, request: EditFact) -> Item:
        native, moment = self._cache.ttl.attribute, request.expires_at
        if native and isinstance(moment, datetime):
            after = item | {native: {"N": str(int(moment.timestamp()))}}
        else:
            # With no TTL attribute to go by, the expiry is kept in the table's own key and spelling.
            siblings = functools.cache(lambda: self._table.query(item[self._table.partition_key]))
            old = {name: value for name, value in plain(item).items() if value is not None}
            new = MetadataWriter(self._conventions, lambda: [*map(plain, siblings())]).edited(request)
            after = {name: value for name, value in item.items() if name != native}
            for name in changed_keys(old, new):
                if "." in name and name not in item:
                    raise Refused(f"The expiry is at {name}, inside another attribute, and cannot be set.")
                if name in new:
                    after[name] = _typed(name, new[name], [item] if name in item else siblings())
                else:
                    after.pop(name, None)
        if any(after.get(name) != item[name] for name in self._table.keys):
            raise Refused("The expiry is part of the item's key, which DynamoDB cannot change.")
        return after

    def _fact(self, item: Item, owner: str | None) -> Fact:
        [fact] = self._cache.view([item]).facts.values()
        return structs.replace(fact, owner=owner)

    def _warnings(self, before: Fact | None, after: Fact | None) -> Iterator[str]:
        ttl = self._cache.ttl
        if after and after.expires_at and ttl.caveat:
            yield ttl.caveat
        if before and not after:
            if before.logged and before.provenance.thread:
                yield "A message that is deleted leaves its thread too."
            if before.expired(datetime.now(UTC)) and not ttl.caveat:
                yield "An expired item that undo puts back may soon be deleted by DynamoDB."

    def _at_their_start(self, rows: list[ItemEdit], cut_short: bool) -> list[ItemEdit]:
        """The rows that are still to be written. Raises `Refused` if one has changed in another way."""
        waiting = []
        for row in rows:
            if same(item := self._table.get(row.key), row.before):
                waiting.append(row)
            elif not (cut_short and same(item, row.after)):
                raise self._changed(row.key)
        return waiting

    def _has_run_out(self, row: ItemEdit) -> bool:
        """Whether DynamoDB has deleted the item for the TTL that this write gave it."""
        if not (row.before and row.after) or self._cache.ttl.caveat:
            return False
        return self._fact(row.after, row.owner).expired(datetime.now(UTC)) and not self._table.get(row.key)

    def _take_back(self, written: list[ItemEdit]) -> None:
        while written:
            if not write(self._table, written[-1].reversed()):
                raise SourceError(f"{self._table.location}: the agent is writing the same items.")
            written.pop()

    def _changed(self, key: Item) -> Refused:
        return Refused(
            f"{self._table.location}: the item {self._table.id_of(key)} has been changed, deleted or written "
            "anew since. Look at it again."
        )

    def _only_two_writes(self) -> str:
        return f"{self._table.location} is an event log: tierscope only sets TTLs in it, and deletes items."


def _typed(name: str, value: object, examples: Sequence[Item]) -> Value:
    """A Number with more digits than a float holds is read as text, but must stay a Number."""
    is_number = not isinstance(value, str) or (
        re.fullmatch(r"\d+(\.\d+)?", value) and any("N" in example.get(name, {}) for example in examples)
    )
    return {"N" if is_number else "S": str(value)}


def _change(rows: list[ItemEdit]) -> Change:
    return Change(format=_FORMAT, data=Spool(map(msgspec.json.encode, rows)), visible=_VISIBLE)


def _rows(change: Change) -> list[ItemEdit]:
    if change.format != _FORMAT:
        raise Refused("A newer tierscope made this change. Upgrade to undo or finish it.")
    return [msgspec.json.decode(chunk, type=ItemEdit) for chunk in change.data]
