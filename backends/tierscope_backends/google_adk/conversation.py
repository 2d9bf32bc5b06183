"""The messages that ADK would send after each event. No event is ever removed, so this is worked out."""

from bisect import bisect_right
from itertools import takewhile
from typing import NamedTuple

from msgspec import structs

from tierscope_backends.google_adk.event_rows import Event, epoch, field
from tierscope_backends.google_adk.messages import message_of, messages_of
from tierscope_core.messages import Message

_QUARTER_HOUR = 900


class _Held(NamedTuple):
    start: float
    end: float
    """With `start`, the times of the events that a summary covers. For any other message, its own time."""
    message: Message


class Conversation:
    def __init__(self) -> None:
        self._held: list[_Held] = []
        self._asked: dict[str | None, Message] = {}
        self._kept = 0

    def add(self, id: str, event: Event, stored_at: float) -> tuple[int, tuple[Message, ...]]:
        """Return how many of the messages so far stay, and those that follow them."""
        self._kept, at = len(self._held), epoch(event.get("timestamp")) or stored_at
        compaction = field(event, "actions", "compaction")
        start, end = (epoch(compaction.get(f"{edge}_timestamp")) for edge in ("start", "end"))
        if start is not None and end is not None:
            if "timestamp" not in event:
                # v0 has only the column, which old releases fill in the agent's time zone.
                offset = round((at - end) / _QUARTER_HOUR, 0) * _QUARTER_HOUR
                start, end = start + offset, end + offset
            summary = message_of(id, field(compaction, "compacted_content"))
            self._compact(_Held(start, end, structs.replace(summary, summary=True)))
        else:
            for message in messages_of(id, event):
                self._append(_Held(at, at, message))
        return self._kept, tuple(each.message for each in self._held[self._kept :])

    def _compact(self, summary: _Held) -> None:
        """Summaries that only overlap both stay. One that lies within another goes."""
        before, (start, end, _) = self._held, summary
        left = [each for each in before if not start <= each.start <= each.end <= end]
        if any(each.message.summary and each.start <= start <= end <= each.end for each in left):
            return
        left.insert(bisect_right(left, end, key=lambda each: each.end), summary)
        self._held = left
        self._kept = sum(takewhile(bool, (old is new for old, new in zip(before, left, strict=False))))

    def _append(self, new: _Held) -> None:
        """A result goes next to its call, however late it comes, and replaces an interim one."""
        held, message = self._held, new.message
        self._asked |= {call.id: message for call in message.tool_calls}
        asking = self._asked.get(message.tool_call_id) if message.role == "tool" else None
        if asking is None:
            held.append(new)
            return
        at = next((at for at in reversed(range(len(held))) if held[at].message is asking), None)
        if at is None:  # The call was compacted while its tool ran, and ADK brings it back.
            calls = tuple(call for call in asking.tool_calls if call.id == message.tool_call_id)
            self._append(new._replace(message=structs.replace(asking, tool_calls=calls)))
            held.append(new)
            return
        at += 1
        while at < len(held) and held[at].message.role == "tool":
            if held[at].message.tool_call_id == message.tool_call_id and message.tool_call_id != message.name:
                new = new._replace(message=structs.replace(message, id=held.pop(at).message.id))
                break
            at += 1
        held.insert(at, new)
        self._kept = min(self._kept, at)
