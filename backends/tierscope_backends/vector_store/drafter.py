"""Turn the requests on one collection into edits."""

import math
import struct
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from msgspec import UNSET, structs

from tierscope_backends.vector_store.edits import IndexImpact, VectorEdit, same_row
from tierscope_backends.vector_store.reader import VectorFacts
from tierscope_backends.vector_store.rows import StoredCollection, VectorRow, checked_text, same_vector
from tierscope_core.errors import InvalidInput
from tierscope_core.kit.fact_writer import require_as_seen
from tierscope_core.kit.metadata_writer import MetadataWriter, changed_keys
from tierscope_core.requests import AddFact, EditFact, FactRequest
from tierscope_core.util.times import stored_time
from tierscope_core.writers import Embed

_NEWEST_EXAMPLES = 100


class VectorDrafter:
    def __init__(self, reader: VectorFacts, collection: StoredCollection) -> None:
        self._reader = reader
        self._source = reader.source
        self._conventions = reader.conventions
        self._collection = collection
        self._metadata = MetadataWriter(reader.conventions, self._examples)
        self._given: dict[str, Any] = {}
        """The vectors that came with the requests, as from an export."""
        self._to_embed: dict[str, str] = {}

    def rows(self, requests: Sequence[FactRequest]) -> list[VectorEdit]:
        """Check the requests and work out their rows, as yet without vectors."""
        ids = [checked_text(r.id, "The id") if isinstance(r, AddFact) else r.fact.id for r in requests]
        if "" in ids:
            raise InvalidInput(f'Each fact in "{self._collection.name}" needs an id.')
        rows = self._source.named(self._collection, ids)
        edits = []
        for id, request in zip(ids, requests, strict=True):
            before, after = rows.get(id), None
            require_as_seen(request, self._reader.fact(before, self._collection.name) if before else None)
            if isinstance(request, AddFact):
                after = self._added(request, before)
            elif isinstance(request, EditFact) and before:
                after = self._edited(request, before)
            after = after and self._checked(before, after)
            edits.append(VectorEdit(self._collection.id, id, before=before, after=after))
        return edits

    def impact(self, edit: VectorEdit) -> IndexImpact:
        """What one of `rows` will ask of the index once it has its vector."""
        gets_vector = edit.id in self._to_embed or edit.id in self._given
        return max(edit.impact, IndexImpact.VECTOR) if gets_vector else edit.impact

    def with_vectors(self, edits: Sequence[VectorEdit], embed: Embed) -> list[VectorEdit]:
        """Complete the edits, and leave out those that change nothing."""
        values = dict(self._given)
        if self._to_embed:
            made = embed(self._collection.name, list(self._to_embed.values()))
            values.update(zip(self._to_embed, made, strict=True))
        new, dimension = {}, self._collection.dimension
        for id, vector in values.items():
            new[id] = self._source.as_stored(self._collection, _checked_vector(vector, dimension, id))
            dimension = len(vector)
        replaced = [edit.id for edit in edits if edit.before and (edit.id in new or not edit.after)]
        old = self._source.vectors(self._collection, replaced)
        completed = []
        for edit in edits:
            if not same_vector(old.get(edit.id), new.get(edit.id)):
                completed.append(
                    structs.replace(edit, vector_before=old.get(edit.id), vector_after=new.get(edit.id))
                )
            elif not same_row(edit.before, edit.after):
                completed.append(edit)
        return completed

    def completed(self, edits: Sequence[VectorEdit], requests: Sequence[FactRequest]) -> list[VectorEdit]:
        """Add what a library that owns the collection keeps in step with its rows."""
        return list(edits)

    def warnings(self, edit: VectorEdit) -> Iterator[str]:
        if self._sets_expiry(edit):
            yield (
                f"{self._source.product} enforces no TTL by itself: the agent still retrieves an expired "
                "fact, unless its code checks the expiry or a rule deletes the fact."
            )

    def visible(self) -> str:
        """Return what the plan should add about where the change shows."""
        return ""

    def _sets_expiry(self, edit: VectorEdit) -> bool:
        before, after = (
            self._reader.fact(row, self._collection.name).expires_at if row else None
            for row in (edit.before, edit.after)
        )
        return after not in (None, before)

    def _added(self, request: AddFact, replaced: VectorRow | None) -> VectorRow:
        stored = request.stored or {}
        inserted_at = stored_time(stored.get("inserted_at")) or (
            replaced and stored_time(replaced.inserted_at)
        )
        inserted_at = inserted_at or request.created_at or datetime.now(UTC)
        stamp = f"{inserted_at.astimezone(UTC):%Y-%m-%d %H:%M:%S}" if self._source.keeps_insert_time else ""
        row = VectorRow(request.id, inserted_at=stamp)
        # Only an export from a vector store has "document". The vector of any other kind is not used.
        if "document" in stored:
            row.document = stored["document"]
            row.metadata = {
                key: value for key, value in (request.metadata or {}).items() if value is not None
            }
            if self._text(row) == request.text and stored.get("vector") is not None:
                self._given[row.id] = stored["vector"]
                return row
        else:
            row.metadata = self._metadata.added(request)
            if self._text_key and request.text is not None:
                row.metadata[self._text_key] = request.text
            else:
                row.document = request.text
        if request.text is None:
            raise InvalidInput(
                f"Fact {request.id} has neither a text nor a vector. {self._source.product} needs one."
            )
        self._put_text(row, request.text)
        self._to_embed[row.id] = checked_text(request.text, "The text")
        return row

    def _edited(self, request: EditFact, before: VectorRow) -> VectorRow:
        row = structs.replace(before, metadata=self._metadata.edited(request))
        if request.text is not UNSET:
            self._put_text(row, request.text)
        # Setting a key changes the text too, where the text is kept in the metadata.
        if (text := self._text(row)) is not None and text != request.fact.text:
            self._to_embed[row.id] = checked_text(text, "The text")
        return row

    def _put_text(self, row: VectorRow, text: str) -> None:
        """Write the text to the document, to a metadata key, or to both: wherever the row has it."""
        metadata, old = row.metadata or {}, self._text(row)
        key = self._conventions.key_in("text", metadata)
        if key and isinstance(metadata[key], str) and (row.document is None or metadata[key] == old):
            metadata[key] = text
        if row.document == old:
            row.document = text

    def _checked(self, before: VectorRow | None, after: VectorRow) -> VectorRow:
        metadata = after.metadata or {}
        for key in changed_keys(before.metadata if before else {}, metadata):
            if key in metadata:
                metadata[key] = self._source.checked_value(key, metadata[key])
        document = None if after.document is None else checked_text(after.document, "The text")
        return structs.replace(after, document=document, metadata=metadata or None)

    def _text(self, row: VectorRow) -> str | None:
        return self._reader.fact(row, self._collection.name).text

    @property
    def _text_key(self) -> str | None:
        """Where the collection keeps its texts, if not as documents."""
        if not self._newest or any(row.document is not None for row in self._newest):
            return None
        return self._conventions.key_in("text", self._newest[0].metadata or {})

    @cached_property
    def _newest(self) -> list[VectorRow]:
        return self._source.newest(self._collection, _NEWEST_EXAMPLES)

    def _examples(self) -> list[dict[str, Any]]:
        """The newest rows, and a few for each key that they lack: perhaps only one in thousands expires."""
        examples = [row.metadata or {} for row in self._newest]
        known = {key for example in examples for key in example}
        others = self._source.with_other_keys(self._collection, self._conventions, known)
        return [*examples, *(row.metadata or {} for row in others)]


def _checked_vector(values: Any, dimension: int | None, id: str) -> bytes:
    try:
        vector = struct.pack(f"<{len(values)}f", *values)
    except (TypeError, struct.error, OverflowError):
        vector = b""
    if not vector or not all(map(math.isfinite, values)):
        raise InvalidInput(f"The vector of fact {id} is not a list of finite numbers.")
    if dimension not in (None, len(values)):
        raise InvalidInput(
            f"The vector of fact {id} has {len(values)} dimensions, and the collection has {dimension}. "
            "Use a collection that was made with the same embedder."
        )
    return vector
