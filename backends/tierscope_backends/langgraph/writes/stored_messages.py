"""Change or make one message, in the shape in which the agent stores its messages."""

import json
import uuid
from typing import Any

from msgspec import msgpack, structs
from msgspec.msgpack import Ext

from tierscope_backends.langgraph.values import EXT_PYDANTIC_2
from tierscope_backends.langgraph.writes.documents import instance
from tierscope_core.kit.chat_formats import read_message
from tierscope_core.kit.positions import reshaped
from tierscope_core.messages import Message
from tierscope_core.requests import Rewrite

_CLASSES = {
    "user": ("human", "HumanMessage"),
    "assistant": ("ai", "AIMessage"),
    "system": ("system", "SystemMessage"),
    "tool": ("tool", "ToolMessage"),
}
_FIELDS = {"content", "additional_kwargs", "response_metadata", "usage_metadata", "artifact"}
_REBUILT = {"role", "type", "id", "name", "tool_calls", "invalid_tool_calls", "tool_call_id", "status"}


def rewritten(nodes: list[Any], request: Rewrite, *, packed: bool) -> list[Any]:
    return reshaped(request, nodes, with_text, lambda message: new_message(message, nodes, packed=packed))


def fields_of(node: Any) -> dict[str, Any]:
    content = found.content if (found := instance(node)) else node
    return content if isinstance(content, dict) else {}


def id_of(node: Any) -> str | None:
    """The id of a message, or of a removal."""
    fields = fields_of(node)
    is_message = "content" in fields or "tool_calls" in fields or fields.get("type") == "remove"
    return str(fields["id"]) if is_message and fields.get("id") else None


def with_text(node: Any, text: str) -> Any:
    """Images, reasoning and tool calls stay."""
    if found := instance(node):
        return found.holding(with_text(found.content, text))
    if isinstance(node, dict):
        return {**node, "content": _content_with(node.get("content"), text)}
    return [node[0], _content_with(node[1], text)] if isinstance(node, list) else text


def new_message(message: Message, beside: list[Any], *, packed: bool) -> Any:
    """A LangChain object, unless the agent keeps plain dicts."""
    if not beside or any(map(instance, beside)):
        return as_object(with_id(message), None, packed=packed)
    fields = {"role": message.role, "content": message.text}
    if message.summary and message.role == "user":
        # Nothing else would tell it from a turn of the user's.
        fields["name"] = "summary"
    return {**fields, "tool_call_id": message.tool_call_id} if message.tool_call_id else fields


def with_id(message: Message) -> Message:
    return structs.replace(message, id=message.id or str(uuid.uuid4()))


def as_object(message: Message, shorthand: Any, *, packed: bool) -> Any:
    """LangGraph turns shorthand into objects as it replays writes, but takes a stored list as it is."""
    kind, name = _CLASSES[message.role]
    given = shorthand if isinstance(shorthand, dict) else {}
    fields: dict[str, Any] = {
        "content": shorthand[1] if isinstance(shorthand, list) else message.text,
        **{key: value for key, value in given.items() if key in _FIELDS and value is not None},
        "type": kind,
        "id": message.id,
        "name": message.name,
    }
    extra = {key: value for key, value in given.items() if key not in _FIELDS | _REBUILT}
    if message.summary and shorthand is None:
        extra["lc_source"] = "summarization"
    fields["additional_kwargs"] = {**fields.get("additional_kwargs", {}), **extra}
    if message.tool_calls:
        fields["tool_calls"] = [
            {"name": call.name, "args": call.args, "id": call.id, "type": "tool_call"}
            for call in message.tool_calls
        ]
    if message.role == "tool":
        fields.update(tool_call_id=message.tool_call_id, status="error" if message.failed else "success")
    if packed:
        parts = [f"langchain_core.messages.{kind}", name, fields, "model_validate_json"]
        return Ext(EXT_PYDANTIC_2, msgpack.encode(parts))
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", name], "kwargs": fields}


def _content_with(content: Any, text: str) -> Any:
    if not isinstance(content, list):
        return text
    spoken = [at for at, block in enumerate(content) if _shows_as_text(block)]
    block = {"type": "text", "text": text}
    if not spoken:
        return [*content, block]
    first = content[spoken[0]]
    if isinstance(first, dict) and "text" in first:
        block = {**first, "text": text}
    elif isinstance(first, dict) and first.get("type") == "tool_result":
        block = {**first, "content": text}
    # Another call's result must stay, or that call would dangle.
    gone = {at for at in spoken[1:] if not (isinstance(content[at], dict) and "tool_use_id" in content[at])}
    return [block if at == spoken[0] else old for at, old in enumerate(content) if at not in gone]


def _shows_as_text(block: Any) -> bool:
    message = read_message({"role": "user", "content": [json.loads(json.dumps(block, default=str))]})
    return bool(message and message.text) or (isinstance(block, dict) and block.get("type") == "text")
