"""Cut a request into parts."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from msgspec import structs

from tierscope.context.tokens import Tokenizer
from tierscope_core.context import Part, PartKind
from tierscope_core.history import History, Request
from tierscope_core.messages import Message
from tierscope_core.recordings import SentRequest

_CHANCE_CHARACTERS = 24


def rebuilt_parts(request: Request, history: History) -> list[Part]:
    by_message = [message_parts(message, history.turn_of(message)) for message in request.messages]
    by_message.insert(after_system_prompt(request.messages), summary_parts(request))
    return [*chain.from_iterable(by_message)]


def sent_parts(request: SentRequest, history: History) -> list[Part]:
    """Providers put the tool schemas next to the system prompt, ahead of the conversation."""
    by_message = [_sent_message_parts(message, history) for message in request.messages]
    by_message.insert(after_system_prompt(request.messages), block_parts(request))
    return [*chain.from_iterable(by_message)]


def summary_parts(request: Request) -> Iterator[Part]:
    for key, text in request.summaries.items():
        # Some agents keep their summary both in the state and as an opening message.
        if not any(text in message.text for message in request.messages[:3]):
            yield Part(kind="summary", text=text, tokens=0, name=key)


def message_parts(message: Message, turn: int | None) -> Iterator[Part]:
    kind: PartKind = "tool_result" if message.role == "tool" else message.role
    if message.text or message.attachments or not message.tool_calls:
        yield Part(
            kind="summary" if message.summary else kind,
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


def with_token_counts(parts: list[Part], tokenizer: Tokenizer) -> list[Part]:
    counts = tokenizer.count([part.text for part in parts])
    return [structs.replace(part, tokens=count) for part, count in zip(parts, counts, strict=True)]


def _sent_message_parts(message: Message, history: History) -> Iterator[Part]:
    """Drops an id that the thread does not have, since nothing could be linked to it."""
    turn = history.turn_of(message)
    return message_parts(structs.replace(message, id=None) if turn is None else message, turn)


def block_parts(request: SentRequest) -> Iterator[Part]:
    yield from (Part(kind="facts", text=block.text, tokens=0, name=block.name) for block in request.memory)
    yield from (Part(kind="tools", text=tool.text, tokens=0, name=tool.name) for tool in request.tools)


def left_out(state: Request, request: SentRequest, history: History) -> list[Part]:
    """The parts that the state held and the request lacked, including messages that were cut short."""
    by_id = {message.id: message for message in request.messages if message.id}
    held = {message.id for message in state.messages}
    # Agents also paste messages into a prompt, or rebuild them without their ids.
    loose = [message for message in request.messages if not message.id or message.id not in held]
    copies = Counter((message.role, message.full_text) for message in loose)
    pasted = "\n".join(message.full_text for message in loose)
    missing = []
    for message in reversed(state.messages):
        key = message.role, message.full_text
        if same_id := by_id.get(message.id or ""):
            sent = message.text.strip() in same_id.text
        elif key in copies:
            copies[key] -= 1
            sent = copies[key] >= 0
        else:
            sent = _is_pasted(message.full_text.strip(), pasted)
        if not sent:
            missing.append(message)
    whole = "\n".join(message.text for message in request.messages)
    summaries = [part for part in summary_parts(state) if part.text.strip() not in whole]
    return summaries + [part for m in reversed(missing) for part in message_parts(m, history.turn_of(m))]


def _is_pasted(text: str, prompt: str) -> bool:
    if text not in prompt:
        return False
    # A short text can appear by chance, so it counts only as a whole line of a transcript.
    line = rf"(?:^|[:>\]])[ \"']*{re.escape(text)}[\"']?(?:$|<)"
    return len(text) > _CHANCE_CHARACTERS or bool(re.search(line, prompt, re.MULTILINE))


def after_system_prompt(messages: Sequence[Message]) -> int:
    """The position of the first message that does not have the system role."""
    return next((at for at, message in enumerate(messages) if message.role != "system"), len(messages))
