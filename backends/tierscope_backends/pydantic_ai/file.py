"""A file's messages, sorted into conversations. Their parts are decoded only when they are shown."""

from codecs import BOM_UTF8
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct

from tierscope_core.errors import SourceError
from tierscope_core.kit.loose_json import as_text
from tierscope_core.safety.nesting import too_deep

_NULL = Raw(b"null")


class Stored(Struct, gc=False):
    """A `ModelRequest` or a `ModelResponse`."""

    kind: Any = None
    parts: Raw = _NULL
    timestamp: Any = None
    instructions: Raw = _NULL
    usage: Raw = _NULL
    metadata: Raw = _NULL
    model_name: Any = None
    finish_reason: Any = None
    run_id: Any = None
    conversation_id: Any = None


class Conversation(NamedTuple):
    path: str
    messages: dict[int, Stored]
    """By their position in the file."""
    about: dict[str, Any]
    """What the application has put beside the messages."""


_Item = Stored | list[Any] | str | float | bool | None
_LIST = msgspec.json.Decoder(list[_Item])


def read_conversations(path: str) -> dict[str, Conversation]:
    """By `conversation_id`. A message that lacks one belongs with its neighbours."""
    items, about = _items(path)
    messages = [item if isinstance(item, Stored) else Stored() for item in items]
    id = next((as_text(each.conversation_id) for each in messages if each.conversation_id), "")
    found: dict[str, Conversation] = {}
    for position, message in enumerate(messages):
        id = as_text(message.conversation_id) or id
        if id not in found:
            found[id] = Conversation(path, {}, about)
        found[id].messages[position] = message
    return found


def decoded(raw: Raw) -> Any:
    """None if it cannot be read."""
    try:
        value = msgspec.json.decode(raw)
    except (ValueError, RecursionError):
        return None
    return None if too_deep(value, bytes(raw)) else value


def _items(path: str) -> tuple[list[_Item], dict[str, Any]]:
    try:
        content = Path(path).read_bytes().removeprefix(BOM_UTF8)
        if content[:100].lstrip().startswith(b"{"):
            holder = msgspec.json.decode(content, type=dict[str, Raw])
            messages = _LIST.decode(holder.pop("messages", _NULL))
            return messages, {key: decoded(value) for key, value in holder.items()}
        # One list, or one for each run, as `new_messages_json()` is often appended.
        return [item for run in _LIST.decode_lines(content) for item in run], {}
    except OSError as error:
        raise SourceError(f"{path}: {error.strerror}. Check the path and its permissions.") from error
    except (ValueError, RecursionError) as error:
        raise SourceError(
            f"{path} is damaged or half-written ({error}). Try again if the agent is saving it."
        ) from error
