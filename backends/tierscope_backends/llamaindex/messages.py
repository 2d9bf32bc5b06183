"""A LlamaIndex `ChatMessage`, as it is dumped to JSON."""

from typing import Any

from tierscope_core.kit.chat_formats import read_message
from tierscope_core.kit.loose_json import as_text, mapping, mappings
from tierscope_core.messages import Message


def chat_message(data: Any, id: str) -> Message | None:
    data = mapping(data)
    if "blocks" not in data and "content" not in data:
        return None
    blocks, extra = mappings(data.get("blocks")), mapping(data.get("additional_kwargs"))
    calls = [
        {"id": block.get("tool_call_id"), "name": block.get("tool_name"), "args": block.get("tool_kwargs")}
        for block in blocks
        if block.get("block_type") == "tool_call"
    ]
    return read_message(
        {
            "id": id,
            "role": data.get("role"),
            "content": _content(blocks) or data.get("content"),
            "tool_calls": calls,
            # Earlier releases keep the calls here, in the provider's own shape.
            "additional_kwargs": extra,
            "tool_call_id": extra.get("tool_call_id"),
            "name": extra.get("name"),
        }
    )


def _content(blocks: list[dict[str, Any]]) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    for block in blocks:
        match kind := block.get("block_type", "text"):
            case "text":
                found.append({"text": as_text(block.get("text"))})
            case "thinking":
                found.append({"type": "thinking", "text": block.get("content")})
            case "citable":
                found += _content(mappings(block.get("content")))
            case "citation":
                found += _content(mappings([block.get("cited_content")]))
            case "tool_call" | "cache":
                pass
            case _:
                found.append({"type": kind})
    return found
