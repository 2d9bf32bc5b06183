"""What a folder and a server share: the values that Chroma can hold, and how it records an embedding."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from tierscope_backends.chroma.rows import URI_KEY
from tierscope_backends.vector_store.rows import Distance, checked_text
from tierscope_core.errors import InvalidInput


def checked_value(key: str, value: Any, *, holds_lists: Callable[[], bool]) -> Any:
    """Return the value as Chroma will give it back.

    The tables would take more, and the agent would then fail to read its queue.
    """
    checked_text(key, "A metadata key")
    if not key or (key.startswith(("#", "$", "chroma:")) and key != URI_KEY):
        raise InvalidInput(f'Chroma does not allow the metadata key "{key}". Choose another.')
    if not isinstance(value, list | tuple):
        return _scalar(key, value)
    if not holds_lists():
        raise InvalidInput(
            f'"{key}" is a list, which this store is too old to hold (Chroma 1.5). Give a text.'
        )
    items = [_scalar(key, item) for item in value]
    if len({type(item) for item in items}) != 1:
        raise InvalidInput(f'"{key}" is an empty or mixed list. Chroma needs one or more values of one type.')
    return items


def _scalar(key: str, value: Any) -> Any:
    if isinstance(value, str):
        return checked_text(value, f'The value of "{key}"')
    if isinstance(value, bool):
        return value
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        return int(value)
    if isinstance(value, float) and math.isfinite(value):
        return float(value) + 0.0  # SQLite has no negative zero
    raise InvalidInput(
        f'Chroma cannot hold the value of "{key}". It takes texts, finite numbers of up to 64 bits, true and '
        "false, and lists of one of those. Give it as a text."
    )


def recorded_embedding(spaces: Iterable[Any], embedder: object) -> tuple[Distance, dict[str, Any] | None]:
    """Return the first of `spaces` that is a distance, and the embedder if Chroma knows it by name."""
    distance: Distance = next((space for space in spaces if space in ("l2", "cosine", "ip")), "l2")
    if not isinstance(embedder, dict) or embedder.get("type") != "known":
        return distance, None
    return distance, {"name": embedder.get("name"), "config": embedder.get("config") or {}}


def nested(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
