"""Recognise the rows that `forget` is after."""

from collections.abc import Mapping
from typing import Any

from tierscope_backends.vector_store.rows import VectorRow
from tierscope_core.forgetting import Forgetting
from tierscope_core.metadata.conventions import Conventions, owner_in


class RowMatcher:
    def __init__(self, forgetting: Forgetting, conventions: Conventions) -> None:
        self.forgetting = forgetting
        self._conventions = conventions

    def is_in(self, row: VectorRow) -> bool:
        if self.forgetting.owner is None:
            return self.forgetting.found_in([row.id, row.document, row.metadata])
        return bool(self.owns(row.metadata or {}))

    def owns(self, metadata: Mapping[str, Any]) -> bool | None:
        """Whether a row with this metadata is the owner's. None if it is tied to nobody."""
        if (owner := self.owner_in(metadata)) is not None:
            return owner == self.forgetting.owner
        threads = (read(metadata[key]) for key, read in self._conventions.readers("thread", metadata))
        return self.forgetting.is_theirs(None, next(filter(None, threads), None)) or None

    def owner_in(self, metadata: Mapping[str, Any]) -> str | None:
        return owner_in(metadata, self._conventions.preferred("owner"))

    def is_named_by(self, id: str) -> bool:
        """Whether an id holds the text, or the owner's name."""
        if self.forgetting.owner is None:
            return self.forgetting.found_in(id)
        return Forgetting(text=self.forgetting.owner).named_by(id)
