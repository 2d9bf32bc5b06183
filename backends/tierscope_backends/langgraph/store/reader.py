"""The `FactReader` of a Store."""

import json
import sys
import zlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from typing import Any

from msgspec import structs

from tierscope_backends.langgraph.store import order
from tierscope_backends.langgraph.store.fields import indexed_texts, own_paths
from tierscope_backends.langgraph.store.owners import (
    Shape,
    is_personal,
    owner_by_pattern,
    owner_by_shape,
    owner_by_wording,
    personal_shapes,
)
from tierscope_backends.langgraph.store.rows import FactName, StoreItem, StoreTables
from tierscope_core.backend import FactReader, People
from tierscope_core.facts import Collection, Fact, FactPage, FactQuery, VectorSpace, first_holding
from tierscope_core.kit.databases import Database
from tierscope_core.kit.sql import Sql, any_of, has
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.safety.nesting import TOO_DEEP
from tierscope_core.settings import Settings
from tierscope_core.util.ids import fits
from tierscope_core.util.times import stored_time

_MOST_LISTED = 500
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
        self._last_order: tuple[Hashable, order.Start] = None, order.Start([], 0)

    def collections(self) -> list[Collection]:
        return [
            Collection(name=name, source=self.database.location, facts=n) for name, n in self.rows.counts()
        ]

    def scan(self, query: FactQuery) -> Iterator[Fact]:
        return filter(query.matches, map(self.fact, self._candidates(query)))

    def page(self, query: FactQuery, offset: int, limit: int | None) -> FactPage:
        end = None if limit is None else offset + limit
        start = self._start(query, end)
        return FactPage(list(self._facts(query, start.names[offset:end])), start.total)

    def in_order(self, query: FactQuery) -> Iterator[Fact]:
        return self._facts(query, self._start(query, None).names)

    def count_unowned(self, collection: str | None) -> int:
        self._notice_changes()
        prefixes = self.rows.prefixes() if collection is None else [collection]
        if not (nobodys := [prefix for prefix in prefixes if self.owner_of(prefix) is None]):
            return 0
        where = self.rows.within(*nobodys) if len(nobodys) <= _MOST_LISTED else self.rows.within(None)
        keys = {key for item in islice(self.rows.scan(where), _MOST_LISTED) for key in item.decoded() or ()}
        sieve = self.rows.sieves.naming_nobody([key for key, _ in self.conventions.readers("owner", keys)])
        query = FactQuery(sort="owner")
        return sum(self._outline(item, query).owner is None for item in self.rows.sifted(where, sieve))

    def find(self, fragment: str) -> list[Fact]:
        self._notice_changes()
        items = self.rows.sifted(has(Sql("key"), fragment))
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

    def _candidates(self, query: FactQuery) -> Iterator[StoreItem]:
        self._notice_changes()
        rows, sieves = self.rows, []
        if query.owner:
            sieves.append(any_of(rows.labelled(query.owner), rows.sieves.naming(query.owner)))
        if query.thread:
            sieves.append(rows.sieves.naming(query.thread))
        if query.text:
            sieves.append(rows.sieves.holding([query.text]))
        if sieves and query.collection is None:
            return rows.sifted(*sieves)
        return rows.scan(rows.within(query.collection), *sieves)

    def _start(self, query: FactQuery, end: int | None) -> order.Start:
        """The start of the query's order, at least up to `end`. It is kept for the pages that follow."""
        self._notice_changes()
        asked = self.database.version(), query
        kept_for, kept = self._last_order
        if kept_for == asked and len(kept.names) >= (kept.total if end is None else min(end, kept.total)):
            return kept
        start = None
        if end is not None and query == FactQuery(collection=query.collection):
            start = order.newest(self.rows, self.conventions, self._outline, query, end)
        if start is None:
            plain = FactQuery(
                collection=query.collection,
                owner=query.owner,
                text=query.text,
                sort=query.sort,
                reverse=query.reverse,
            )
            build = (
                partial(self._outline, query=query)
                if query == plain and query.sort != "expiry"
                else self.fact
            )
            wanted = None if end is None else end + order.READ_AHEAD
            start = order.first(query, map(build, self._candidates(query)), wanted)
        if end is not None:
            self._last_order = asked, start
        return start

    def _facts(self, query: FactQuery, names: Sequence[FactName]) -> Iterator[Fact]:
        return filter(query.matches, map(self.fact, self.rows.each_of(names)))

    def _outline(self, item: StoreItem, query: FactQuery) -> Fact:
        """What `fact` gives of the age, and of the owner and the text if the query needs those."""
        value, meaning = item.decoded() or {}, self.conventions.meaning
        needs_owner = query.owner is not None or query.sort == "owner"
        return Fact(
            id=item.key,
            collection=sys.intern(item.prefix),
            source="",
            text=self._text(value) if query.text else None,
            owner=(meaning("owner", value) or self.owner_of(item.prefix)) if needs_owner else None,
            created_at=meaning("created", value) or stored_time(item.created_at),
        )

    def _text(self, value: dict[str, Any]) -> str | None:
        place = self.text_place(value)
        return place[0][place[1]] if place else "; ".join(_rendered(value)) or None

    def _personal_shapes(self) -> set[Shape]:
        if (known := self._shapes) is None:
            known = self._shapes = (
                self.database.version(),
                personal_shapes(self.rows.prefixes(), self._people),
            )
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
        fact = self.conventions.fact(
            id=item.key,
            collection=item.prefix,
            source=self.database.location,
            text=self._text(value or {}),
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
