"""`facts import`: work out which rows of a file are new, the same, or different."""

import json
import os
import uuid
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any

from msgspec import structs

from tierscope.embedding.embedders import Embedders
from tierscope.embedding.vectors import Vector, as_vector, disagreement, mismatch
from tierscope.facts.files import read_rows
from tierscope.facts.files.rows import FROM_METADATA, ImportRow
from tierscope.sources.stores import Stores
from tierscope.writes.facts.import_edits import RowEditor, agrees
from tierscope.writes.preparer import Preparer
from tierscope.writes.writers import assemble
from tierscope_core.backend import Store
from tierscope_core.errors import InvalidInput, Refused
from tierscope_core.facts import Fact, FactQuery, VectorSpace
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.plans import Plan
from tierscope_core.requests import AddFact
from tierscope_core.util.plurals import counted
from tierscope_core.util.times import stored_time
from tierscope_core.util.to_json import to_plain

_SAMPLES = 5
_EXAMPLES = 100


@dataclass(eq=False, repr=False)
class Importer:
    _stores: Stores
    _conventions: Conventions
    _embedders: Embedders
    _preparer: Preparer
    _now: datetime

    def plan(self, path: str | os.PathLike[str], collection: str | None, replace: bool) -> Plan:
        """If `collection` is given, every row goes there, whatever collection the row names."""
        self._preparer.writers.require_writable()
        rows = read_rows(path, self._conventions.zone)
        added: dict[str, list[AddFact]] = {}
        warnings = [
            f"{row.place}: its edited {' and '.join(keys)} will be written into the store's own keys."
            for row in rows
            if (keys := [key for key in FROM_METADATA if key in row.edited])
        ][:_SAMPLES]
        readers = self._stores.fact_readers
        existing = {found.name for reader in readers.values() for found in reader.collections()}
        for name, its_rows in _by_collection(rows, collection).items():
            # A namespace vanishes with its last item, but the rows still name the store that had it.
            origin = next(iter(its_rows.values())).source
            is_gone = name not in existing and origin in readers
            location = self._preparer.places.store_of(name, origin if is_gone else None)
            store = self._stores.at(location)
            into = _Destination(store, name, its_rows, self._conventions, self._embedders, self._now)
            for row, owner in into.moved():
                if why := self._preparer.places.refusal(location, name, owner):
                    raise Refused(f"{row.place}: {why}")
            warnings += into.check_vectors() if replace or into.has_new_rows else []
            if requests := into.requests(replace):
                added.setdefault(location, []).extend(requests)
        count = sum(map(len, added.values()))
        skipped = f", skipping {len(rows) - count:,} already there" if count < len(rows) else ""
        summary = f"Import {counted(count, 'fact')}{skipped}"
        return assemble(summary, self._preparer.facts((), added), warnings=warnings if count else [])


def _by_collection(rows: list[ImportRow], collection: str | None) -> dict[str, dict[str, ImportRow]]:
    grouped: dict[str, dict[str, ImportRow]] = {}
    for row in rows:
        name = collection or row.collection
        if not name:
            raise InvalidInput(f'{row.place}: it names no "collection". Add one, or pass --collection.')
        unnamed = row.id in (None, "")
        # An id made from the content lets a second import find the same fact.
        content = _strict_json([row.text, row.owner, row.metadata or {}]) if unnamed else ""
        id = str(uuid.uuid5(uuid.NAMESPACE_OID, content) if unnamed else row.id)
        earlier = grouped.setdefault(name, {}).setdefault(id, row)
        if earlier is not row:
            repeated = "the same fact" if unnamed else f'the id "{id}"'
            number = earlier.place.rpartition(", ")[2]
            raise InvalidInput(f'{row.place}: {repeated} is already in {number}, for "{name}". Keep one.')
    return grouped


class _Destination:
    """One collection, with the rows that go into it, by id."""

    def __init__(
        self,
        store: Store,
        collection: str,
        rows: dict[str, ImportRow],
        conventions: Conventions,
        embedders: Embedders,
        now: datetime,
    ) -> None:
        assert store.facts is not None
        self._store, self._reader, self._embedders, self._now = store, store.facts, embedders, now
        self._collection = collection
        self._exists = any(found.name == collection for found in self._reader.collections())
        scanned = self._reader.scan(FactQuery(collection=collection)) if self._exists else ()
        self._present = {fact.id: fact for fact in scanned if fact.id in rows}
        self._editor = RowEditor(self._reader, collection, conventions, self._examples, now)
        self._rows = {id: self._editor.applied(self._as_edit(id, row)) for id, row in rows.items()}
        self._vectors = {id: vector for id, row in self._rows.items() if (vector := _vector(row))}

    @property
    def has_new_rows(self) -> bool:
        return len(self._present) < len(self._rows)

    def moved(self) -> list[tuple[ImportRow, str | None]]:
        """One row for each owner whose facts do not just go back to where they were exported from."""
        rows: dict[str | None, ImportRow] = {}
        for row in self._rows.values():
            if row.collection != self._collection or row.edited & {"collection", "owner", "metadata"}:
                owner = self._editor.read(row.metadata or {}).owner or row.owner
                rows.setdefault(None if owner is None else str(owner), row)
        return [(row, owner) for owner, row in rows.items()]

    def check_vectors(self) -> list[str]:
        """Drop vectors of another model, so that their texts are embedded again. Returns warnings."""
        space = self._reader.vector_space(self._collection) if self._exists and self._vectors else None
        origins: dict[tuple[str | None, str | None], list[str]] = {}
        for id, vector in self._vectors.items():
            row = self._rows[id]
            ids = origins.setdefault((row.source, row.collection), [])
            if ids and len(vector) != len(self._vectors[ids[0]]):
                raise InvalidInput(
                    f"{row.place}: its vector has {len(vector):,} dimensions, and earlier ones have "
                    f'{len(self._vectors[ids[0]]):,}. Remove its "vector" to have the text embedded again.'
                )
            ids.append(id)
        lengths = sorted({len(self._vectors[ids[0]]) for ids in origins.values()})
        if len(lengths) > 1 and not (space and space.dimension):
            raise InvalidInput(
                f'The rows for "{self._collection}" have vectors of {lengths[0]:,} and of {lengths[-1]:,} '
                "dimensions. Import one collection at a time."
            )
        if space is None:
            return []
        return [
            text for ids in origins.values() if (text := self._check_origin(ids, space, len(origins) == 1))
        ]

    def requests(self, replace: bool) -> list[AddFact]:
        same = {id for id, fact in self._present.items() if _is_unchanged(self._rows[id], fact)}
        differing = [id for id in self._rows if id in self._present and id not in same]
        if differing and not replace:
            more = f" (and {len(differing) - 1:,} more)" if len(differing) > 1 else ""
            raise Refused(
                f'{self._rows[differing[0]].place}: "{self._collection}" holds a different fact with '
                f'the id "{differing[0]}"{more}. Pass --replace to overwrite.'
            )
        if replace:
            held = self._stored_vectors([id for id in same if id in self._vectors])
            same -= {id for id, vector in held.items() if mismatch(self._vectors[id], vector, "l2")}
        return [self._request(id, row) for id, row in self._rows.items() if id not in same]

    def _as_edit(self, id: str, row: ImportRow) -> ImportRow:
        """A hand-written row with a stored fact's id edits only its own keys, unless it has new metadata."""
        fact = self._present.get(id)
        if row.stored is not None or fact is None or not (edited := _differences(row, fact)):
            return row
        if row.metadata and _strict_json(row.metadata) != _strict_json(fact.metadata):
            return row
        [stored] = self._reader.stored([fact])
        stored = {key: value for key, value in stored.items() if key != "vector" or "text" not in edited}
        kept = {
            key: getattr(fact, key)
            for key in ("source", "collection", "metadata", *FROM_METADATA)
            if key not in edited
        }
        return structs.replace(row, stored=stored, edited=edited, **kept)

    def _examples(self) -> list[dict[str, Any]]:
        found = self._reader.scan(FactQuery(collection=self._collection)) if self._exists else ()
        return [fact.metadata or {} for fact in islice(found, _EXAMPLES)]

    def _request(self, id: str, row: ImportRow) -> AddFact:
        request = AddFact(
            collection=self._collection,
            id=id,
            text=row.text if isinstance(row.text, str) else None,
            metadata=row.metadata,
            owner=None if row.owner is None else str(row.owner),
            created_at=row.created_at,
            replaces=self._present.get(id),
        )
        if row.stored is not None:
            vector = {"vector": self._vectors[id]} if id in self._vectors else {}
            rest = {key: value for key, value in row.stored.items() if key != "vector"}
            # Another kind of store needs the owner, the age and the expiry that are not in the metadata.
            expiry = stored_time(rest.get("expires_at")) or (
                row.expires_at if "expires_at" in row.edited else None
            )
            return structs.replace(request, stored=rest | vector, expires_at=expiry)
        self._editor.require_agreement(row)
        # An expiry before a fact's creation would count as garbled, and never take effect.
        made = (request.replaces and request.replaces.created_at) or self._now
        return structs.replace(
            request,
            metadata=({"pinned": True} if row.pinned else {}) | (row.metadata or {}),
            kind=row.kind,
            created_at=row.created_at or min(made, row.expires_at or made),
            expires_at=row.expires_at,
            stored={},
        )

    def _check_origin(self, ids: list[str], space: VectorSpace, only_origin: bool) -> str | None:
        """Check the vectors that were exported from one collection. Return a warning, if there is one."""
        first, dimension = self._rows[ids[0]], len(self._vectors[ids[0]])
        with_text = {text: id for id in ids if (text := self._rows[id].text)}
        if space.dimension not in (None, dimension):
            reason: str | None = f"{dimension:,} dimensions against {space.dimension:,} stored"
        elif pairs := self._shared_texts(with_text, space):
            reason = disagreement(pairs, space.distance)
        elif not space.samples and only_origin:
            return None
        elif pairs := self._embedded(with_text):
            reason = disagreement(pairs, space.distance)
        else:
            home = (first.source, first.collection) == (self._store.location, self._collection)
            unchecked = (
                f'The vectors from "{first.collection}" could not be checked against "{self._collection}". '
                "If another model made them, search will miss these facts. Pass --embedder to check."
            )
            return None if home else unchecked
        if reason is None:
            return None
        foreign = f'The vectors in the file are not from the model of "{self._collection}" ({reason}).'
        if textless := [id for id in ids if not self._rows[id].text]:
            place = self._rows[textless[0]].place
            raise Refused(f"{foreign} {place} has no text to embed again: remove that row.")
        try:
            self._embedders.embed(self._store, self._collection, [next(iter(with_text))])
        except Refused as refusal:
            raise Refused(f"{foreign} {refusal}") from refusal
        for id in ids:
            del self._vectors[id]
        return f"{foreign} Their texts are embedded again."

    def _shared_texts(self, with_text: dict[str, str], space: VectorSpace) -> list[tuple[Vector, Vector]]:
        """The file's and the store's vector, for texts that both hold."""
        ids = [id for text, id in with_text.items() if id in self._present and self._present[id].text == text]
        held = {with_text[text]: vector for text, vector in space.samples if text in with_text}
        held |= self._stored_vectors(ids[:: len(ids) // 20 + 1])
        return [(self._vectors[id], vector) for id, vector in held.items()]

    def _embedded(self, with_text: dict[str, str]) -> list[tuple[Vector, Vector]]:
        """The file's and the embedder's vector for a few texts; none if there is no embedder to ask."""
        texts = list(with_text)[:: len(with_text) // _SAMPLES + 1]
        try:
            made = self._embedders.embed(self._store, self._collection, texts)
        except Refused:
            if self._embedders.named_for(self._collection):
                raise
            return []
        return [(self._vectors[with_text[text]], vector) for text, vector in zip(texts, made, strict=True)]

    def _stored_vectors(self, ids: list[str]) -> dict[str, Vector]:
        stored = self._reader.stored([self._present[id] for id in ids]) if ids else []
        return {id: rest["vector"] for id, rest in zip(ids, stored, strict=True) if rest.get("vector")}


def _vector(row: ImportRow) -> Vector | None:
    vector = (row.stored or {}).get("vector")
    try:
        return None if vector is None else as_vector(vector)
    except ValueError as error:
        raise InvalidInput(
            f'{row.place}: its "vector" is {error}. Remove that key to have the text embedded again.'
        ) from error


def _is_unchanged(row: ImportRow, fact: Fact) -> bool:
    """An exported row must equal the fact. A hand-written one need only agree in the keys that it has."""
    stated, held = row.metadata or {}, fact.metadata or {}
    if row.stored is None:
        return not _differences(row, fact) and _strict_json(stated) == _strict_json(
            {key: held.get(key) for key in stated}
        )
    # A store may renew an expiry that it keeps outside the metadata, so only an edited one counts.
    moved = (
        "expires_at" in row.edited
        and "expires_at" in row.stored
        and not agrees(row.expires_at, fact.expires_at)
    )
    return row.text == fact.text and _strict_json(stated) == _strict_json(held) and not moved


def _differences(row: ImportRow, fact: Fact) -> frozenset[str]:
    """The keys in which a hand-written row differs from the fact.

    If the row has an id, an empty expiry means that the fact should have none.
    """
    stated = {key for key in FROM_METADATA if getattr(row, key) is not None}
    if row.id is not None and row.metadata in (None, fact.metadata):
        stated |= row.given & {"expires_at"}
    if row.kind and row.kind.casefold() == (fact.kind or "").casefold():
        stated.remove("kind")
    differing = {key for key in stated if not agrees(getattr(row, key), getattr(fact, key))}
    return frozenset(differing | ({"text"} if row.text != fact.text else set()))


def _strict_json(value: Any) -> str:
    """A form for comparing values as stores do: 1, 1.0 and true all differ."""
    return json.dumps(to_plain(value), sort_keys=True)
