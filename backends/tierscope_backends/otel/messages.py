"""Convert messages that are made of parts: GenAI's, and the providers' own that instrumentations pass on."""

import json
from collections.abc import Iterable
from typing import Any

from msgspec import structs

from tierscope_core.kit.chat_formats import read_message
from tierscope_core.messages import Message
from tierscope_core.safety.nesting import MAX_DEPTH, TOO_DEEP, too_deep

_REDACTED = ("__REDACTED__", "[REDACTED]")
_TEXTS = ("text", "input_text", "output_text")
_CALLS = ("tool_call", "tool_use", "function_call")
_RESULTS = ("tool_call_response", "tool_result")
_MEDIA = (
    "image",
    "image_url",
    "input_image",
    "audio",
    "input_audio",
    "video",
    "file",
    "input_file",
    "document",
)
_KINDS = (*_TEXTS, *_CALLS, *_RESULTS, *_MEDIA, "thinking", "reasoning")
_BEDROCK_KINDS = frozenset(
    "text json toolUse toolResult reasoningContent image document video cachePoint guardContent".split()
)


class NotCaptured(Exception):
    """The span does not say what the messages held."""


def parsed(value: Any) -> Any:
    """An attribute that is either structured, or the same as a JSON string."""
    if not isinstance(value, str):
        data, may_be_deep = value, True
    elif value in _REDACTED:
        raise NotCaptured
    else:
        data, may_be_deep = json.loads(value), value.count("{") + value.count("[") > MAX_DEPTH
    if may_be_deep and too_deep(data):
        raise ValueError(TOO_DEEP)
    return data


def unpacked(content: Any) -> Any:
    """A list of parts, if that is what a string spells. Any other text stays as it is."""
    if isinstance(content, str) and content.startswith("[{"):
        try:
            parts = parsed(content)
        except (ValueError, RecursionError):
            return content
        if all(map(_is_part, parts)):
            return parts
    return content


def converted(shapes: Iterable[dict[str, Any]]) -> list[Message]:
    """The Responses API lists one reply's reasoning, text and calls apart. They become one message."""
    messages: list[Message] = []
    tools: dict[str | None, str] = {}
    for message in filter(None, map(read_message, shapes)):
        tools.update((call.id, call.name) for call in message.tool_calls if call.id)
        if message.role == "tool" and not message.name:
            message = structs.replace(message, name=tools.get(message.tool_call_id))
        last = messages[-1] if messages else message
        is_one_reply = last is not message and last.role == message.role == "assistant"
        if is_one_reply and (last.tool_calls or message.tool_calls or not last.text):
            messages[-1] = structs.replace(
                last,
                text="\n".join(filter(None, (last.text, message.text))),
                reasoning="\n".join(filter(None, (last.reasoning, message.reasoning))),
                tool_calls=last.tool_calls + message.tool_calls,
                attachments=last.attachments + message.attachments,
            )
        else:
            messages.append(message)
    return messages


def shaped(items: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Messages as `read_message` takes them. Each tool result is one, whichever role carried it."""
    shapes = []
    for item in items:
        content = item.get("parts", item.get("content"))
        parts = content if isinstance(content, list) else [] if content is None else [content]
        blocks = [*filter(None, map(_block, parts))]
        said = [block for block in blocks if block["type"] != "tool_result"]
        shapes += [block | {"role": "tool"} for block in blocks if block["type"] == "tool_result"]
        if said or not blocks:
            kept = {key: item[key] for key in ("name", "tool_calls", "tool_call_id") if key in item}
            shapes.append(kept | {"role": str(item.get("role") or "user"), "content": said})
    return shapes


def _block(part: Any) -> dict[str, Any] | None:
    """A part in the shape that `read_message` takes. None for one that the model does not read."""
    if not isinstance(part, dict):
        part = {"type": "text", "text": part}
    elif "type" not in part:
        part = _from_bedrock(part)
    kind = str(part["type"])
    if kind in _TEXTS:
        text = part.get("content", part.get("text"))
        if text is None or text in _REDACTED:
            raise NotCaptured
        return {"type": "text", "text": _text(text)}
    if kind in ("reasoning", "thinking"):
        return {"type": "reasoning", "text": part.get("content") or part.get("text") or part.get("thinking")}
    if kind in _RESULTS:
        result = next((part[key] for key in ("response", "result", "content") if key in part), None)
        parts = result if isinstance(result, list) and all(map(_is_part, result)) else []
        return {
            "type": "tool_result",
            "tool_call_id": part.get("id") or part.get("tool_use_id"),
            "name": part.get("name"),
            "status": "error" if part.get("is_error") else part.get("status"),
            "content": [*filter(None, map(_block, parts))] if parts else _text(result),
        }
    if kind in ("blob", "uri", "file", "binary"):
        medium = part.get("modality") or part.get("mime_type") or part.get("media_type") or "file"
        return {"type": str(medium).partition("/")[0].replace("application", "file").replace("text", "file")}
    if kind.startswith("server_tool_call"):
        return {"type": "text", "text": _text(part)}
    return None if kind == "cachePoint" else part | {"type": kind.removesuffix("-url")}


def _from_bedrock(part: dict[str, Any]) -> dict[str, Any]:
    """Bedrock's blocks, which Strands traces, are named by their only key."""
    match part:
        case {"text": text}:
            return {"type": "text", "text": text}
        case {"toolUse": dict(call)}:
            return call | {"type": "tool_call", "id": call.get("toolUseId")}
        case {"toolResult": dict(result)}:
            return result | {"type": "tool_result", "id": result.get("toolUseId")}
        case {"reasoningContent": {"reasoningText": {"text": text}}}:
            return {"type": "reasoning", "text": text}
        case {"json": data}:
            return {"type": "text", "text": _text(data)}
    return {"type": next(iter(part))} if _is_part(part) else {"type": "text", "text": _text(part)}


def _is_part(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if value.get("type") in _TEXTS:
        return "text" in value or "content" in value
    return value["type"] in _KINDS if "type" in value else len(value) == 1 and value.keys() <= _BEDROCK_KINDS


def _text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
