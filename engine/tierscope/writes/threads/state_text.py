"""Find the text that a key names in a thread's state, and set it in every graph that holds a copy."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from tierscope.threads.conversations import Conversation, summary_paths
from tierscope.writes.threads.rewrite import Rewrites
from tierscope_core.bookmarks import Path, path_name, value_at
from tierscope_core.errors import InvalidInput, NotFound, Refused

_LOADED_MEMORY = "memory_contents"
"""Deep Agents' copy of its memory files. A file that did not exist when the thread began has no entry."""
_KEYS_NAMED = 12


def holder_of(key: str, top: Conversation, main: Conversation) -> Conversation:
    """The top graph, unless only the subgraph that keeps the conversation has the key."""
    if key not in main.head.state:
        return top
    if key not in top.head.state:
        return main
    if main is not top and main.head.state[key] != top.head.state[key]:
        raise Refused(
            f'The top graph of {top.head.thread} and its subgraph {main.ns} each have their own "{key}", '
            "so it is not clear which is meant."
        )
    return top


def text_path(conversation: Conversation, key: Sequence[str]) -> Path:
    """The path to the text that `key` names. A key that holds a summary stands for the summary's text."""
    head = conversation.head
    if key[0] == head.messages_channel:
        raise InvalidInput(f'"{key[0]}" holds the messages. Edit one of them by its id, with --message.')
    path: Path = ()
    value: Any = head.state
    for name in key:
        if isinstance(value, list) and name.isdecimal() and len(name) < 10 and int(name) < len(value):
            path, value = (*path, int(name)), value[int(name)]
        elif isinstance(value, dict) and name in value:
            path, value = (*path, name), value[name]
        elif isinstance(value, dict) and path == (_LOADED_MEMORY,) and len(key) == 2:
            return (*path, name)
        else:
            holder = f'"{path_name(path)}" in the state' if path else "The state"
            raise NotFound(f'{holder} of {head.thread} has no "{name}". {_contents(value)}')
    for found in (path, *summary_paths(key[0])):
        if found[: len(path)] == path and isinstance(value_at(head.state, found), str):
            return found
    raise InvalidInput(f'"{path_name(path)}" in the state of {head.thread} is no text. {_contents(value)}')


def with_state_text(unchanged: Rewrites, where: Conversation, path: Path, text: str) -> Rewrites:
    """A subgraph with the same value under the key gets the text too, or it would hand the old one back."""
    key = str(path[0])
    return {
        each: structs.replace(rewrite, state_texts={path: text})
        if each.head.state.get(key) == where.head.state[key]
        else rewrite
        for each, rewrite in unchanged.items()
    }


def _contents(value: Any) -> str:
    if isinstance(value, dict) and value:
        names = [*value][:_KEYS_NAMED] + ["…"] * (len(value) > _KEYS_NAMED)
        return f"Its keys are: {', '.join(names)}."
    if isinstance(value, list) and value:
        return f"Its items are numbered 0 to {len(value) - 1}."
    return "`tierscope threads show` prints the state."
