"""Items of the Responses API as messages. A reply is several: its reasoning, its text and each call."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec import structs

from tierscope_core.kit.chat_formats import read_message
from tierscope_core.kit.tables import json_in
from tierscope_core.messages import Message

Item = dict[str, Any]

ENCRYPTED = "it was saved by EncryptedSession, whose key tierscope does not have"
_COMPACTED = "(Earlier turns were compacted here by OpenAI, into a summary that only its models can read.)"
_NESTED_HISTORY = "<CONVERSATION HISTORY>"
_TOOL_ERROR = "An error occurred while running the tool"
_HANDOFF = re.compile(r"""\{["']assistant["']: ?(".*"|'.*')}""")
_INPUTS = ("arguments", "input", "action", "actions", "operation", "queries", "code", "revised_prompt")
_OUTPUTS = ("output", "outputs", "results", "result", "tools", "error")


class Said(NamedTuple):
    message: Message
    places: tuple[int, ...]
    """The positions of the items that it is made of."""


def decode(cell: Any) -> Item | str:
    """Return the item, or else why the row cannot be read."""
    item = json_in(cell)
    if not isinstance(item, dict):
        return "the row holds no JSON object, so it is no item"
    if "__enc__" in item:
        return ENCRYPTED
    if kind_of(item) == "message" and read_message(item) is None:
        return "the row holds neither a message nor another item"
    return item


def kind_of(item: Item) -> str:
    return str(item.get("type") or ("message" if "role" in item or "id" not in item else "item_reference"))


def conversation(items: Sequence[Item | str], ids: Sequence[str]) -> Iterator[Said]:
    """A message takes the id of its last item. Items that say nothing, such as a list of tools, give none."""
    agent, tools = None, dict[str | None, str]()
    for message, places in _joined(items):
        id, name = ids[places[-1]], message.name
        if message.role == "assistant":
            tools |= {call.id: call.name for call in message.tool_calls}
            name = name or agent
        elif message.role == "tool":
            id, name = id + (message.id or ""), tools.get(message.tool_call_id)
            if handoff := _HANDOFF.fullmatch(message.text):
                agent = str(json_in(handoff[1]) or handoff[1][1:-1])
        elif message.starts_turn:
            agent = None  # each run may start with any agent
        yield Said(structs.replace(message, id=id, name=name), places)


def _joined(items: Sequence[Item | str]) -> Iterator[Said]:
    """A tool that OpenAI hosts has its call and its result in one item. That result follows the reply."""
    reply: Said | None = None
    hosted: list[Said] = []
    for at, item in enumerate(items):
        part, result = _parts(item) if isinstance(item, dict) else (None, None)
        if part is None:
            continue
        if reply and not _continues(reply.message, len(hosted), part):
            yield from (reply, *hosted)
            reply, hosted = None, []
        if part.role != "assistant" or part.summary:
            yield Said(part, (at,))
        else:
            reply = Said(_merged(reply.message, part), (*reply.places, at)) if reply else Said(part, (at,))
            hosted += [Said(result, (at,))] if result else []
    if reply:
        yield from (reply, *hosted)


def _continues(reply: Message, answered: int, part: Message) -> bool:
    if part.role != "assistant" or part.summary:
        return False
    is_waiting = len(reply.tool_calls) > answered
    return is_waiting or bool(part.tool_calls) or not (reply.text or answered)


def _merged(reply: Message, part: Message) -> Message:
    return structs.replace(
        reply,
        text="\n".join(filter(None, (reply.text, part.text))),
        reasoning="\n".join(filter(None, (reply.reasoning, part.reasoning))),
        tool_calls=reply.tool_calls + part.tool_calls,
        attachments=reply.attachments + part.attachments,
        model=reply.model or part.model,
    )


def _parts(item: Item) -> tuple[Message | None, Message | None]:
    """What the item adds to the conversation and, for a hosted tool, the result."""
    kind, source = kind_of(item), {"response_metadata": item.get("provider_data")}
    if kind == "message":
        message = read_message(item | source)
        if message and message.role == "assistant" and _NESTED_HISTORY in message.text[:200]:
            message = structs.replace(message, summary=True)
        return message, None
    if kind == "reasoning":
        listed = (item.get(key) for key in ("summary", "content"))
        blocks = [b for each in listed if isinstance(each, list) for b in each if isinstance(b, dict)]
        thoughts = [block | {"type": "reasoning"} for block in blocks]
        return read_message({"role": "assistant", "content": thoughts} | source), None
    if kind == "compaction":
        return Message(id=None, role="system", text=_COMPACTED, summary=True), None
    id = item.get("call_id", item.get("id"))
    if kind.endswith("_output"):
        return _result(item, id), None
    if kind.endswith("_call") or kind == "program":
        is_hosted = "call_id" not in item and kind not in ("function_call", "tool_search_call")
        args: Any = next((item[key] for key in _INPUTS if item.get(key) is not None), {})
        call = {"id": id, "name": item.get("name") or kind.removesuffix("_call"), "args": args}
        result = _result(item, id) if is_hosted else None
        asking = read_message({"role": "assistant", "tool_calls": [call]} | source)
        return asking, result and structs.replace(result, id="-result")
    return None, None


def _result(item: Item, call: Any) -> Message | None:
    output = next((item[key] for key in _OUTPUTS if item.get(key) is not None), "")
    if kind_of(item) == "image_generation_call":
        output = [{"type": "image"}]
    elif kind_of(item) in ("code_interpreter_call", "tool_search_output"):
        output = json.dumps(output, ensure_ascii=False) if output else ""
    failed = item.get("status") == "failed" or item.get("error") or str(output).startswith(_TOOL_ERROR)
    status = "error" if failed else None
    return read_message({"role": "tool", "content": output, "tool_call_id": call, "status": status})
