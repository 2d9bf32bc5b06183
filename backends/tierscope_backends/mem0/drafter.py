"""Edits to Mem0's memories, made as Mem0 makes them."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import structs

from tierscope_backends.mem0.history import HOW_TO_NAME, HistoryFile
from tierscope_backends.mem0.layout import (
    ENTITIES,
    EXPIRY_KEY,
    LEMMAS_KEY,
    LINKS,
    SCOPE_KEYS,
    is_memory,
    without_text,
)
from tierscope_backends.mem0.owners import ACTOR, event_id
from tierscope_backends.mem0.reader import Mem0Facts
from tierscope_backends.vector_store.drafter import VectorDrafter
from tierscope_backends.vector_store.edits import HistoryStep, VectorEdit, same_row
from tierscope_backends.vector_store.rows import StoredCollection, VectorRow, checked_text
from tierscope_core.errors import InvalidInput, Refused
from tierscope_core.kit.metadata_writer import spelled_like
from tierscope_core.metadata.conventions import owner_in
from tierscope_core.requests import AddFact, DeleteFact, EditFact, FactRequest

Forgotten = dict[str, tuple[StoredCollection, dict[str, Any]]]
"""The collection and the metadata, without the text, of each memory that a plan forgets. By its id."""

_EXPIRY_IF_UNPINNED = "expiration_date_if_unpinned"
_A_DATE = "2000-01-01"
_A_TIME = "2000-01-01T00:00:00.000000+00:00"
_AT_ONCE = timedelta(seconds=1)


class Mem0Drafter(VectorDrafter):
    _reader: Mem0Facts

    def __init__(self, reader: Mem0Facts, collection: StoredCollection, forgotten: Forgotten) -> None:
        """It adds to `forgotten`, which tells later whose the rows of the history are."""
        super().__init__(reader, collection)
        self._forgotten = forgotten

    def completed(self, edits: Sequence[VectorEdit], requests: Sequence[FactRequest]) -> list[VectorEdit]:
        if self._history and not (
            os.access(self._history, os.W_OK) and os.access(self._history.parent, os.W_OK)
        ):
            raise Refused(f"You may not write to Mem0's {self._history}. Run as its owner.")
        forgotten = {r.fact.id for r in requests if isinstance(r, DeleteFact) and r.forget}
        for edit in edits:
            if edit.id in forgotten:
                self._forgotten[edit.id] = self._collection, without_text(_metadata(edit.before))
        return [*(self._logged(edit, edit.id in forgotten) for edit in edits), *self._entity_edits(edits)]

    def warnings(self, edit: VectorEdit) -> Iterator[str]:
        if self._history is None:
            why = (
                f"{self._found.path} was only guessed to be Mem0's history"
                if self._found
                else "Mem0's history.db was not found"
            )
            yield f"{why}, so it will lack this change, and keep old wordings. {HOW_TO_NAME}."
        if edit.after and not any(map(_metadata(edit.after).get, SCOPE_KEYS)):
            yield "Mem0 searches by user_id, agent_id or run_id, and will not find a memory that has none."
        if _metadata(edit.after).get(_EXPIRY_IF_UNPINNED) not in (
            None,
            _metadata(edit.before).get(_EXPIRY_IF_UNPINNED),
        ):
            yield "Mem0 serves a pinned memory past its expiry, which applies again once it is unpinned."
        if self._sets_expiry(edit) and not self._is_mem0_2:
            yield (
                f"Mem0 0.1, which wrote this collection, ignores {EXPIRY_KEY}: its search returns an expired "
                "memory until it is deleted."
            )

    def visible(self) -> str:
        return f"Mem0's history in {self._history} is kept in step." if self._history else ""

    def _added(self, request: AddFact, replaced: VectorRow | None) -> VectorRow:
        restored = "document" in (request.stored or {})
        if restored and not is_memory(VectorRow("", (request.stored or {})["document"], request.metadata)):
            # It was exported from a plain collection, and Mem0 would not read it as it stood there.
            request, restored = structs.replace(request, stored=None), False
        if restored:
            row = super()._added(request, replaced)
            if request.expires_at:
                # The expiry was edited in an export, and Mem0 honours its own key alone.
                _metadata(row).setdefault(EXPIRY_KEY, spelled_like(request.expires_at, _A_DATE))
            return row
        created_at = request.created_at or datetime.now(UTC)
        row = super()._added(structs.replace(request, created_at=created_at), replaced)
        metadata = _metadata(row)
        if expires_at := self._reader.fact(row, request.collection).expires_at:
            metadata.setdefault(EXPIRY_KEY, spelled_like(expires_at, _A_DATE))
        if not isinstance(metadata.get("created_at"), str):
            made = self._reader.fact(row, request.collection).created_at
            metadata["created_at"] = spelled_like(made or created_at, _A_TIME)
        if self._is_mem0_2:
            metadata.setdefault("updated_at", metadata["created_at"])
            metadata.setdefault(LEMMAS_KEY, metadata["data"])
        self._honour_pin(row)
        return row

    def _edited(self, request: EditFact, before: VectorRow) -> VectorRow:
        if isinstance(moment := request.expires_at, datetime):
            # Mem0 reads only a date under this key. The placeholder makes the edit write it so.
            request = structs.replace(
                request,
                metadata={**request.metadata, EXPIRY_KEY: _A_DATE},
                expires_at=min(moment, request.at) if moment - request.at < _AT_ONCE else moment,
            )
        row = super()._edited(request, before)
        metadata = _metadata(row)
        if request.expires_at is None:
            metadata.pop(_EXPIRY_IF_UNPINNED, None)
        self._honour_pin(row)
        if "updated_at" in _metadata(before) and same_row(before, _with(row, before, "updated_at")):
            return row if "updated_at" in request.metadata else before
        if not same_row(before, row):
            metadata.setdefault("updated_at", spelled_like(request.at, metadata.get("created_at", _A_TIME)))
        return row

    def _honour_pin(self, row: VectorRow) -> None:
        """Mem0 knows no pins, so a pinned memory keeps its date under a key that Mem0 does not read."""
        metadata = _metadata(row)
        if self._reader.fact(row, self._collection.name).pinned:
            if EXPIRY_KEY in metadata:
                metadata[_EXPIRY_IF_UNPINNED] = metadata.pop(EXPIRY_KEY)
        elif _EXPIRY_IF_UNPINNED in metadata:
            metadata.setdefault(EXPIRY_KEY, metadata.pop(_EXPIRY_IF_UNPINNED))

    def _checked(self, before: VectorRow | None, after: VectorRow) -> VectorRow:
        metadata = _metadata(after)
        if is_memory(before) and not is_memory(after):
            raise InvalidInput("Mem0 needs the keys data and hash. To take a memory away, delete it.")
        if "data" in metadata and metadata["data"] != _metadata(before).get("data"):
            text = checked_text(metadata["data"], "The text")
            digest = hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()
            if metadata.get("hash") != digest and LEMMAS_KEY in metadata:
                metadata[LEMMAS_KEY] = text
            metadata["hash"] = digest
        return super()._checked(before, after)

    @property
    def _text_key(self) -> str:
        return "data"

    def _examples(self) -> list[dict[str, Any]]:
        return [{"created_at": _A_TIME, EXPIRY_KEY: _A_DATE, "user_id": "someone"}]

    @cached_property
    def _is_mem0_2(self) -> bool:
        return not self._newest or any(LEMMAS_KEY in _metadata(row) for row in self._newest)

    @cached_property
    def _found(self) -> HistoryFile | None:
        return next(iter(self._reader.histories_of(self._collection)), None)

    @property
    def _history(self) -> Path | None:
        """The file that is kept in step."""
        return self._found.path if self._found and not self._found.guessed else None

    def _logged(self, edit: VectorEdit, forgotten: bool) -> VectorEdit:
        if self._history is None:
            return edit
        memory = _metadata(edit.after or edit.before)
        now = datetime.now(UTC).isoformat()
        owner = owner_in(memory, self._conventions.preferred("owner"))
        row = {
            "id": event_id(edit.id, now, None if edit.after else owner),
            "memory_id": edit.id,
            "old_memory": _metadata(edit.before).get("data"),
            "new_memory": _metadata(edit.after).get("data"),
            "event": "DELETE" if not edit.after else "UPDATE" if edit.before else "ADD",
            # Mem0 sorts a history by these two. `created_at` is the memory's time, not the event's.
            "created_at": memory.get("created_at"),
            "updated_at": now,
            "is_deleted": int(not edit.after),
            "actor_id": ACTOR,
            "role": memory.get("role"),
        }
        return structs.replace(edit, history=HistoryStep(str(self._history), None if forgotten else row))

    def _entity_edits(self, edits: Sequence[VectorEdit]) -> Iterator[VectorEdit]:
        """Link each memory to the entities that it names. None is added: that needs a language model."""
        reworded = {
            e.id: e.after for e in edits if _metadata(e.before).get("data") != _metadata(e.after).get("data")
        }
        name = self._collection.name + ENTITIES
        entities = next((c for c in self._source.catalog() if c.name == name and not c.holds_facts), None)
        if entities is None or not reworded:
            return
        by_scope: dict[tuple[Any, ...], list[VectorRow]] = {}
        for memory in filter(None, reworded.values()):
            by_scope.setdefault(_scope(memory), []).append(memory)
        changed: list[tuple[VectorRow, list[str]]] = []
        for entity in self._source.rows(entities):
            if not isinstance(old := _metadata(entity).get(LINKS), list):
                continue
            new = [id for id in old if id not in reworded or _names(reworded[id], entity)]
            new += [m.id for m in by_scope.get(_scope(entity), ()) if m.id not in new and _names(m, entity)]
            if new != old:
                changed.append((entity, new))
        vectors = self._source.vectors(entities, [entity.id for entity, links in changed if not links])
        for entity, links in changed:
            after = structs.replace(entity, metadata={**_metadata(entity), LINKS: links}) if links else None
            yield VectorEdit(entities.id, entity.id, vectors.get(entity.id), before=entity, after=after)


def _metadata(row: VectorRow | None) -> dict[str, Any]:
    return row.metadata if row and row.metadata is not None else {}


def _with(row: VectorRow, other: VectorRow, key: str) -> VectorRow:
    return structs.replace(row, metadata={**_metadata(row), key: _metadata(other)[key]})


def _scope(row: VectorRow) -> tuple[Any, ...]:
    return tuple(str(_metadata(row).get(key)) for key in SCOPE_KEYS)


def _names(memory: VectorRow | None, entity: VectorRow) -> bool:
    name, text = (str(_metadata(row).get("data", "")) for row in (entity, memory))
    return bool(name and re.search(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", text, re.IGNORECASE))
