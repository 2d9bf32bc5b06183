"""Read just the texts of a thread's messages, so that a search can rule out most threads quickly."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

from msgspec import MsgspecError, Raw, Struct
from msgspec.msgpack import Decoder, Ext

from tierscope_backends.langgraph import conversation
from tierscope_backends.langgraph.checkpoint import DELTA_COUNTERS, CheckpointRow, read_checkpoint
from tierscope_backends.langgraph.values import EXT_PYDANTIC_2, Value
from tierscope_core.errors import Unreadable
from tierscope_core.settings import Settings


class _NoCalls(Struct):
    tool_calls: tuple[()] = ()


class _Speech(_NoCalls, kw_only=True):
    """A LangChain message that is one text and calls no tool, as most are."""

    type: Literal["human", "ai", "system", "tool"]
    content: str
    invalid_tool_calls: tuple[()] = ()
    additional_kwargs: _NoCalls | None = None


_unpack_object = Decoder(Ext).decode
_unpack_speech = Decoder(tuple[str, str, _Speech, str]).decode


def skim(
    rows: Iterable[CheckpointRow], settings: Settings, is_sought: Callable[[str], bool] = lambda _: False
) -> set[str] | None:
    """The full text of every message. None if one is sought, or a row cannot tell its messages by itself."""
    texts: set[str] = set()
    earlier: Value | None = None
    try:
        for row in rows:
            checkpoint = read_checkpoint(row)
            channel = conversation.messages_channel(checkpoint, settings)
            if channel not in checkpoint.values:
                if channel or _may_replay(row, checkpoint.values.values()):
                    return None
                continue
            value = checkpoint.values[channel]
            for item in value.items_after(earlier)[1]:
                texts.add(text := _text(value, item))
                if is_sought(text):
                    return None
            earlier = value
    except Unreadable:
        return None
    return texts


def _may_replay(row: CheckpointRow, values: Iterable[Value]) -> bool:
    return DELTA_COUNTERS in row.metadata() or any(value.is_delta_snapshot() for value in values)


def _text(value: Value, item: Any) -> str:
    speech = _speech(item) if isinstance(item, Raw) else None
    return conversation.read_items(value, [item])[0].full_text if speech is None else speech


def _speech(item: Raw) -> str | None:
    try:
        stored = _unpack_object(item)
        return _unpack_speech(stored.data)[2].content if stored.code == EXT_PYDANTIC_2 else None
    except (MsgspecError, ValueError, RecursionError):
        return None
