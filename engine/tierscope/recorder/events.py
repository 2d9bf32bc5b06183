"""The events that go to the writing thread. They are copies, so the agent cannot change them later."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage

_FIELDS = ("id", "name", "role", "tool_calls", "invalid_tool_calls", "tool_call_id", "status")
_EXTRAS = ("tool_calls", "lc_source")
# A hosted tool, such as an MCP server, is bound together with its credentials.
_TOOL_SECRETS = ("headers", "authorization", "authorization_token", "api_key")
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


def freeze(message: Any, role: str = "user", **more: object) -> FrozenMessage:
    """Take a LangChain message, a provider's dict or object, a `(role, content)` pair, or a text."""
    if isinstance(message, BaseMessage):
        fields = vars(message)
        envelope = {"type": message.type} | {key: fields[key] for key in _FIELDS if fields.get(key)}
        if extras := message.additional_kwargs:
            envelope["additional_kwargs"] = {key: extras[key] for key in _EXTRAS if key in extras}
        content: object = message.content
    else:
        envelope = _fields(message, role)
        content = envelope.pop("content", None)
    if more:
        envelope |= {key: value for key, value in more.items() if value}
    if isinstance(content, str):
        return FrozenMessage(to_json(envelope), content, False)
    if isinstance(content, list | tuple):
        content = [plain(block) for block in content]
    return FrozenMessage(to_json(envelope), to_json(content), True)


def freeze_tools(tools: Any) -> list[str]:
    schemas = map(plain, tools if isinstance(tools, list | tuple) else [tools] if tools else [])
    return [
        to_json({k: v for k, v in tool.items() if k not in _TOOL_SECRETS} if isinstance(tool, dict) else tool)
        for tool in schemas
    ]


def plain(value: Any) -> Any:
    """A mapping, or a pydantic model from a provider's SDK, as a dict."""
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "model_dump") and not isinstance(value, type):
        return value.model_dump(exclude_none=True)
    return value


def _fields(message: Any, role: str) -> dict[str, Any]:
    message = plain(message)
    if isinstance(message, dict):
        return message
    if isinstance(message, list | tuple) and len(message) == 2 and isinstance(message[0], str):
        return {"role": message[0], "content": message[1]}
    if hasattr(message, "role") and hasattr(message, "content"):
        return {"role": getattr(message.role, "value", message.role), "content": message.content}
    return {"role": role, "content": message}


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
