"""A point, and the vectors that a collection takes. Both are in the form of Qdrant's REST API."""

import re
from typing import Annotated, Any

from msgspec import Meta, Struct, ValidationError, convert

from tierscope_backends.vector_store.rows import Distance, VectorRow
from tierscope_core.errors import InvalidInput

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NUMBER = re.compile(r"0|[1-9][0-9]{0,19}")
_DISTANCES: dict[str, Distance] = {"Cosine": "cosine", "Dot": "ip"}
_FLOAT32 = 3.4e38


class Point(Struct, frozen=True):
    id: int | str
    vector: list[Any] | dict[str, Any] | None = None
    payload: dict[str, Any] | None = None

    @property
    def row(self) -> VectorRow:
        return VectorRow(str(self.id), metadata=self.payload or None)

    @property
    def vectors(self) -> dict[str, Any]:
        """By name. A dense one is a list, and a sparse one a dict."""
        return {"": self.vector} if isinstance(self.vector, list) else self.vector or {}


class _Dense(Struct, frozen=True):
    size: int
    distance: str
    datatype: str | None = None
    multivector_config: Any = None


class _Sparse(Struct, frozen=True):
    indices: list[Annotated[int, Meta(ge=0, lt=2**32)]]
    values: list[Annotated[float, Meta(ge=-_FLOAT32, le=_FLOAT32)]]


class Layout(Struct, frozen=True):
    name: str = ""
    """The dense vector that stands for the text."""
    size: int | None = None
    distance: Distance = "l2"
    sparse: tuple[str, ...] = ()
    has_one_vector: bool = False
    """Whether that is the only dense vector, and of float32. Only then can tierscope make a point."""
    has_shard_keys: bool = False

    def sparse_vectors(self, given: object, id: str) -> dict[str, Any]:
        """Check those of an export. One that the collection has no place for is left out."""
        try:
            vectors = convert(given, dict[str, _Sparse])
        except ValidationError as error:
            raise InvalidInput(f"The sparse vectors of fact {id} cannot be read: {error}.") from None
        if any(not len(v.indices) == len(set(v.indices)) == len(v.values) for v in vectors.values()):
            raise InvalidInput(f"A sparse vector of fact {id} does not have one value for each index.")
        pairs = {name: sorted(zip(v.indices, v.values, strict=True)) for name, v in vectors.items()}
        return {
            name: {"indices": [index for index, _ in each], "values": [value for _, value in each]}
            for name, each in pairs.items()
            if name in self.sparse
        }


def read_layout(params: dict[str, Any]) -> Layout:
    """`params` is a collection's configuration. Raises `ValidationError`."""
    given = convert(params.get("vectors") or {}, dict[str, Any])
    dense = convert({"": given} if "distance" in given else given, dict[str, _Dense])
    name = min((name for name, each in dense.items() if not each.multivector_config), default=None)
    first = None if name is None else dense[name]
    return Layout(
        name=name or "",
        size=first.size if first else None,
        distance=_DISTANCES.get(first.distance if first else "", "l2"),
        sparse=tuple(convert(params.get("sparse_vectors") or {}, dict[str, Any])),
        has_one_vector=bool(first and len(dense) == 1 and first.datatype in (None, "float32")),
        has_shard_keys=params.get("sharding_method") == "custom",
    )


def point_id(id: str) -> int | str:
    return int(id) if _NUMBER.fullmatch(id) and int(id) < 2**64 else id


def is_valid_id(id: str) -> bool:
    """Whether Qdrant takes it, and gives it back in the same spelling."""
    return isinstance(point_id(id), int) or bool(_UUID.fullmatch(id))
