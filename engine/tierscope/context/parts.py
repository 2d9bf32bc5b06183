"""Cut a request into parts."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import structs

from tierscope.context.tokens import Tokenizer
from tierscope_core.context import Part, PartKind
from tierscope_core.history import History, Request
from tierscope_core.messages import Message
from tierscope_core.recordings import SentRequest

_CHANCE_CHARACTERS = 24
_KINDS: dict[str, PartKind] = {
    "system": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool_result",
}


def rebuilt_parts(request: Request, history: History) -> Iterator[Part]:
    opening = _after_system(request.messages)
    for message in request.messages[:opening]:
        yield from message_parts(message, history.turn_of(message))
    yield from summary_parts(request)
    for message in request.messages[opening:]:
        yield from message_parts(message, history.turn_of(message))


def summary_parts(request: Request) -> Iterator[Part]:
    for key, text in request.summaries.items():
        # Some agents keep their summary both in the state and as an opening message.
        if not any(text in message.text for message in request.messages[:3]):
            yield Part(kind="summary", text=text, tokens=0, name=key)


def message_parts(message: Message, turn: int | None) -> Iterator[Part]:
    if message.text or message.attachments or not message.tool_calls:
        yield Part(
            kind="summary" if message.summary else _KINDS[message.role],
            text=message.text,
            tokens=0,
            name=message.name,
            message=message.id,
            turn=turn or None,
            attachments=message.attachments,
        )
    for call in message.tool_calls:
        yield Part(
            kind="tool_call", text=call.text, tokens=0, name=call.name, message=message.id, turn=turn or None
        )


def counted(parts: list[Part], tokenizer: Tokenizer) -> list[Part]:
    counts = tokenizer.count([part.text for part in parts])
    return [structs.replace(part, tokens=count) for part, count in zip(parts, counts, strict=True)]


def sent_parts(request: SentRequest, history: History) -> Iterator[Part]:
    """Providers put the tool schemas next to the system prompt, ahead of the conversation."""
    opening = _after_system(request.messages)
    for message in request.messages[:opening]:
        yield from _sent_message_parts(message, history)
    yield from block_parts(request)
    for message in request.messages[opening:]:
        yield from _sent_message_parts(message, history)


def _sent_message_parts(message: Message, history: History) -> Iterator[Part]:
    """An id that was made up for the call leads nowhere in the thread."""
    turn = history.turn_of(message)
    return message_parts(structs.replace(message, id=None) if turn is None else message, turn)


def block_parts(request: SentRequest) -> Iterator[Part]:
    yield from (Part(kind="facts", text=block.text, tokens=0, name=block.name) for block in request.memory)
    yield from (Part(kind="tools", text=tool.text, tokens=0, name=tool.name) for tool in request.tools)


def left_out(state: Request, request: SentRequest, history: History) -> Iterator[Part]:
    """What the state held and the request lacked. A message that was cut short counts."""
    by_id = {message.id: message for message in request.messages if message.id}
    held = {message.id for message in state.messages}
    # Agents also paste messages into a prompt, or rebuild them without their ids.
    loose = [message for message in request.messages if not message.id or message.id not in held]
    copies = Counter((message.role, message.full_text) for message in loose)
    pasted = "\n".join(message.full_text for message in loose)
    missing = []
    for message in reversed(state.messages):
        key = message.role, message.full_text
        if twin := by_id.get(message.id or ""):
            sent = message.text.strip() in twin.text
        elif key in copies:
            copies[key] -= 1
            sent = copies[key] >= 0
        else:
            sent = _is_pasted(message.full_text.strip(), pasted)
        if not sent:
            missing.append(message)
    whole = "\n".join(message.text for message in request.messages)
    yield from (part for part in summary_parts(state) if part.text.strip() not in whole)
    for message in reversed(missing):
        yield from message_parts(message, history.turn_of(message))


def _is_pasted(text: str, prompt: str) -> bool:
    if text not in prompt:
        return False
    # A few words turn up by chance, so they count only as a line of a transcript.
    line = rf"(?:^|[:>\]])[ \"']*{re.escape(text)}[\"']?(?:$|<)"
    return len(text) > _CHANCE_CHARACTERS or bool(re.search(line, prompt, re.MULTILINE))


def _after_system(messages: Sequence[Message]) -> int:
    return next((at for at, message in enumerate(messages) if message.role != "system"), len(messages))
