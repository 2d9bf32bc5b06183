"""How threads began, from their first checkpoints."""

from collections.abc import Iterator, Sequence

from tierscope_backends.langgraph import conversation
from tierscope_backends.langgraph.blobs import Blob, decode
from tierscope_backends.langgraph.checkpoint import START, Checkpoint
from tierscope_backends.langgraph.values import Value
from tierscope_core.errors import Unreadable
from tierscope_core.messages import Message
from tierscope_core.settings import Settings
from tierscope_core.threads import preview_of


def opening_channels(settings: Settings) -> list[str]:
    """The channels in which a first checkpoint may hold the first message."""
    return [settings.messages_channel or conversation.USUAL_CHANNEL, START]


def stored_preview(first: Checkpoint, settings: Settings) -> str | None:
    """It holds the first run's input or, if it was pruned or saved on exit, the messages so far."""
    try:
        value = first.values.get(conversation.messages_channel(first, settings) or "")
        held = preview_of(_messages(value)) if value else None
        return held or (preview_of(_input(first.values[START], settings)) if START in first.values else None)
    except Unreadable:
        return None


def written_preview(writes: Sequence[Blob]) -> str | None:
    """A delta channel that is saved on exit has its first message only in the first checkpoint's writes."""
    try:
        return preview_of(m for write in writes for m in conversation.messages_in(decode(write).plain()))
    except Unreadable:
        return None


def _messages(value: Value) -> Iterator[Message]:
    return (conversation.any_message(value.item(item).plain()) for item in value.items() or ())


def _input(value: Value, settings: Settings) -> list[Message]:
    given = value.plain()
    if isinstance(given, dict) and not conversation.looks_like_message(given):
        lists = (
            v for v in given.values() if any(map(conversation.looks_like_message, conversation.flattened(v)))
        )
        given = given.get(opening_channels(settings)[0]) or next(lists, None)
    return conversation.messages_in(given)
