"""What a vector database must supply: collections of rows, each with a vector."""

import math
from abc import ABC, abstractmethod
from array import array
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any, Literal

from msgspec import Struct

from tierscope_core.errors import InvalidInput
from tierscope_core.metadata.conventions import Conventions

Distance = Literal["l2", "cosine", "ip"]

_ROWS_SEARCHED_FOR_KEYS = 5000


class StoredCollection(Struct, frozen=True):
    name: str
    """Unique in the store."""
    id: str
    """A collection that is dropped and made again under the same name should get another id."""
    dimension: int | None
    holds_facts: bool = True
    """False for a library's own bookkeeping, such as Mem0's entities."""
    segment: str = ""
    """Where the database files the rows, if it does not file them under `id`."""


class VectorRow(Struct):
    """The journal keeps these, so the names of the fields must stay."""

    id: str
    document: str | None = None
    metadata: dict[str, Any] | None = None
    inserted_at: str = ""
    rowid: int = 0
    segment: str = ""
    """The last three stay empty where the database does not tell them."""


class RowSource(ABC):
    product: str
    """The database's name, for messages."""
    keeps_insert_time = False

    @abstractmethod
    def catalog(self) -> list[StoredCollection]:
        """Return every collection, sorted by name."""

    @abstractmethod
    def count(self, collection: StoredCollection) -> int: ...

    @abstractmethod
    def named(self, collection: StoredCollection, ids: Sequence[str]) -> dict[str, VectorRow]: ...

    @abstractmethod
    def rows(self, collection: StoredCollection) -> Iterator[VectorRow]: ...

    @abstractmethod
    def newest(self, collection: StoredCollection, limit: int) -> list[VectorRow]:
        """Return the last rows to be inserted, the newest first."""

    @abstractmethod
    def vectors(self, collection: StoredCollection, ids: Collection[str]) -> dict[str, bytes]:
        """Return float32 vectors, leaving out the ids that have none."""

    @abstractmethod
    def embedding(self, collection: StoredCollection) -> tuple[Distance, dict[str, Any] | None]:
        """Return the collection's distance, and the embedder that it names."""

    def oldest(self, collection: StoredCollection, limit: int) -> list[VectorRow]:
        return list(islice(self.rows(collection), limit))

    def with_other_keys(
        self, collection: StoredCollection, conventions: Conventions, known: set[str]
    ) -> Iterator[VectorRow]:
        """Yield rows that have a metadata key which is not `known`, as examples of how it is written."""
        seen = set(known)
        for row in islice(self.rows(collection), _ROWS_SEARCHED_FOR_KEYS):
            if not seen.issuperset(row.metadata or ()):
                seen.update(row.metadata or ())
                yield row

    def checked_value(self, key: str, value: Any) -> Any:
        """Return a metadata value as the database will give it back, or raise `InvalidInput`."""
        return value

    def as_stored(self, collection: StoredCollection, vector: bytes) -> bytes:
        """Return a vector as the database will give it back."""
        return vector


def unpacked(vector: bytes) -> list[float]:
    return array("f", vector).tolist()


def same_vector(one: bytes | None, other: bytes | None) -> bool:
    """Allows for rounding: a cosine index keeps a vector as a direction and a length."""
    if one == other or one is None or other is None or len(one) != len(other):
        return one == other
    values = unpacked(one)
    return math.dist(values, unpacked(other)) <= 1e-5 * math.hypot(*values)


def checked_text(text: Any, what: str) -> str:
    if not isinstance(text, str):
        raise InvalidInput(f"{what} is not a text.")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InvalidInput(f"{what} is not valid Unicode. Give it as UTF-8.") from None
    return str(text)
