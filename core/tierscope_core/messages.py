"""Messages, and how two lists of them differ."""

import json
import operator
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import takewhile
from typing import Any, Literal

from msgspec import Struct

Role = Literal["system", "user", "assistant", "tool"]


class ToolCall(Struct, frozen=True):
    id: str | None
    name: str
    args: Any

    @property
    def text(self) -> str:
        return f"{self.name}({json.dumps(self.args, ensure_ascii=False)})"


class Usage(Struct, frozen=True):
    """Token counts as the provider reported them."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None


class Message(Struct, frozen=True, kw_only=True):
    id: str | None
    role: Role
    text: str
    name: str | None = None
    """The speaker, or the tool that gave this result."""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    failed: bool = False
    """A tool result that reports an error."""
    reasoning: str = ""
    attachments: tuple[str, ...] = ()
    """The kinds of content that are not text, such as `image`."""
    summary: bool = False
    """Written by a compaction, whatever its role says."""
    pinned: bool = False
    model: str | None = None
    usage: Usage | None = None

    @property
    def full_text(self) -> str:
        """The text and the tool calls."""
        if not self.tool_calls:
            return self.text
        return "\n".join(filter(None, [self.text, *(call.text for call in self.tool_calls)]))

    @property
    def starts_turn(self) -> bool:
        """True for a user's message. Some agents give a summary the user's role, and that is no turn."""
        return self.role == "user" and not self.summary

    @property
    def is_empty_reply(self) -> bool:
        """True if the reply has no text, tool call or attachment. Providers do not count reasoning."""
        return self.role == "assistant" and not (self.text.strip() or self.tool_calls or self.attachments)


class MessageDiff(Struct, frozen=True):
    added: tuple[Message, ...] = ()
    removed: tuple[Message, ...] = ()
    changed: tuple[Message, ...] = ()
    changed_from: tuple[Message, ...] = ()
    """What each message of `changed` was before."""


def diff_messages(before: Sequence[Message], after: Sequence[Message]) -> MessageDiff:
    # Snapshots of one thread mostly begin with the very same messages.
    shared = sum(takewhile(bool, map(operator.is_, before, after)))
    before, after = before[shared:], after[shared:]
    if not before or not after:
        return MessageDiff(added=tuple(after), removed=tuple(before))
    old, new = _by_identity(before), _by_identity(after)
    changed = [key for key, message in new.items() if key in old and _differ(old[key], message)]
    return MessageDiff(
        added=tuple(message for key, message in new.items() if key not in old),
        removed=tuple(message for key, message in old.items() if key not in new),
        changed=tuple(new[key] for key in changed),
        changed_from=tuple(old[key] for key in changed),
    )


def identity(message: Message) -> Hashable:
    """What makes a message the same one in two snapshots. Without an id, that is its content."""
    return message.id or (message.role, message.full_text, message.tool_call_id)


def _by_identity(messages: Iterable[Message]) -> dict[Hashable, Message]:
    seen: Counter[Hashable] = Counter()
    keyed: dict[Hashable, Message] = {}
    for message in messages:
        key = identity(message)
        keyed[key, seen[key]] = message
        seen[key] += 1
    return keyed


def _differ(old: Message, new: Message) -> bool:
    return old is not new and _content(old) != _content(new)


def _content(message: Message) -> tuple[object, ...]:
    return message.role, message.text, message.tool_calls, message.attachments, message.pinned
