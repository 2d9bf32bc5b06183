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

from tierscope_backends.langgraph.store.fields import indexed_texts, paths_of
from tierscope_backends.langgraph.store.reader import ItemReader
from tierscope_backends.langgraph.store.rows import PREFIX, Item, Vector, with_vectors
from tierscope_core.errors import InvalidInput, Refused
from tierscope_core.fact_writing import MetadataWriter, changed_keys
from tierscope_core.requests import AddFact, EditFact
from tierscope_core.times import stored_time
from tierscope_core.writers import Embed

_EXAMPLES = 50
_NO_TTL_COLUMNS = "This Store has no TTL columns, so the expiry goes in the value. Only a rule honours it."
_NATIVE_TTL = "LangGraph serves an expired item until a sweep deletes it, and a read may renew its TTL."


class _Exported(msgspec.Struct):
    """What is trusted in an imported row's `stored`, which a person may have edited."""

    fields: list[str]
    ttl_minutes: Annotated[float, msgspec.Meta(ge=-(2**31), lt=2**31)] | None = None
    other_vectors: list[list[Annotated[float, msgspec.Meta(gt=-3e38, lt=3e38)]]] = []


class Draft:
    """The items of one namespace."""

    def __init__(self, reader: ItemReader, prefix: str, embed: Embed) -> None:
        self.warnings: list[str] = []
        self._reader, self._rows, self._prefix, self._embed = reader, reader.rows, prefix, embed
        self._metadata = MetadataWriter(reader.conventions, lambda: self._examples)

    def added(self, request: AddFact) -> Item:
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
        item = Item(
            self._prefix, request.id, self._encoded(value), self._rows.time(now), self._rows.time(now)
        )
        paths = self._usual_paths
        if self._rows.has_vectors and not indexed_texts(value, paths):
            # Nothing shows what the agent indexes: the whole value is the library's default.
            paths = ["$"]
        return self._indexed(self._expiring(item, request.expires_at, now), None, paths, now)

    def edited(self, request: EditFact, before: Item) -> Item:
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
            item = self._indexed(item, before, paths_of(v.field_name for v in before.vectors), request.at)
        if request.expires_at is not UNSET:
            return self._expiring(item, request.expires_at, request.at)
        if request.pinned is True and before.expires_at:
            self.warnings.append("Pinning also clears the Store's own TTL. Unpinning does not bring it back.")
            return self._expiring(item, None, request.at)
        return item

    def _restored(self, request: AddFact, stored: dict[str, Any], now: datetime) -> Item:
        try:
            msgspec.convert(stored, _Exported)
        except msgspec.ValidationError as error:
            raise InvalidInput(
                f'"stored" of {request.id}: {error}. Correct it, or remove that key.'
            ) from None
        created, updated = (
            self._rows.time(stored_time(stored.get(n)) or now) for n in ("created_at", "updated_at")
        )
        item = Item(self._prefix, request.id, self._encoded(request.metadata or {}), created, updated)
        if self._rows.has_ttl and (expiry := stored_time(stored.get("expires_at"))):
            minutes = stored.get("ttl_minutes")
            minutes = round(minutes) if minutes and self._rows.postgres else minutes
            item = structs.replace(item, expires_at=self._rows.time(expiry, exact=True), ttl_minutes=minutes)
        fields = stored["fields"] if self._rows.has_vectors else []
        given: list[Any] = [stored.get("vector"), *stored.get("other_vectors", ())]
        if len(given) == len(fields) and all(given):
            pairs = zip(fields, given, strict=True)
            item = with_vectors(item, (Vector(f, self._rows.packed(v), created, updated) for f, v in pairs))
        else:
            item = self._indexed(item, None, paths_of(fields), now)
        if self._reader.fact(item).text == request.text or request.text is None:
            return item
        return self.edited(EditFact(fact=self._reader.fact(item), at=now, text=request.text), item)

    def _expiring(self, item: Item, moment: datetime | None, now: datetime) -> Item:
        if moment is None:
            return structs.replace(item, expires_at=None, ttl_minutes=None)
        self.warnings.append(_NATIVE_TTL if self._rows.has_ttl else _NO_TTL_COLUMNS)
        if not self._rows.has_ttl:
            return item
        # Without minutes, no read revives an item that is meant to be expired.
        minutes = math.ceil(round((moment - now).total_seconds()) / 60) if moment > now else None
        return structs.replace(item, expires_at=self._rows.time(moment, exact=True), ttl_minutes=minutes)

    def _indexed(self, item: Item, before: Item | None, paths: Sequence[str], now: datetime) -> Item:
        """Embed only the texts that have changed."""
        texts = indexed_texts(item.decoded(), paths)
        old = indexed_texts(before.decoded(), paths) if before else {}
        kept = {v.field_name: v for v in item.vectors if v.field_name in texts}
        new = [name for name in texts if name not in kept or texts[name] != old.get(name)]
        made = self._embed(self._prefix, [texts[name] for name in new]) if new else []
        for name, numbers in zip(new, made, strict=True):
            kept[name] = Vector(name, self._rows.packed(numbers), self._rows.time(now), self._rows.time(now))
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
    def _neighbours(self) -> list[Item]:
        return self._rows.indexed(self._prefix, _EXAMPLES) or self._rows.indexed(None, _EXAMPLES)

    @cached_property
    def _usual_paths(self) -> list[str]:
        return paths_of(vector.field_name for item in self._neighbours for vector in item.vectors)

    @cached_property
    def _examples(self) -> list[dict[str, Any]]:
        own = list(islice(self._rows.scan(PREFIX.in_([self._prefix])), _EXAMPLES))
        items = own or self._neighbours or islice(self._rows.scan(), _EXAMPLES)
        return [value for item in items if (value := item.decoded())]
