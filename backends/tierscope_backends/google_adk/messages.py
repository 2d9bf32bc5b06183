"""The messages of one event."""

import json
from collections.abc import Iterator
from typing import Any

from msgspec import structs

from tierscope_backends.google_adk.event_rows import Event, field
from tierscope_core.messages import Message, ToolCall, Usage

_OWN_CALLS = ("adk_request_credential", "adk_request_confirmation", "adk_framework")
"""ADK talks to its client through these, and does not send them to the model."""


def messages_of(id: str, event: Event) -> Iterator[Message]:
    """What was said has the event's id. A tool's result has that and the number of its part."""
    content, author = content_of(event), _text(event.get("author"))
    for number, part in enumerate(parts_of(content)):
        if (result := field(part, "function_response")) and result.get("name") not in _OWN_CALLS:
            response = result.get("response")
            yield Message(
                id=f"{id}:{number}",
                role="tool",
                text=_result_text(response),
                name=_text(result.get("name")),
                tool_call_id=_call_id(result),
                failed=bool(field(response).get("error")),
            )
    said = message_of(id, content)
    if not (said.text or said.tool_calls or said.attachments or said.reasoning):
        return
    if author == "user" and content.get("role") != "model":
        yield structs.replace(said, role="user")
    else:
        name, model = author if author != "user" else None, _text(event.get("model_version"))
        yield structs.replace(said, name=name, model=model, usage=_usage(field(event, "usage_metadata")))


def message_of(id: str, content: dict[str, Any]) -> Message:
    """A `Content` without its tool results, as the model's."""
    parts = parts_of(content)
    calls = (call for part in parts if (call := field(part, "function_call")))
    files = (file for part in parts if (file := field(part, "inline_data") or field(part, "file_data")))
    return Message(
        id=id,
        role="assistant",
        text="\n".join(filter(None, (_shown(part) for part in parts if not part.get("thought")))),
        reasoning="\n".join(filter(None, (_shown(part) for part in parts if part.get("thought")))),
        tool_calls=tuple(
            ToolCall(_call_id(call), str(call.get("name")), call.get("args") or {})
            for call in calls
            if call.get("name") not in _OWN_CALLS
        ),
        attachments=tuple(map(_kind, files)),
    )


def content_of(event: Event) -> dict[str, Any]:
    """A live session stores speech as transcriptions."""
    heard = (field(event, f"{side}_transcription") for side in ("input", "output"))
    return field(event, "content") or {"parts": [{"text": each["text"]} for each in heard if "text" in each]}


def parts_of(content: dict[str, Any]) -> list[dict[str, Any]]:
    parts = content.get("parts")
    return [*map(field, parts)] if isinstance(parts, list) else []


def with_text(content: dict[str, Any], text: str) -> dict[str, Any]:
    """The text takes the place of the first spoken part, and the other spoken ones go."""
    parts = parts_of(content)
    spoken = [at for at, part in enumerate(parts) if _shown(part) and not part.get("thought")]
    if not spoken:
        return content | {"parts": [*parts, {"text": text}]}
    first = parts[spoken[0]]
    parts[spoken[0]] = (first if first.get("text") else {}) | {"text": text}
    return content | {"parts": [part for at, part in enumerate(parts) if at not in spoken[1:]]}


def _shown(part: dict[str, Any]) -> str | None:
    code, output = field(part, "executable_code"), field(part, "code_execution_result")
    return _text(part.get("text") or code.get("code") or output.get("output"))


def _result_text(response: Any) -> str:
    """ADK wraps whatever is no mapping under `result`."""
    if isinstance(response, dict) and response.keys() == {"result"} and isinstance(response["result"], str):
        return response["result"]
    return json.dumps(response, ensure_ascii=False)


def _call_id(call: dict[str, Any]) -> str | None:
    return _text(call.get("id") or call.get("name"))


def _kind(file: dict[str, Any]) -> str:
    kind = str(file.get("mime_type")).partition("/")[0]
    return kind if kind in ("image", "audio", "video") else "file"


def _usage(reported: dict[str, Any]) -> Usage | None:
    counts = (reported.get(f"{name}_token_count") for name in ("prompt", "candidates", "cached_content"))
    return Usage(*(count if isinstance(count, int) else None for count in counts)) if reported else None


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None
