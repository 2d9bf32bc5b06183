"""The two writes to a table: set an item's TTL, and delete items. Each can be undone exactly."""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import UNSET, structs

from tierscope_backends.dynamodb.cache import TableCache
from tierscope_backends.dynamodb.items import Item, Value, for_driver, from_driver, plain, same, searchable
from tierscope_backends.dynamodb.table import ConditionFailed, DynamoTable, Rejected
from tierscope_core.errors import Incomplete, Refused, SourceError
from tierscope_core.facts import Fact
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.fact_writer import changed_since_read
from tierscope_core.kit.metadata_writer import MetadataWriter, changed_keys, fact_effect
from tierscope_core.kit.row_writer import BatchWriter, RowEdit, conflict
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.plans import Change
from tierscope_core.requests import AddFact, DeleteFact, EditFact, FactRequest
from tierscope_core.writers import ChangeStatus, Embed, FactWriter

_MOST_COMPARED = 120
"""An expression may have 300 operators and 4 KB."""


class ItemEdit(RowEdit[Item], frozen=True):
    key: Item
    owner: str | None


class DynamoWriter(BatchWriter[ItemEdit], FactWriter):
    visible = "At once to a consistent read, and within about a second to any other."
    rolls_back = True
    edits_per_chunk = 1

    def __init__(self, table: DynamoTable, cache: TableCache, conventions: Conventions) -> None:
        self._table, self._cache, self._conventions = table, cache, conventions
        self._written: dict[str, Item | None] = {}

    def refusal(self, collection: str, request: type[FactRequest]) -> str | None:
        return None if request is DeleteFact else self._only_two_writes()

    def prepare(self, requests: Sequence[FactRequest], embed: Embed) -> Change | None:
        edits, effects, warnings = [], [], list[str]()
        for request in requests:
            edit = self._edit(request)
            if not same(edit.before, edit.after):
                before = None if isinstance(request, AddFact) else request.fact
                after = self._fact(edit.after, edit.owner) if edit.after else None
                edits.append(edit)
                effects.append(fact_effect(before, after))
                warnings += self._warnings(before, after)
        for_good = any(isinstance(request, DeleteFact) and request.forget for request in requests)
        return self.change(edits, effects, warnings, "never" if for_good else "at-once") if edits else None

    def statuses(self, edits: Iterable[ItemEdit]) -> Iterator[ChangeStatus]:
        return (edit.status(self._table.get(edit.key), same) for edit in edits)

    def put(self, edits: Iterable[ItemEdit]) -> None:
        [edit] = edits
        try:
            if not _write(self._table, edit):
                raise conflict([self.label(edit)])
        except Rejected as error:
            raise Refused(str(error)) from error
        self._written[self._table.id_of(edit.key)] = edit.after

    def apply(self, change: Change) -> None:
        try:
            super().apply(change)
        finally:
            written, self._written = self._written, {}
            if written:
                self._cache.learn(written)

    def reverse_edits(self, edits: Iterable[ItemEdit]) -> Iterator[ItemEdit]:
        return ((structs.replace(e, after=None) if self._has_run_out(e) else e).reversed() for e in edits)

    def holds(self, edit: ItemEdit, forgetting: Forgetting) -> bool:
        if forgetting.owner is not None:
            return edit.owner == forgetting.owner
        return any(forgetting.found_in(searchable(item)) for item in (edit.before, edit.after) if item)

    def label(self, edit: ItemEdit) -> str:
        return f"the item {self._table.id_of(edit.key)}"

    def encode(self, edits: list[ItemEdit]) -> bytes:
        return msgspec.json.encode(*edits)

    def decode(self, chunk: bytes, format: int) -> list[ItemEdit]:
        return [msgspec.json.decode(chunk, type=ItemEdit)]

    def scrub(self, forgetting: Forgetting) -> list[str]:
        return [f"Backups, streams and exports of {self._table.location} may still hold it."]

    def leftovers(self, forgetting: Forgetting) -> list[str]:
        items = self._cache.scanned(afresh=True).items
        held = (id for id, item in items.items() if forgetting.found_in(searchable(item)))
        return [f"{self._table.location}: fact {id} in {self._table.name}" for id in held]

    def _edit(self, request: FactRequest) -> ItemEdit:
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
            raise changed_since_read(fact)
        after = self._expiring(item, request) if isinstance(request, EditFact) else None
        return ItemEdit(key, fact.owner, before=item, after=after)

    def _restored(self, request: AddFact) -> ItemEdit:
        """Only an item that the archive or an export kept whole can be added."""
        try:
            item = msgspec.convert((request.stored or {}).get("dynamodb_item"), Item)
            fits = self._table.id_of(item) == request.id and plain(item) == request.metadata
        except (KeyError, TypeError, ValueError, ArithmeticError):
            fits = False
        if not fits or request.collection != self._table.name:
            raise Refused(self._only_two_writes())
        key = {name: item[name] for name in self._table.keys}
        if self._table.get(key):
            raise Refused(f"{self._table.location} already has the item {request.id}.")
        return ItemEdit(key, request.owner, before=None, after=item)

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

    def _has_run_out(self, edit: ItemEdit) -> bool:
        """Whether DynamoDB has deleted the item for the TTL that this write gave it."""
        if not (edit.before and edit.after) or self._cache.ttl.caveat:
            return False
        return self._fact(edit.after, edit.owner).expired(datetime.now(UTC)) and not self._table.get(edit.key)

    def _only_two_writes(self) -> str:
        return f"{self._table.location} is an event log: tierscope only sets TTLs in it, and deletes items."


def _typed(name: str, value: object, examples: Sequence[Item]) -> Value:
    """A Number with more digits than a float holds is read as text, but must stay a Number."""
    is_number = not isinstance(value, str) or (
        re.fullmatch(r"\d+(\.\d+)?", value) and any("N" in example.get(name, {}) for example in examples)
    )
    return {"N" if is_number else "S": str(value)}


def _write(table: DynamoTable, edit: ItemEdit) -> bool:
    """One conditional write. Return False, and leave the item as it was, if it is not `edit.before`."""
    try:
        if edit.before is None:
            _put(table, edit.after or {})
        elif edit.after is None:
            return _delete(table, edit.key, edit.before)
        else:
            _update(table, edit.key, edit.before, edit.after)
    except ConditionFailed:
        # The driver may have repeated a call that had already succeeded.
        try:
            return same(table.get(edit.key), edit.after)
        except Rejected as error:
            raise SourceError(str(error)) from None  # it was the read that failed, not the write
    return True


def _put(table: DynamoTable, item: Item) -> None:
    table.call(
        "put_item",
        Item=for_driver(item),
        ConditionExpression="attribute_not_exists(#key)",
        ExpressionAttributeNames={"#key": table.partition_key},
    )


def _delete(table: DynamoTable, key: Item, before: Item) -> bool:
    answer = table.call("delete_item", Key=for_driver(key), ReturnValues="ALL_OLD", **_unchanged(before, key))
    if same(deleted := from_driver(answer["Attributes"]), before):
        return True
    # A condition cannot rule out a new attribute, so an item that had got one is put back.
    try:
        _put(table, deleted)
    except SourceError as error:
        raise Incomplete(
            f"{table.id_of(key)} changed as it was deleted, and was not put back. {error}"
        ) from None
    return False


def _update(table: DynamoTable, key: Item, before: Item, after: Item) -> None:
    changed = [name for name in before | after if before.get(name) != after.get(name)]
    arguments = _unchanged(before, [*key, *changed])
    sets, removals = [], []
    for number, name in enumerate(changed):
        arguments["ExpressionAttributeNames"][f"#c{number}"] = name
        if name not in before:
            arguments["ConditionExpression"] += f" AND attribute_not_exists(#c{number})"
        if name in after:
            arguments["ExpressionAttributeValues"] |= for_driver({f":c{number}": after[name]})
            sets.append(f"#c{number} = :c{number}")
        else:
            removals.append(f"#c{number}")
    clauses = [f"{verb} {', '.join(parts)}" for verb, parts in (("SET", sets), ("REMOVE", removals)) if parts]
    table.call("update_item", Key=for_driver(key), UpdateExpression=" ".join(clauses), **arguments)


def _unchanged(item: Item, foremost: Item | list[str]) -> dict[str, Any]:
    names = sorted(item, key=lambda name: name not in foremost)[:_MOST_COMPARED]
    return {
        "ConditionExpression": " AND ".join(f"#a{at} = :a{at}" for at in range(len(names))),
        "ExpressionAttributeNames": {f"#a{at}": name for at, name in enumerate(names)},
        "ExpressionAttributeValues": for_driver({f":a{at}": item[name] for at, name in enumerate(names)}),
    }
