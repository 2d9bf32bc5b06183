"""A Strands message, which may hold several tool results beside the user's words."""

from collections.abc import Iterator
from typing import Any

from msgspec import structs

from tierscope_core.kit.chat_formats import read_message
from tierscope_core.kit.loose_json import as_text, mapping, mappings
from tierscope_core.messages import Message


def is_message(data: Any) -> bool:
    return mapping(data).get("role") in ("user", "assistant") and isinstance(data.get("content"), list)


def read_messages(data: dict[str, Any], id: str, *, summary: bool = False) -> tuple[Message, ...]:
    blocks = mappings(data.get("content"))
    summary = summary or (bool(blocks) and all(map(_is_summary, blocks)))
    found = (read_message(each) for each in _plain_messages(data, blocks))
    return tuple(
        structs.replace(message, id=f"{id}.{at}" if at else id, summary=summary or message.summary)
        for at, message in enumerate(filter(None, found))
    )


def _plain_messages(data: dict[str, Any], blocks: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for result in (mapping(block["toolResult"]) for block in blocks if "toolResult" in block):
        yield {
            "role": "tool",
            "content": _content(result.get("content")),
            "tool_call_id": result.get("toolUseId"),
            "status": result.get("status"),
        }
    own = [block for block in blocks if "toolResult" not in block and "injected" not in block]
    if (content := _content(own)) or len(own) == len(blocks):
        metadata = mapping(data.get("metadata"))
        usage = mapping(metadata.get("usage"))
        counts = {
            "input_tokens": usage.get("inputTokens"),
            "output_tokens": usage.get("outputTokens"),
            "input_token_details": {"cache_read": usage.get("cacheReadInputTokens")},
        }
        yield {
            "role": data.get("role"),
            "content": content,
            "pinned": mapping(metadata.get("custom")).get("pinned"),
            # A model that reports nothing is saved with zeros.
            "usage": counts if usage.get("inputTokens") else None,
        }
    # The application wrote these, so they must not count as the user's words.
    for added in (mapping(block["injected"]) for block in blocks if "injected" in block):
        yield {"role": "system", "content": added.get("text"), "name": added.get("source") or "injected"}


def _content(blocks: Any) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    for kind, value in (item for block in mappings(blocks) for item in block.items()):
        inner = mapping(value)
        match kind:
            case "text" | "json":
                found.append({"text": as_text(value)})
            case "summary":
                found.append({"text": as_text(inner.get("text"))})
            case "guardContent" if "text" in inner:
                found.append({"text": as_text(mapping(inner["text"]).get("text"))})
            case "citationsContent" | "searchResult":
                found += _content(inner.get("content"))
            case "reasoningContent":
                found.append({"type": "thinking", "text": mapping(inner.get("reasoningText")).get("text")})
            case "toolUse":
                found.append({**inner, "type": "tool_use", "id": inner.get("toolUseId")})
            case "cachePoint" | "offloaded":
                pass
            case _:
                found.append({"type": kind})
    return found


def _is_summary(block: dict[str, Any]) -> bool:
    return "summary" in block or mapping(block.get("offloaded")).get("method") == "summarize"
