"""The events that go to the writing thread. They are copies, so the agent cannot change them later."""

import json
from typing import NamedTuple

_MAX_DEPTH = 20

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode


class FrozenMessage(NamedTuple):
    """A message's content is apart from its other fields, so that a text is stored once under any ids."""

    envelope: str
    content: str
    is_json: bool


class RequestEvent(NamedTuple):
    run: str
    thread: str
    at: float
    messages: list[FrozenMessage]
    tools: list[str]
    owner: str | None
    model: str | None
    snapshot: str | None = None
    node: str | None = None


class ReplyEvent(NamedTuple):
    run: str
    reply: FrozenMessage | None
    error: str | None = None


Event = RequestEvent | ReplyEvent


def to_json(value: object) -> str:
    try:
        return _encode(value)
    except Exception:  # `str` runs the agent's own code, which may raise anything
        return _encode(_json_safe(value, ()))


def _json_safe(value: object, above: tuple[int, ...]) -> object:
    """What JSON can hold of a value that has cycles, odd keys or objects with no text."""
    if value is None or isinstance(value, str | int | float):
        return value
    if id(value) not in above and len(above) < _MAX_DEPTH:
        inside = (*above, id(value))
        if isinstance(value, dict):
            return {str(_json_safe(key, inside)): _json_safe(item, inside) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [_json_safe(item, inside) for item in value]
    return f"<{type(value).__name__}>"
