"""The rows that a `Rewrite` changes. A session is ordered by ids that the database gives out, so a
rewrite only changes and removes rows: a new message takes the place of a removed one."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import structs

from tierscope_backends.openai_agents.items import Item, conversation, decode, kind_of
from tierscope_backends.openai_agents.layout import RESERVATIONS, STRUCTURE, USAGE
from tierscope_backends.openai_agents.rows import SessionRows, Slot
from tierscope_core.errors import Refused
from tierscope_core.kit.chat_formats import read_message
from tierscope_core.kit.tables import Row
from tierscope_core.messages import Message
from tierscope_core.requests import Rewrite

RowChange = tuple[str, Row, Row | None]
"""A table, a row of it, and what that becomes."""

_TEXT_BLOCKS = ("input_text", "output_text", "text", "refusal")
_WITH_BLOCKS = ("message", "function_call_output", "custom_tool_call_output")
_SUMMARY_HEADING = "Summary of the earlier conversation:\n"
_TURN = ("user_turn_number", "branch_turn_number")


class _Content(NamedTuple):
    """What a slot will hold."""

    wanted: int
    """The position that it would like."""
    row: Row
    link: Row


class Rewriting:
    def __init__(self, rows: SessionRows, request: Rewrite) -> None:
        self._tables, self._request, self._thread = rows.tables, request, request.thread.id
        self._pair, self._id = rows.locate(self._thread)
        self._session = rows.sessions([self._thread])[self._thread]
        self._branch, self._slots = next(iter(self._session.branches().items()), (None, []))
        self._items = [decode(slot.row["message_data"]) for slot in self._slots]
        self._said = list(conversation(self._items, [slot.id for slot in self._slots]))
        if [said.message for said in self._said] != [structs.replace(m, usage=None) for m in request.seen]:
            raise Refused(f"{self._thread} has changed since it was read. Look at it again.")
        if request.state_texts or request.subgraphs:
            raise Refused(f"{self._thread} has only messages, and no state.")
        self.changes = list(self._changes())

    @property
    def other_branches(self) -> list[str]:
        """Those that share a row which changes."""
        rows = {before["id"] for table, before, _ in self.changes if table == self._pair.messages}
        names = {str(link["branch_id"]) for link in self._session.links if link["message_id"] in rows}
        return sorted(names - {self._branch or ""})

    def _changes(self) -> Iterator[RowChange]:
        placed = self._placed()
        gone = {slot.row["id"] for at, slot in enumerate(self._slots) if at not in placed}
        links = self._session.links
        yield from ((STRUCTURE, link, None) for link in links if link["message_id"] in gone)
        for at, (row, link) in enumerate(self._slots):
            new = placed.get(at)
            if link and new and (relinked := link | new.link) != link:
                yield STRUCTURE, link, relinked
            if (after := new and row | new.row) != row:
                yield self._pair.messages, row, after or None
        if links:
            staying = [link for link in links if link["message_id"] not in gone]
            moved = {link["id"]: link | placed[at].link for at in placed if (link := self._slots[at].link)}
            yield from self._emptied([moved.get(link["id"], link) for link in staying])

    def _emptied(self, staying: list[Row]) -> Iterator[RowChange]:
        """As the SDK does: a turn that is gone has no usage, and an empty branch is marked as such."""
        lost = {*map(_turn, self._session.links)} - {*map(_turn, staying)}
        yield from ((USAGE, row, None) for row in self._session.usage if _turn(row) in lost)
        empty = {branch for branch, _ in lost} - {link["branch_id"] for link in staying}
        if empty and RESERVATIONS in self._pair.advanced:
            for row in self._tables.rows(RESERVATIONS, session_id=self._id):
                if row["branch_id"] in empty and row.get("is_empty") == 0:
                    yield RESERVATIONS, row, row | {"is_empty": 1}

    def _placed(self) -> dict[int, _Content]:
        """By position. A row moves only as far as it must, to make room."""
        contents, placed, at = self._contents(), {}, -1
        if len(contents) > len(self._slots):
            calls = {message.tool_call_id for _, message in self._request.inserted}
            asking = (m.id for m in self._request.seen if any(call.id in calls for call in m.tool_calls))
            raise Refused(
                f"No tool result can be added to {self._thread}: a session has no room between its rows. "
                f"Remove the call, in message {next(asking, '?')}, with `tierscope threads edit --remove`."
            )
        for number, content in enumerate(contents):
            at = min(max(content.wanted, at + 1), len(self._slots) - len(contents) + number)
            placed[at] = content
        return placed

    def _contents(self) -> list[_Content]:
        removed = self._removed()
        edited = dict(self._edited(at, text, removed) for at, text in self._request.texts.items())
        starts = [*(said.places[0] for said in self._said), len(self._slots)]
        contents: list[_Content] = []
        for at in range(len(self._slots) + 1):
            for position, message in self._request.inserted:
                if starts[position] == at:
                    contents.append(self._inserted(message, at, contents[-1].link if contents else {}))
            if at < len(self._slots) and at not in removed:
                contents.append(_content(at, self._slots[at], edited.get(at)))
        return contents

    def _removed(self) -> set[int]:
        removed = {place for at in self._request.removed for place in self._said[at].places}
        items = {at: item for at, item in enumerate(self._items) if isinstance(item, dict)}
        # An approval that has lost its MCP call would have that call made again.
        approvals = [id for at in removed if (id := items[at].get("approval_request_id"))]
        return removed | {
            at for at, i in items.items() if i.get("approval_request_id", i.get("id")) in approvals
        }

    def _edited(self, at: int, text: str, removed: set[int]) -> tuple[int, Item]:
        """The message's first text gets the new one. Any further text of it joins `removed`."""
        message, places = self._said[at]
        key = "output" if message.role == "tool" else "content"
        items = {place: item for place in places if isinstance(item := self._items[place], dict)}
        holders = [place for place, item in items.items() if key == "output" or kind_of(item) == "message"]
        if holders and (value := _with_text(items[holders[0]], key, text)) is not None:
            removed.update(holders[1:])
            return holders[0], items[holders[0]] | {key: value}
        raise Refused(
            f"Message {message.id} of {self._thread} has no text of its own to change. "
            "Remove it with `tierscope threads edit --remove`."
        )

    def _inserted(self, message: Message, at: int, previous: Row) -> _Content:
        turn = {key: previous.get(key, 0) for key in _TURN}
        for stray in (self._said[each] for each in self._request.removed):
            if (
                message.role == stray.message.role == "tool"
                and stray.message.tool_call_id == message.tool_call_id
            ):
                content = _content(at - 1, self._slots[stray.places[0]], None)
                return content._replace(link=content.link | turn)
        item: Item = {"role": message.role, "content": message.text}
        if message.role == "tool":
            item = {"type": "function_call_output", "call_id": message.tool_call_id, "output": message.text}
        elif message.summary and not ((read := read_message(item)) and read.summary):
            # The API rejects any key of ours, so only its first words can mark a summary.
            item["content"] = _SUMMARY_HEADING + message.text
        link = {"message_type": item.get("type", "other"), "tool_name": None} | turn
        return _Content(at - 1, {"message_data": json.dumps(item)}, link)


def _content(wanted: int, slot: Slot, item: Item | None) -> _Content:
    data = slot.row["message_data"] if item is None else json.dumps(item)
    link = {key: slot.link[key] for key in ("message_type", "tool_name", *_TURN)} if slot.link else {}
    return _Content(wanted, {"message_data": data, "created_at": slot.row["created_at"]}, link)


def _with_text(item: Item, key: str, text: str) -> str | list[Any] | None:
    """Images and files stay. Citations go, since they count letters in the old text."""
    value = item.get(key)
    if isinstance(value, str):
        return text
    if kind_of(item) not in _WITH_BLOCKS:
        return None
    if not isinstance(value, list):
        return text
    block: Item = {"type": "input_text", "text": text}
    if item.get("role") == "assistant":
        block = {"type": "output_text", "text": text, "annotations": []}
    is_text = [not isinstance(each, dict) or each.get("type") in _TEXT_BLOCKS for each in value]
    others = [each for each, goes in zip(value, is_text, strict=True) if not goes]
    others.insert(is_text.index(True) if any(is_text) else 0, block)
    return others


def _turn(row: Row) -> tuple[Any, Any]:
    return row["branch_id"], row["user_turn_number"]
