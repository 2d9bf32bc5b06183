"""Copy the agent's messages and tools, in whatever shape it holds them."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import BaseMessage

from .events import FrozenMessage, to_json

_FIELDS = ("id", "name", "role", "tool_calls", "invalid_tool_calls", "tool_call_id", "status")
_EXTRAS = ("tool_calls", "lc_source")
# A hosted tool, such as an MCP server, is bound together with its credentials.
_TOOL_SECRETS = ("headers", "authorization", "authorization_token", "api_key")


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
