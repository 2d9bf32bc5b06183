"""Put requests together again from the pieces that they share."""

import json
import sqlite3
from collections.abc import Iterable
from itertools import chain
from typing import Any

from tierscope_core.kit.chat_formats import read_message
from tierscope_core.messages import Message
from tierscope_core.recordings import Block

_REACHED = """
    WITH RECURSIVE used(id) AS (
        SELECT value FROM json_each(?)
        UNION SELECT ref.value FROM used JOIN pieces USING (id), json_each(pieces.refs) ref
    ) SELECT id, data, refs FROM used JOIN pieces USING (id)"""


class Pieces:
    """Those that some roots lead to. A missing or damaged one raises `LookupError` or `ValueError`."""

    def __init__(self, db: sqlite3.Connection, roots: Iterable[int]) -> None:
        rows = db.execute(_REACHED, (json.dumps([*roots]),))
        self._rows = {key: (data, json.loads(refs or "[]")) for key, data, refs in rows}
        self._messages: dict[int, tuple[Message, ...]] = {}
        self._tools: dict[int, tuple[Block, ...]] = {}

    def messages(self, key: int) -> tuple[Message, ...]:
        if key not in self._messages:
            data, refs = self._rows[key]
            if data is None:
                self._messages[key] = tuple(chain.from_iterable(map(self.messages, refs)))
            else:
                self._messages[key] = (_message(json.loads(data), json.loads(self._rows[refs[0]][0])),)
        return self._messages[key]

    def tools(self, key: int) -> tuple[Block, ...]:
        if key not in self._tools:
            data, refs = self._rows[key]
            listed = chain.from_iterable(map(self.tools, refs))
            self._tools[key] = tuple(listed) if data is None else (_tool(json.loads(data)),)
        return self._tools[key]


def _message(envelope: dict[str, Any], content: Any) -> Message:
    # OpenAI's Responses API lists calls and their results as items with no role.
    if envelope.get("type") == "function_call":
        envelope = {"role": "assistant", "tool_calls": [envelope]}
    elif envelope.get("type") == "function_call_output":
        envelope, content = {"role": "tool", "tool_call_id": envelope.get("call_id")}, envelope.get("output")
    whole = envelope | {"content": envelope.get("parts") if content is None else content}
    return read_message(whole) or Message(id=None, role="system", text=json.dumps(whole, ensure_ascii=False))


def _tool(schema: Any) -> Block:
    holders = [schema.get("function"), schema.get("toolSpec"), schema] if isinstance(schema, dict) else []
    names = (h.get("name") or h.get("title") or h.get("type") for h in holders if isinstance(h, dict))
    return Block(str(next(filter(None, names), "?")), json.dumps(schema, ensure_ascii=False))
