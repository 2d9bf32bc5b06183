"""Pydantic AI's requests and responses as entries of a log."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from msgspec import structs

from tierscope_backends.pydantic_ai.file import Conversation, Stored, decoded
from tierscope_core.kit.chat_formats import read_message
from tierscope_core.kit.linear_threads import LogEntry
from tierscope_core.kit.loose_json import as_text, mapping, mappings
from tierscope_core.messages import Message
from tierscope_core.util.times import stored_time

_FAILURES = ("failed", "denied", "interrupted", "retried")
_Plain = dict[str, Any]


def log_entries(conversation: Conversation, report: Callable[[str], None]) -> Iterator[LogEntry]:
    """Instructions are sent anew with each request, so they stand first and are replaced as they change."""
    instructions: list[Message] = []
    history: list[Message] = []
    kinds = [stored.kind for stored in conversation.messages.values()]
    for (position, stored), following in zip(conversation.messages.items(), [*kinds[1:], None], strict=True):
        messages = messages_of(stored, position)
        if messages is None:
            cause = f"{conversation.path}: item {position + 1} of the list is no message"
            report(f"{cause}. It is left out.")
            yield LogEntry(str(position), (), unreadable=cause)
            continue
        fresh, kept = messages, None
        if compactions := [at for at, message in enumerate(fresh) if message.name == "compaction"]:
            history, fresh, kept = [], fresh[compactions[-1] :], len(instructions)
        history += fresh
        if stored.kind == "request":
            text = as_text(decoded(stored.instructions))
            now = [Message(id="instructions", role="system", name="instructions", text=text)] if text else []
            # The request that closes a run is never sent, and has none.
            if now != instructions and (now or following == "response"):
                instructions, fresh, kept = now, [*now, *history], 0
        ids = {"run_id": stored.run_id, "conversation_id": stored.conversation_id}
        metadata = conversation.about | mapping(decoded(stored.metadata))
        metadata |= {key: as_text(value) for key, value in ids.items() if value}
        failed = stored.finish_reason == "error"
        yield LogEntry(str(position), tuple(fresh), time_of(stored), None, metadata, kept, failed=failed)


def time_of(stored: Stored) -> datetime | None:
    """In earlier releases a request has no time, but its parts have."""
    times = (
        stored_time(part.get("timestamp")) for part in mappings(stored.timestamp or decoded(stored.parts))
    )
    return stored_time(stored.timestamp) or max(filter(None, times), default=None)


def messages_of(stored: Stored, position: int) -> list[Message] | None:
    parts = decoded(stored.parts)
    if stored.kind not in ("request", "response") or not isinstance(parts, list):
        return None
    is_reply = stored.kind == "response"
    plain = _response(stored, mappings(parts)) if is_reply else filter(None, map(_part, mappings(parts)))
    return [
        structs.replace(
            message,
            id=f"{position}.{at}" if at else str(position),
            summary=message.summary or message.name == "compaction",
        )
        for at, message in enumerate(filter(None, map(read_message, plain)))
    ]


def _response(stored: Stored, parts: list[_Plain]) -> list[_Plain]:
    """One message, unless the provider ran a tool or compacted the history in the middle of it."""
    found: list[_Plain] = []
    for part in parts:
        if part.get("part_kind") in ("builtin-tool-return", "compaction"):
            found += filter(None, [_part(part)])
            continue
        if not found or found[-1]["role"] != "assistant":
            found.append({"role": "assistant", "content": []})
        found[-1]["content"] += _reply_blocks(part)
    found = found or [{"role": "assistant", "content": []}]
    usage = mapping(decoded(stored.usage))
    counts = {
        "input_tokens": usage.get("input_tokens") or usage.get("request_tokens") or None,
        "output_tokens": usage.get("output_tokens") or usage.get("response_tokens") or None,
        "input_token_details": {"cache_read": usage.get("cache_read_tokens") or None},
    }
    for reply in [each for each in found if each["role"] == "assistant"][-1:]:
        reply |= {"usage": counts, "response_metadata": {"model_name": stored.model_name}}
    return found


def _reply_blocks(part: _Plain) -> list[_Plain]:
    match part.get("part_kind"):
        case "tool-call" | "builtin-tool-call":
            call = {
                "id": part.get("tool_call_id"),
                "name": part.get("tool_name"),
                "args": part.get("args") or {},
            }
            return [{"type": "tool_call", **call}]
        case "thinking":
            return [{"type": "thinking", "text": part.get("content")}]
    return _blocks(part.get("content", part.get("transcript")))


def _part(part: _Plain) -> _Plain | None:
    kind, content = as_text(part.get("part_kind")), part.get("content", part.get("transcript"))
    match kind:
        case "user-prompt" | "speech":
            return {"role": "user", "content": _blocks(content)}
        case "system-prompt":
            return {"role": "system", "content": _blocks(content)}
        case "compaction":
            return {"role": "system", "name": kind, "content": as_text(content)}
        case "tool-return" | "builtin-tool-return" | "retry-prompt" if part.get("tool_name"):
            has_files = any(map(_attachment, mappings(content if isinstance(content, list) else [content])))
            return {
                "role": "tool",
                "name": part["tool_name"],
                "tool_call_id": part.get("tool_call_id"),
                "content": _blocks(content) if has_files else as_text(content),
                "status": "error" if kind == "retry-prompt" or part.get("outcome") in _FAILURES else None,
            }
    # Such as a request to try again: the library wrote it, so it starts no turn.
    return {"role": "system", "name": kind, "content": _blocks(content)} if content else None


def _blocks(content: Any) -> list[_Plain]:
    found: list[_Plain] = []
    for item in content if isinstance(content, list) else [] if content is None else [content]:
        its = mapping(item)
        if kind := _attachment(its):
            found.append({"type": kind})
        elif its.get("kind") in ("text-content", "structured-content"):
            found.append({"text": as_text(its.get("content"))})
        elif its.get("kind") != "cache-point":
            found.append({"text": as_text(item)})
    return found


def _attachment(item: _Plain) -> str | None:
    kind = as_text(item.get("kind"))
    if kind in ("image-url", "audio-url", "video-url", "document-url"):
        return kind.removesuffix("-url")
    if kind not in ("binary", "uploaded-file") or "media_type" not in item:
        return None
    medium = as_text(item["media_type"]).partition("/")[0]
    return medium if medium in ("image", "audio", "video") else "document"
