"""Work out an item's rows after a request."""

import json
import math
from collections.abc import Sequence
from copy import deepcopy
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, structs

from tierscope_backends.langgraph.store.fields import (
    EXAMPLES,
    IndexedFields,
    indexed_texts,
    own_paths,
    paths_of,
)
from tierscope_backends.langgraph.store.reader import ItemReader
from tierscope_backends.langgraph.store.rows import StoreItem, StoreVector, with_vectors
from tierscope_core.errors import InvalidInput, Refused
from tierscope_core.kit.metadata_writer import MetadataWriter, changed_keys
from tierscope_core.requests import AddFact, EditFact
from tierscope_core.util.times import stored_time
from tierscope_core.writers import Embed

_MOST_MINUTES = 2**31 - 1
_NO_TTL_COLUMNS = "This Store has no TTL columns, so the expiry goes in the value. Only a rule honours it."
_UNTIL_SWEPT = "LangGraph serves an expired item until a sweep deletes it."
_UNLESS_OMITTED = (
    "LangGraph serves an expired item until a sweep deletes it, unless the agent sets omit_expired."
)
_RENEWED = "If the agent refreshes TTLs on reading, each read starts this TTL anew."


class _Exported(msgspec.Struct):
    """What is trusted in an imported row's `stored`, which a person may have edited."""

    fields: list[str]
    ttl_minutes: Annotated[float, msgspec.Meta(ge=-(2**31), lt=2**31)] | None = None
    other_vectors: list[list[Annotated[float, msgspec.Meta(gt=-3e38, lt=3e38)]]] = []
    edited: list[str] = []
    """The keys of the row that were changed after the export."""


class ItemDrafter:
    """The items of one namespace."""

    def __init__(
        self, reader: ItemReader, indexing: IndexedFields, prefix: str, embed: Embed, warnings: list[str]
    ) -> None:
        self._indexing, self._warnings = indexing, warnings
        self._reader, self._rows, self._prefix, self._embed = reader, reader.rows, prefix, embed
        self._metadata = MetadataWriter(reader.conventions, lambda: self._examples)

    def draft(self, request: AddFact | EditFact, before: StoreItem | None) -> StoreItem:
        if isinstance(request, AddFact):
            return self._added(request)
        assert before, "An edit is checked against its row first."
        return self._edited(request, before)

    def _added(self, request: AddFact) -> StoreItem:
        labels = self._prefix.split(".")
        if not (all(labels) and request.id) or labels[0] == "langgraph" or "{owner}" in self._prefix:
            raise InvalidInput(f'"{self._prefix}" is not a namespace. Write it like users.ann.memories.')
        now, stored = request.created_at or datetime.now(UTC), request.stored or {}
        if "fields" in stored:
            return self._restored(request, stored, now)
        owner = None if request.owner == self._reader.owner_of(self._prefix) else request.owner
        expiry = None if self._rows.has_ttl else request.expires_at
        value = self._metadata.added(
            structs.replace(request, owner=owner, created_at=None, expires_at=expiry)
        )
        if request.text is not None:
            if place := self._reader.text_place(value):
                place[0][place[1]] = request.text
            else:
                value = self._shaped(request.text) | value
        item = StoreItem(
            self._prefix, request.id, self._encoded(value), self._rows.time(now), self._rows.time(now)
        )
        paths = self._indexing.usual_paths(self._prefix)
        if self._rows.has_vectors and not indexed_texts(value, paths):
            # Nothing shows what the agent indexes: the whole value is the library's default.
            paths = ["$"]
        # An imported expiry is a fixed date, which the agent's reads must not renew.
        item = self._expiring(item, request.expires_at, now if request.stored is None else None)
        return self._indexed(item, {}, paths, now)

    def _edited(self, request: EditFact, before: StoreItem) -> StoreItem:
        old, item = before.decoded(), before
        if old is None:
            raise Refused(f"The value of {before.key} cannot be read, so it can only be deleted.")
        in_value = any(self._reader.conventions.key_in(role, old) for role in ("expires", "ttl"))
        expiry = request.expires_at if in_value or not self._rows.has_ttl else UNSET
        # A TTL in the value may count from a time of creation that is not in the value.
        fact = structs.replace(request.fact, created_from="store")
        value = deepcopy(self._metadata.edited(structs.replace(request, fact=fact, expires_at=expiry)))
        value = {key: None for key in old if old[key] is None and key not in request.metadata} | value
        if request.text is not UNSET and request.text != request.fact.text:
            if (place := self._reader.text_place(value)) is None:
                raise InvalidInput(
                    f"{before.key} has no text of its own. Change its keys with --set KEY=VALUE."
                )
            place[0][place[1]] = request.text
        if changed_keys(old, value):
            item = structs.replace(item, value=self._encoded(value), updated_at=self._rows.time(request.at))
            paths = self._indexing.paths_after_edit(before)
            item = self._indexed(item, indexed_texts(old, paths), paths, request.at)
        if request.expires_at is not UNSET:
            return self._expiring(item, request.expires_at, request.at)
        if request.pinned is True and before.expires_at:
            self._warnings.append(
                "Pinning also clears the Store's own TTL. Unpinning does not bring it back."
            )
            return self._expiring(item, None, request.at)
        return item

    def _restored(self, request: AddFact, stored: dict[str, Any], now: datetime) -> StoreItem:
        try:
            edited = msgspec.convert(stored, _Exported).edited
        except msgspec.ValidationError as error:
            raise InvalidInput(
                f'"stored" of {request.id}: {error}. Correct it, or remove that key.'
            ) from None
        created, updated = (
            self._rows.time(stored_time(stored.get(n)) or now) for n in ("created_at", "updated_at")
        )
        item = StoreItem(self._prefix, request.id, self._encoded(request.metadata or {}), created, updated)
        expiry = stored_time(stored.get("expires_at"))
        if expiry and self._rows.has_ttl:
            minutes = stored.get("ttl_minutes")
            minutes = round(minutes) if minutes and self._rows.postgres else minutes
            item = structs.replace(item, expires_at=self._rows.time(expiry, exact=True), ttl_minutes=minutes)
        fields = stored["fields"] if self._rows.has_vectors else []
        given: list[Any] = [stored.get("vector"), *stored.get("other_vectors", ())]
        if len(given) == len(fields) and all(given):
            pairs = zip(fields, given, strict=True)
            item = with_vectors(
                item, (StoreVector(f, self._rows.packed(v), created, updated) for f, v in pairs)
            )
        else:
            item = self._indexed(item, {}, paths_of(fields), now)
        if "metadata" in edited and item.vectors and all(given):
            item = self._reindexed(item, request, now)
        fact = self._reader.fact(item)
        # The value holds the text too. Of the two, the one that was edited counts.
        follows_value = "metadata" in edited and "text" not in edited
        edit = EditFact(
            fact=fact,
            at=now,
            text=UNSET if follows_value or request.text is None else request.text,
            expires_at=expiry if expiry and not self._rows.has_ttl else UNSET,
        )
        return (
            item if edit.text in (UNSET, fact.text) and edit.expires_at is UNSET else self._edited(edit, item)
        )

    def _reindexed(self, item: StoreItem, request: AddFact, now: datetime) -> StoreItem:
        """The value was edited in a file, so a vector stays only if its text is known to be unchanged."""
        paths = sorted({*own_paths(item), *self._indexing.usual_paths(self._prefix)})
        known = indexed_texts(request.replaces and request.replaces.metadata, paths)
        known |= {
            name: text for name, text in indexed_texts(item.decoded(), paths).items() if text == request.text
        }
        return self._indexed(item, known, paths, now)

    def _expiring(self, item: StoreItem, moment: datetime | None, start: datetime | None) -> StoreItem:
        """With a `start`, the time from it to `moment` is a TTL that the agent's reads may renew."""
        if moment is None:
            return structs.replace(item, expires_at=None, ttl_minutes=None)
        if not self._rows.has_ttl:
            self._warnings.append(_NO_TTL_COLUMNS)
            return item
        minutes = self._minutes(moment, start) if start else None
        self._warnings.append(_UNLESS_OMITTED if self._rows.postgres else _UNTIL_SWEPT)
        self._warnings += [_RENEWED] if minutes else []
        return structs.replace(item, expires_at=self._rows.time(moment, exact=True), ttl_minutes=minutes)

    def _minutes(self, moment: datetime, start: datetime) -> float | None:
        """None for an item that is meant to be expired: with any number, even 0, a read would revive it."""
        minutes = round((moment - start).total_seconds()) / 60
        if not 0 < minutes <= _MOST_MINUTES or moment <= datetime.now(UTC):
            return None
        return math.ceil(minutes) if self._rows.postgres else minutes

    def _indexed(
        self, item: StoreItem, old: dict[str, str], paths: Sequence[str], now: datetime
    ) -> StoreItem:
        """Embed only the texts that differ from the `old` ones, which the item's vectors were made from."""
        texts = indexed_texts(item.decoded(), paths)
        kept = {v.field_name: v for v in item.vectors if v.field_name in texts}
        new = [name for name in texts if name not in kept or texts[name] != old.get(name)]
        made = self._embed(self._prefix, [texts[name] for name in new]) if new else []
        for name, numbers in zip(new, made, strict=True):
            kept[name] = StoreVector(
                name, self._rows.packed(numbers), self._rows.time(now), self._rows.time(now)
            )
        return with_vectors(item, kept.values())

    def _shaped(self, text: str) -> dict[str, Any]:
        """A value that holds the text where its neighbours hold theirs."""
        for example in self._examples:
            place = self._reader.text_place(example)
            if "kind" in example and isinstance(example.get("content"), dict):
                # LangMem's manager fails on an item that does not name the schema of its content.
                is_plain = place and example["content"].keys() == {place[1]}
                kind, key = (example["kind"], place[1]) if place and is_plain else ("Memory", "content")
                return {"kind": kind, "content": {key: text}}
            if place:
                outer = next((key for key in example if example[key] is place[0]), None)
                return {place[1]: text} if outer is None else {outer: {place[1]: text}}
        return {self._reader.conventions.preferred("text") or "text": text}

    def _encoded(self, value: dict[str, Any]) -> bytes | str:
        try:
            text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
            data = text.encode()
        except (TypeError, ValueError) as error:
            raise InvalidInput(f"A Store holds only JSON: {error}.") from error
        if self._rows.postgres and "\\u0000" in text.replace("\\\\", ""):
            raise InvalidInput("PostgreSQL cannot store the character NUL. Take it out.")
        return text if self._rows.postgres else data

    @cached_property
    def _examples(self) -> list[dict[str, Any]]:
        own = list(islice(self._rows.scan(self._rows.within(self._prefix)), EXAMPLES))
        items = own or self._indexing.neighbours(self._prefix) or islice(self._rows.scan(), EXAMPLES)
        return [value for item in items if (value := item.decoded())]
