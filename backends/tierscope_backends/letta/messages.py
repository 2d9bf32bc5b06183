"""Each stored message, as the model gets it and as a person would read it."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct, structs

from tierscope_core.kit.chat_formats import read_message
from tierscope_core.messages import Message, ToolCall
from tierscope_core.util.times import stored_time

REPLY_TOOL = "send_message"
_EVENTS = ("heartbeat", "login", "system_alert", "system_message")
_SUMMARY = re.compile(r"summary of|have been hidden", re.IGNORECASE)


class LettaMessage(Struct, frozen=True):
    position: int
    """In the file's list of messages."""
    at: datetime | None
    sent: Message
    read: Message


def entries(position: int, stored: dict[str, Any], *, thinks_aloud: bool) -> Iterator[LettaMessage]:
    """Yield one item, or one for each result if the message answers several tool calls.

    With `thinks_aloud`, the text beside a tool call is the agent's private reasoning.
    """
    data = {"content": None, **stored, "id": stored.get("id") or f"message-{position}"}
    if data.get("role") == "approval" and not data.get("tool_calls"):
        data |= {"role": "system", "name": "approval"}
    if data.get("role") == "summary":
        data |= {"role": "system", "name": "summary"}
    message = read_message(data)
    if message is None:
        raise ValueError(f"message {position} has no role")
    for sent in _results(message, stored.get("tool_returns")) if message.role == "tool" else [message]:
        read = _spoken(sent, thinks_aloud) if sent.role == "assistant" else _unwrapped(sent)
        if sent.role != read.role or read.summary:
            sent = structs.replace(read, text=sent.text)
        yield LettaMessage(position, stored_time(stored.get("created_at")), sent, read)


def _results(message: Message, returns: Any) -> Iterator[Message]:
    results = [result for result in returns if isinstance(result, dict)] if isinstance(returns, list) else []
    apart = len(results) > 1 and all(result.get("tool_call_id") for result in results)
    for number, result in enumerate(results if apart else results[:1] or [{}]):
        response = result.get("func_response")
        text = response if isinstance(response, str) else _json(response) if response else ""
        call = result.get("tool_call_id")
        yield structs.replace(
            message,
            id=f"{message.id}.{number}" if number else message.id,
            text=text if number else (text or message.text) if apart else (message.text or text),
            tool_call_id=str(call) if call else message.tool_call_id,
            failed=result.get("status") == "error",
        )


def _spoken(message: Message, thinks_aloud: bool) -> Message:
    said: list[str] = []
    calls = []
    for call in message.tool_calls:
        if call.name == REPLY_TOOL and isinstance(call.args, dict) and "message" in call.args:
            said.append(str(call.args["message"]))
            # The call stays, since its result answers it.
            calls.append(ToolCall(call.id, call.name, {k: v for k, v in call.args.items() if k != "message"}))
        else:
            calls.append(call)
    if not (said or (calls and thinks_aloud)):
        return message
    reasoning = "\n".join(filter(None, [message.reasoning, message.text]))
    return structs.replace(message, text="\n".join(said), reasoning=reasoning, tool_calls=tuple(calls))


def _unwrapped(message: Message) -> Message:
    if message.role == "tool" or not message.text.lstrip().startswith("{"):
        return message
    try:
        envelope = json.loads(message.text, strict=False)
    except (ValueError, RecursionError):
        return message
    kind, said = envelope.get("type"), envelope.get("message")
    if kind == "user_message" and said is not None:
        return structs.replace(message, text=said if isinstance(said, str) else _json(said))
    if kind not in _EVENTS:
        return message
    text = said if isinstance(said, str) else message.text
    summary = kind == "system_alert" and bool(_SUMMARY.search(text))
    return structs.replace(message, role="system", name=kind, text=text, summary=summary)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
