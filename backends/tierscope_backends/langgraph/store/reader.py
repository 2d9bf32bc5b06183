"""The `FactReader` of a Store."""

import json
import zlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from typing import Any

import sqlalchemy as sa
from msgspec import structs

from tierscope_backends.langgraph.store.fields import indexed_texts, own_paths
from tierscope_backends.langgraph.store.owners import (
    Shape,
    is_personal,
    owner_by_pattern,
    owner_by_shape,
    owner_by_wording,
    personal_shapes,
)
from tierscope_backends.langgraph.store.rows import ITEMS, KEY, PREFIX, StoreItem, StoreTables
from tierscope_core.backend import FactReader, People
from tierscope_core.facts import Collection, Fact, FactPage, FactQuery, VectorSpace, first_holding
from tierscope_core.kit.databases import Database
from tierscope_core.kit.fact_pages import FactPages
from tierscope_core.kit.json_sieves import Sieve
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.safety.nesting import TOO_DEEP
from tierscope_core.settings import Settings
from tierscope_core.util.ids import fits
from tierscope_core.util.times import stored_time

_READ_AHEAD = 5000
_SAMPLES = 8
_UNREADABLE = f"The value is not a JSON object, or is {TOO_DEEP}, and cannot be read."


class ItemReader(FactReader):
    def __init__(self, database: Database, settings: Settings, people: Callable[[], People]) -> None:
        self.database = database
        self.rows = StoreTables(database)
        self.conventions = Conventions(settings)
        self._patterns = settings.owner.namespaces
        self._people = people
        self._shapes: tuple[Hashable, set[Shape]] | None = None
        self._pages = FactPages(self.scan, database.version, _READ_AHEAD)

    def collections(self) -> list[Collection]:
        counts = self.database.fetch(sa.select(PREFIX, sa.func.count()).select_from(ITEMS).group_by(PREFIX))
        return [Collection(name=name, source=self.database.location, facts=n) for name, n in sorted(counts)]

    def scan(self, query: FactQuery) -> Iterator[Fact]:
        self._notice_changes()
        sieves = list(self._sieves(query))
        if query.collection is not None:
            items = self.rows.scan(PREFIX.in_([query.collection]), *sieves)
        else:
            items = self.rows.sifted(*sieves) if sieves else self.rows.scan()
        return filter(query.matches, map(self.fact, items))

    def page(self, query: FactQuery, offset: int, limit: int | None) -> FactPage:
        return self._pages.page(query, offset, limit)

    def find(self, fragment: str) -> list[Fact]:
        self._notice_changes()
        items = self.rows.sifted(KEY.contains(fragment, autoescape=True))
        return [self.fact(item) for item in items if fits(item.key, fragment)]

    def outnumbers(self, count: int) -> bool:
        return self.rows.outnumber(count)

    def holding(self, words: Sequence[str], limit: int) -> list[Fact]:
        self._notice_changes()
        return first_holding(
            map(self.fact, self.rows.last_put(self.rows.sieves.holding(words))), words, limit
        )

    def named(self, collection: str, ids: Sequence[str]) -> Iterator[Fact]:
        self._notice_changes()
        return map(self.fact, self.rows.named((collection, id) for id in ids).values())

    def revision(self) -> str | None:
        """Who owns a fact can hang on other namespaces and on the threads, so that counts as a change."""
        self._notice_changes()
        revision = self.database.revision()
        return revision and f"{revision} {sorted(map(repr, self._personal_shapes()))}"

    def marks(self) -> Iterator[tuple[str, str, str]]:
        owner_of = cache(self.owner_of)
        for item in self.rows.scan():
            yield item.prefix, item.key, str(zlib.crc32(repr((item, owner_of(item.prefix))).encode()))

    def stored(self, facts: Sequence[Fact]) -> list[dict[str, Any]]:
        items = self.rows.named((fact.collection, fact.id) for fact in facts)
        return [_extras(item) if (item := items.get((f.collection, f.id))) else {} for f in facts]

    def vector_space(self, collection: str) -> VectorSpace | None:
        """One embedder serves the whole Store, so the samples may come from any namespace."""
        if not self.rows.has_vectors:
            return None
        samples = []
        for item in self.rows.indexed(collection, _SAMPLES) or self.rows.indexed(None, _SAMPLES):
            texts = indexed_texts(item.decoded(), own_paths(item))
            samples += [(texts[v.field_name], v.numbers()) for v in item.vectors if v.field_name in texts]
        dimension = len(samples[0][1]) if samples else None
        return VectorSpace(dimension=dimension, distance="cosine", samples=samples[:_SAMPLES])

    def owner_of(self, collection: str) -> str | None:
        if self._patterns:
            return owner_by_pattern(collection, self._patterns)
        return owner_by_wording(collection) or owner_by_shape(collection, self._personal_shapes())

    def _sieves(self, query: FactQuery) -> Iterator[Sieve]:
        if query.owner:
            yield self.rows.labelled(query.owner) | self.rows.sieves.naming(query.owner)
        if query.thread:
            yield self.rows.sieves.naming(query.thread)
        if query.text:
            yield self.rows.sieves.holding([query.text])

    def _personal_shapes(self) -> set[Shape]:
        if (known := self._shapes) is None:
            version = self.database.version()
            prefixes = self.database.fetch(sa.select(PREFIX).select_from(ITEMS).distinct())
            known = self._shapes = version, personal_shapes((row[0] for row in prefixes), self._people)
        return known[1]

    def _notice_changes(self) -> None:
        if self._shapes and self._shapes[0] != self.database.version():
            self._shapes = None

    def text_place(self, value: dict[str, Any]) -> tuple[dict[str, Any], str] | None:
        """The mapping and the key that hold the text. LangMem keeps it one level down."""
        for key, _ in self.conventions.readers("text", value):
            if isinstance(value[key], str):
                return value, key
            if isinstance(value[key], dict) and (place := self.text_place(value[key])):
                return place
        return None

    def fact(self, item: StoreItem) -> Fact:
        value = item.decoded()
        place = self.text_place(value or {})
        fact = self.conventions.fact(
            id=item.key,
            collection=item.prefix,
            source=self.database.location,
            text=place[0][place[1]] if place else "; ".join(_rendered(value or {})) or None,
            metadata=value,
            inserted_at=stored_time(item.created_at),
        )
        enforced = stored_time(item.expires_at)
        notes = [] if value is not None else [_UNREADABLE]
        if isinstance(item.ttl_minutes, int | float):
            notes.append(f"Its TTL is {item.ttl_minutes:g} minutes, and the agent's reads may renew it.")
        owner = fact.owner or self.owner_of(item.prefix)
        return structs.replace(
            fact,
            owner=owner,
            owner_origin=None if not owner else "recorded" if fact.owner or self._patterns else "inferred",
            namespace=item.prefix if is_personal(item.prefix) else None,
            # `created_at` is part of the item as the agent sees it, so rules may go by it.
            created_from="metadata" if fact.created_at else None,
            updated_at=fact.updated_at or stored_time(item.updated_at),
            # The Store's own TTL is the one that it enforces, so it wins over any in the value.
            expires_at=enforced or fact.expires_at,
            expiry_unreadable=fact.expiry_unreadable and not enforced,
            expiry_assumed=False,
            notes=(*fact.notes, *notes),
        )


def _rendered(value: dict[str, Any], path: str = "") -> Iterator[str]:
    # Sorted, since PostgreSQL does not keep the order of keys.
    for key, part in sorted(value.items()):
        if isinstance(part, dict):
            yield from _rendered(part, f"{path}{key}.")
        elif part is not None and key != "pinned":
            yield f"{path}{key}: {part if isinstance(part, str) else json.dumps(part, ensure_ascii=False)}"


def _extras(item: StoreItem) -> dict[str, Any]:
    times = {name: stored_time(getattr(item, name)) for name in ("created_at", "updated_at", "expires_at")}
    extras: dict[str, Any] = {name: time and time.isoformat() for name, time in times.items()}
    extras |= {"ttl_minutes": item.ttl_minutes, "fields": [vector.field_name for vector in item.vectors]}
    if item.vectors:
        first, *others = (vector.numbers() for vector in item.vectors)
        extras |= {"vector": first, "other_vectors": others}
    return extras
