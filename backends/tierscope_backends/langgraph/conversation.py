"""Find the messages in a state, and replay them where only their changes were stored."""

from collections.abc import Container, Iterable, Sequence
from operator import attrgetter
from typing import Any

from tierscope_backends.langgraph.blobs import decode, plain_or_cause
from tierscope_backends.langgraph.checkpoint import Checkpoint, WriteRow, is_bookkeeping
from tierscope_backends.langgraph.objects import is_object
from tierscope_backends.langgraph.values import Value
from tierscope_core.bookmarks import DEEP_AGENTS_EVENT
from tierscope_core.kit.chat_formats import read_message
from tierscope_core.messages import Message
from tierscope_core.settings import Settings
from tierscope_core.util.to_json import to_json

USUAL_CHANNEL = "messages"
REMOVE_ALL = "__remove_all__"
_LARGEST_VALUE = 128_000
"""In bytes. A larger state key is not looked at for retrieved facts."""


def messages_channel(checkpoint: Checkpoint, settings: Settings) -> str | None:
    """The channel that the settings name, else the usual one, else the longest list of messages."""
    for name in (settings.messages_channel, USUAL_CHANNEL):
        if name and (name in checkpoint.values or name in checkpoint.versions):
            return name
    lengths = {
        channel: len(items)
        for channel, value in checkpoint.values.items()
        if not is_bookkeeping(channel) or channel == "__root__"
        if (items := value.items()) and looks_like_message(plain_or_cause(value.item(items[-1])))
    }
    return max(lengths, key=lengths.__getitem__, default=None)


def looks_like_message(data: Any) -> bool:
    """Stricter than `read_message`, which takes any bare string for a user's message."""
    return not isinstance(data, str) and read_message(data) is not None


def read_items(value: Value, items: Sequence[Any]) -> list[Message]:
    """One message for each item, so that positions in the two lists agree."""
    return [any_message(value.item(item).plain()) for item in items]


def messages_in(update: Any) -> list[Message]:
    """The messages that a write adds or replaces."""
    _, update = split_overwrite(update)
    return [message for item in flattened(update) if not _removal(item) and (message := read_message(item))]


def replay(messages: Sequence[Message], writes: Iterable[WriteRow], ids: set[str | None]) -> list[Message]:
    """Apply writes as LangGraph's reducer for messages does. Raises `Unreadable`.

    `ids` has at least those of the messages, and gains the new ones. It spares a search for each of them.
    """
    result = list(messages)
    for write in writes:
        overwritten, update = split_overwrite(decode(write.blob).plain())
        if overwritten:
            result = []
        for item in flattened(update):
            if _removal(item):
                result = [] if item["id"] == REMOVE_ALL else [m for m in result if m.id != item["id"]]
                continue
            message = any_message(item)
            held = list(map(attrgetter("id"), result)) if message.id and message.id in ids else []
            at = held.index(message.id) if message.id in held else len(result)
            ids.add(message.id)
            result[at : at + 1] = [message]
    return result


def split_overwrite(update: Any) -> tuple[bool, Any]:
    """Whether a write replaces the channel's value, and what it holds."""
    if isinstance(update, dict):
        if is_object(update, "Overwrite") or update.get("type") == "__overwrite__":
            return True, update.get("value")
        if update.keys() == {"__overwrite__"}:
            return True, update["__overwrite__"]
    return False, update


def summaries(checkpoint: Checkpoint, settings: Settings) -> dict[str, str]:
    found = {}
    for channel, value in checkpoint.values.items():
        named = channel == settings.summary_key if settings.summary_key else "summary" in channel.lower()
        # LangMem keeps its running summary under `context`.
        if (named or channel == "context") and not is_bookkeeping(channel):
            text = plain_or_cause(value)
            while isinstance(text, dict):
                text, named = text.get("running_summary", text.get("summary")), True
            # Old formats have a channel for each node, which holds the node's name.
            if named and isinstance(text, str) and text not in ("", channel):
                found[channel] = text
    return found


def deep_agents_cut(checkpoint: Checkpoint) -> tuple[int, dict[str, str]]:
    """How many messages Deep Agents no longer sends, and the summary that it sends in their place."""
    value = checkpoint.values.get(DEEP_AGENTS_EVENT)
    event = value and plain_or_cause(value)
    if not isinstance(event, dict) or not isinstance(cut := event.get("cutoff_index"), int):
        return 0, {}
    summary = read_message(event.get("summary_message"))
    return (max(0, cut), {DEEP_AGENTS_EVENT: summary.text}) if summary else (0, {})


def written_keys(parent: Checkpoint | None, child: Checkpoint, known: Container[object]) -> dict[str, Any]:
    """The texts, lists and mappings that the step between two checkpoints set, other than `known` keys."""
    before = parent.versions if parent else {}
    written = (
        (channel, plain_or_cause(value))
        for channel, value in child.values.items()
        if child.versions.get(channel) != before.get(channel)
        and not (channel in known or channel.startswith("_") or is_bookkeeping(channel))
        and value.size() <= _LARGEST_VALUE
    )
    # Old formats have a channel for each node, which holds the node's name.
    return {key: value for key, value in written if type(value) in (str, list, dict) and value != key}


def any_message(data: Any) -> Message:
    return read_message(data) or Message(id=None, role="system", name="not a message", text=to_json(data))


def flattened(update: Any) -> list[Any]:
    if update is None:
        return []
    # Encoding turns the shorthand ("user", text) into a list, too.
    return update if isinstance(update, list) and not looks_like_message(update) else [update]


def _removal(item: Any) -> bool:
    return isinstance(item, dict) and item.get("type") == "remove" and "id" in item
