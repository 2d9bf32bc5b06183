"""Read a message from plain data, in LangChain's, OpenAI's or Anthropic's shape, or in shorthand."""

import json
import re
from typing import Any

from tierscope_core.messages import Message, Role, ToolCall, Usage
from tierscope_core.safety.nesting import too_deep
from tierscope_core.util.times import stored_number

_ROLES: dict[str, Role] = {
    "human": "user",
    "user": "user",
    "ai": "assistant",
    "assistant": "assistant",
    "model": "assistant",
    "system": "system",
    "developer": "system",
    "tool": "tool",
    "function": "tool",
}
_TEXT_BLOCKS = {"text", "input_text", "output_text", "text-plain", "refusal"}
_REASONING_BLOCKS = {"thinking", "reasoning", "reasoning_content", "redacted_thinking"}
_CALL_BLOCKS = {"tool_use", "tool_call", "function_call"}
_SUMMARY_OPENING = re.compile(
    r"\W{0,4}(?:(?:here|this) is (?:a |the )?)?"
    r"(?:summary of (?:the |our )?(?:earlier |previous |prior )?(?:conversation|chat|messages)"
    r"|(?:(?:previous|earlier|prior) )?(?:conversation|chat) summary|summary so far)",
    re.IGNORECASE,
)


def read_message(data: Any) -> Message | None:
    """Return None if `data` is not a message. A bare string is the user's, as in LangChain."""
    if isinstance(data, str):
        data = {"role": "user", "content": data}
    elif isinstance(data, list) and len(data) == 2 and isinstance(data[0], str):
        data = {"type": data[0], "content": data[1]}
    if not isinstance(data, dict) or not ("content" in data or "tool_calls" in data):
        return None
    role = _role(data)
    if role is None:
        return None
    blocks = _blocks(data.get("content"))
    results = [block for block in blocks if block.get("type") == "tool_result"]
    if results and len(results) == len(blocks):
        role, data = "tool", {"tool_call_id": results[0].get("tool_use_id"), **data}
    text, reasoning, attachments = _content(blocks)
    extra, response = _mapping(data.get("additional_kwargs")), _mapping(data.get("response_metadata"))
    return Message(
        id=_text(data.get("id")),
        role=role,
        text=text,
        name=_text(data.get("name")),
        tool_calls=_tool_calls(data, blocks),
        tool_call_id=_text(data.get("tool_call_id")),
        failed=data.get("status") == "error",
        reasoning=reasoning or _text(extra.get("reasoning_content")) or "",
        attachments=(*attachments, "audio") if data.get("audio") or extra.get("audio") else attachments,
        summary=role != "tool" and _is_summary(role, text, extra, data),
        pinned=any(holder.get("pinned") is True for holder in (extra, data, response)),
        model=_text(response.get("model_name") or response.get("model") or response.get("model_id")),
        usage=_usage(data, response),
    )


def _role(data: dict[str, Any]) -> Role | None:
    for key in ("role", "type"):
        name = str(data.get(key)).lower().removesuffix("chunk").removesuffix("message")
        if name in _ROLES:
            return _ROLES[name]
    # A custom role is some other speaker, and must not count as the user's own words.
    return "assistant" if isinstance(data.get("role"), str) else None


def _is_summary(role: Role, text: str, extra: dict[str, Any], data: dict[str, Any]) -> bool:
    if extra.get("lc_source") == "summarization" or data.get("name") == "summary":
        return True
    # A reply may well open with these words because the user asked for a summary.
    return role != "assistant" and bool(_SUMMARY_OPENING.match(text))


def _blocks(content: Any) -> list[dict[str, Any]]:
    items = content if isinstance(content, list) else [] if content is None else [content]
    return [item if isinstance(item, dict) else {"type": "text", "text": str(item)} for item in items]


def _content(blocks: list[dict[str, Any]]) -> tuple[str, str, tuple[str, ...]]:
    texts, thoughts, attachments = [], [], []
    for block in blocks:
        kind = str(block.get("type", "text"))
        if kind in _REASONING_BLOCKS:
            thoughts.append(_text(block.get("thinking") or block.get("reasoning") or block.get("text")) or "")
        elif kind == "tool_result":
            texts.append(_content(_blocks(block.get("content")))[0])
        elif kind in _TEXT_BLOCKS and isinstance(said := block.get("text", block.get("refusal")), str):
            texts.append(said)
        elif kind in ("text", "json") or kind.endswith("_result"):
            texts.append(json.dumps(block, ensure_ascii=False))
        elif kind not in _CALL_BLOCKS:
            attachments.append(kind.removesuffix("_url").removeprefix("input_"))
    return "\n".join(texts), "\n".join(filter(None, thoughts)), tuple(attachments)


def _tool_calls(data: dict[str, Any], blocks: list[dict[str, Any]]) -> tuple[ToolCall, ...]:
    # Providers repeat the calls in the content and in their own keys, so only one listing counts.
    extra = _mapping(data.get("additional_kwargs"))
    listed = (
        [*_mappings(data.get("tool_calls")), *_mappings(data.get("invalid_tool_calls"))]
        or _mappings(extra.get("tool_calls"))
        or _mappings([data.get("function_call") or extra.get("function_call")])
        or [block for block in blocks if str(block.get("type")) in _CALL_BLOCKS]
    )
    calls = []
    for call in listed:
        function = _mapping(call.get("function")) or call
        args: Any = next((function[key] for key in ("args", "arguments", "input") if key in function), {})
        name = _text(function.get("name")) or "?"
        calls.append(ToolCall(_text(call.get("call_id") or call.get("id")), name, _arguments(args)))
    return tuple(calls)


def _arguments(args: Any) -> Any:
    try:
        parsed = json.loads(args) if isinstance(args, str) else args
    except (ValueError, RecursionError):
        return args
    return args if isinstance(args, str) and too_deep(parsed, args) else parsed


def _usage(data: dict[str, Any], response: dict[str, Any]) -> Usage | None:
    usage = _mapping(
        data.get("usage_metadata")
        or data.get("usage")
        or response.get("token_usage")
        or response.get("usage")
    )
    if not usage:
        return None
    details = _mapping(usage.get("input_token_details") or usage.get("prompt_tokens_details"))
    counts = Usage(
        _count(usage, "input_tokens", "prompt_tokens"),
        _count(usage, "output_tokens", "completion_tokens"),
        _count(details, "cache_read", "cached_tokens"),
    )
    return None if counts == Usage() else counts


def _count(counts: dict[str, Any], *keys: str) -> int | None:
    """A log that went through a data frame or a spreadsheet has 1200.0 or "1200"."""
    for key in keys:
        number = stored_number(counts.get(key))
        if number is not None and number >= 0 and number.is_integer():
            return int(number)
    return None


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _mappings(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if value and isinstance(value, list) else []


def _text(value: Any) -> str | None:
    return str(value) if isinstance(value, str | int) and value != "" else None
