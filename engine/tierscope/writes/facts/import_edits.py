"""When someone edits the owner, kind, times or pin in an export, carry that into the metadata."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from msgspec import UNSET, structs

from tierscope.facts.files.rows import ImportRow
from tierscope_core.backend import FactReader
from tierscope_core.errors import InvalidInput
from tierscope_core.facts import Fact
from tierscope_core.kit.metadata_writer import MetadataWriter
from tierscope_core.metadata.conventions import Conventions, Role
from tierscope_core.requests import AddFact, EditFact

_ROLES: dict[str, Role] = {"owner": "owner", "kind": "kind", "created_at": "created"}


class RowEditor:
    """For the rows of one collection. `examples` gives the metadata of some of its facts."""

    def __init__(
        self,
        reader: FactReader,
        collection: str,
        conventions: Conventions,
        examples: Callable[[], Sequence[dict[str, Any]]],
        now: datetime,
    ) -> None:
        self._reader, self._collection, self._conventions, self._now = reader, collection, conventions, now
        self._writer = MetadataWriter(conventions, examples)

    def applied(self, row: ImportRow) -> ImportRow:
        """The exported row, with its edits written into its `metadata` and `stored`."""
        if row.stored is None or not row.edited:
            return row
        metadata, stored = dict(row.metadata or {}), dict(row.stored)
        for key in _ROLES.keys() & row.edited:
            self._set(row, key, metadata)
        if row.edited & {"expires_at", "pinned"}:
            metadata = self._with_expiry_and_pin(row, metadata, stored)
        edited, text = row.edited | ({"metadata"} if metadata != (row.metadata or {}) else set()), row.text
        # If the store keeps the text only in the metadata, an edit there changes the text.
        if "text" not in edited and stored.get("document", "") is None and self.read(metadata).text != text:
            text = self.read(metadata).text
            stored.pop("vector", None)
        stored["edited"] = sorted(edited)
        return structs.replace(row, text=text, metadata=metadata, stored=stored)

    def require_agreement(self, row: ImportRow) -> None:
        """Refuse a hand-written row whose owner or expiry contradicts its own metadata."""
        fact = self.read(row.metadata or {})
        for key in ("owner", "expires_at"):
            stated, held = getattr(row, key), getattr(fact, key)
            if stated is not None and held is not None and not agrees(stated, held):
                raise InvalidInput(
                    f'{row.place}: {key} is "{stated}", but its metadata says "{held}". Make them agree.'
                )

    def read(self, metadata: dict[str, Any]) -> Fact:
        return self._conventions.fact(
            id="", collection=self._collection, source="", text=None, metadata=metadata
        )

    def _set(self, row: ImportRow, key: str, metadata: dict[str, Any]) -> None:
        value, own = getattr(row, key), self._conventions.key_in(_ROLES[key], metadata)
        # Tags hold topics too, so a kind is neither written there nor taken out.
        own = None if own and own.casefold() == "tags" else own
        named = self._reader.owner_of(self._collection) if key == "owner" else None
        if value is None:
            metadata.pop(own or "", None)
            if left := getattr(self.read(metadata), key) or named:
                raise InvalidInput(
                    f"{row.place}: {key} cannot be emptied, since its metadata or its collection gives "
                    f'"{left}". Change it there.'
                )
        elif own or str(value) != named:
            writer = MetadataWriter(self._conventions, lambda: [metadata]) if own else self._writer
            stated: dict[str, Any] = {key: value if isinstance(value, datetime) else str(value)}
            metadata.update(writer.added(AddFact(collection=self._collection, id="", text=None, **stated)))

    def _with_expiry_and_pin(
        self, row: ImportRow, metadata: dict[str, Any], stored: dict[str, Any]
    ) -> dict[str, Any]:
        fact = self.read(metadata)
        expiry = row.expires_at if "expires_at" in row.edited else UNSET
        # A store that enforces expiry itself ignores pins, so pinning must remove the expiry.
        if (
            row.pinned
            and "pinned" in row.edited
            and ("expires_at" in stored or self._reader.hides_when_expired(fact))
        ):
            expiry = None
        if "expires_at" in stored and expiry is not UNSET:
            stored |= {"expires_at": expiry and expiry.isoformat(), "ttl_minutes": None}
            expiry = expiry if fact.expires_at or fact.expiry_unreadable else UNSET
        # The time of the last update stays, so that a second import of the file finds nothing new.
        updated = {key: metadata[key] for key, _ in self._conventions.readers("updated", metadata)}
        pinned = bool(row.pinned) if "pinned" in row.edited else UNSET
        request = EditFact(fact=fact, at=self._now, metadata=updated, expires_at=expiry, pinned=pinned)
        return {key: None for key in metadata if metadata[key] is None} | self._writer.edited(request)


def agrees(stated: object, held: object) -> bool:
    """Times agree to the minute, because a spreadsheet or a store may drop the seconds."""
    if isinstance(stated, datetime) and isinstance(held, datetime):
        return abs((stated - held).total_seconds()) < 60
    return str(stated) == str(held)
