"""Apply a rewrite to the other places that hold messages or point at them: tasks and state keys."""

from functools import partial
from typing import Any

from tierscope_backends.langgraph import conversation
from tierscope_backends.langgraph.writes.documents import changed_at, instance, plain
from tierscope_backends.langgraph.writes.stored_messages import fields_of, id_of, rewritten
from tierscope_core.bookmarks import Path, value_at
from tierscope_core.kit.positions import carried_to, messages_after, moved, places_in_update
from tierscope_core.requests import Rewrite
from tierscope_core.threads import ThreadState


class RewriteCopies:
    def __init__(self, request: Rewrite, head: ThreadState) -> None:
        self._request = request
        self._channel = head.messages_channel
        self._state = head.state
        self._gone = {m.id for m in request.seen} - {m.id for m in messages_after(request)} - {None}
        paths = [*request.state_texts, *(mark.path for mark in request.bookmarks)]
        self.state_keys = {str(path[0]) for path in paths}

    def in_step(self, key: str, value: Any) -> Any:
        """The value of a state key, with its bookmarks moved and its texts replaced."""
        for mark in self._request.bookmarks:
            if mark.path[0] == key:
                value = changed_at(value, mark.path[1:], partial(moved, mark, rewrite=self._request))
        return self._with_texts(key, value)

    def changed(self, node: Any, *, packed: bool) -> Any:
        """The same change, wherever the value holds some of the messages."""
        if id_of(node):
            nodes = self._messages([node], packed=packed)
            return nodes[0] if len(nodes) == 1 else nodes
        if found := instance(node):
            content = self.changed(found.content, packed=packed)
            return node if content == found.content else found.holding(content)
        if isinstance(node, list):
            if any(id_of(item) or "content" in fields_of(item) or _is_shorthand(item) for item in node):
                return self._messages(node, packed=packed)
            return [self.changed(item, packed=packed) for item in node]
        if not isinstance(node, dict):
            return node
        changed = {key: self.changed(item, packed=packed) for key, item in node.items()}
        if self._channel not in node:
            return changed
        # A task was sent a copy of the whole state.
        follow = self._with_texts if changed[self._channel] == node[self._channel] else self.in_step
        return {key: follow(key, item) for key, item in changed.items()}

    def _with_texts(self, key: str, value: Any) -> Any:
        """Only the head's own text is replaced: a task's output may hold a newer one, or other items."""
        for path, text in self._request.state_texts.items():
            if path[0] != key:
                continue
            if (old := value_at(self._state, path)) is None:
                value = changed_at(value, path[1:-1], partial(_with_entry, path, text))
            else:
                value = changed_at(value, path[1:], partial(_other_text, old, text))
        return value

    def _messages(self, nodes: list[Any], *, packed: bool) -> list[Any]:
        copy = [conversation.any_message(plain(node, packed=packed)) for node in nodes]
        request = carried_to(copy, places_in_update(copy, self._request.seen), self._request)
        # LangGraph raises an error at the removal of a message that is gone already.
        return [node for node in rewritten(nodes, request, packed=packed) if id_of(node) not in self._gone]


def _other_text(old: str, text: str, node: Any) -> Any:
    return text if node == old else node


def _with_entry(path: Path, text: str, node: Any) -> Any:
    is_mapping = isinstance(node, dict) and not instance(node)
    return {**node, path[-1]: text} if is_mapping and path[-1] not in node else node


def _is_shorthand(node: Any) -> bool:
    return isinstance(node, list) and conversation.looks_like_message(node[:1] + [""] * (len(node) - 1))
