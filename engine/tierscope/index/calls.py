"""The tool calls of a thread, each with its result, and the state keys that its steps set."""

import json
from collections import defaultdict, deque
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any

from msgspec import Struct

from tierscope_core.facts import Fact
from tierscope_core.history import History, Life
from tierscope_core.messages import ToolCall
from tierscope_core.util.times import seconds

LONGEST_RESULT = 200_000
"""In characters. The rest of a result is not looked at for facts."""
RECORDED_WRITE = "state_delta"
"""Stands for the tool where a step itself records that it wrote a fact. It is Google ADK's word."""


class Call(Struct, frozen=True, kw_only=True):
    source: str
    thread: str
    owner: str | None
    turn: int | None
    snapshot: str
    """The first snapshot that has the result, or else the call."""
    began: datetime | None
    ended: datetime | None
    tool: str
    """For a state key, its name."""
    in_state: bool = False
    args: Any = None
    result: str | None = None
    """None if the call was never answered. For a state key, its value as JSON."""
    failed: bool = False
    id: str | None = None
    message: str | None = None
    """The id of the message that holds the result."""
    saved: Fact | None = None
    """For a recorded write, the fact as it was left."""


def calls_in(history: History) -> list[Call]:
    """On every branch and in every subgraph, since a write stays when its branch is left."""
    found = [*_tool_calls(history), *_state_writes(history)]
    return sorted(found, key=lambda call: seconds(call.began))


def _tool_calls(history: History) -> Iterator[Call]:
    waiting: defaultdict[str | None, deque[tuple[Life, ToolCall]]] = defaultdict(deque)
    asked: set[tuple[str | None, str]] = set()
    for life in history.lives:
        message = life.message
        for call in message.tool_calls:
            # A message that is edited comes again, with the calls that it had.
            if not (message.id and (message.id, call.id or call.text) in asked):
                asked.add((message.id, call.id or call.text))
                waiting[call.id].append((life, call))
        if message.role == "tool" and waiting[message.tool_call_id]:
            yield _call(history, *waiting[message.tool_call_id].popleft(), life)
    for unanswered in waiting.values():
        yield from (_call(history, life, call, None) for life, call in unanswered)


def _call(history: History, asked: Life, call: ToolCall, answer: Life | None) -> Call:
    thread, last = history.thread, (answer or asked).came
    # Where a whole turn is saved at once, the call began some time after the snapshot before.
    before = last.parent if answer and answer.came.id == asked.came.id else asked.came.id
    return Call(
        source=thread.source,
        thread=thread.id,
        owner=history.owner_at(last),
        turn=asked.turn or None,
        snapshot=last.id,
        began=(history.snapshot(before) if before and before in history else last).created_at,
        ended=last.created_at,
        tool=call.name,
        args=call.args,
        result=answer.message.text[:LONGEST_RESULT] if answer else None,
        failed=bool(answer and answer.message.failed),
        id=call.id,
        message=answer.message.id if answer else None,
    )


def _state_writes(history: History) -> Iterator[Call]:
    for snapshot in history.snapshots:
        step = history.step(snapshot.id)
        write = partial(
            Call,
            source=history.thread.source,
            thread=history.thread.id,
            owner=history.owner_at(snapshot),
            turn=snapshot.turn,
            snapshot=snapshot.id,
            began=snapshot.created_at,
            ended=snapshot.created_at,
            in_state=True,
        )
        for key, value in step.wrote.items():
            yield write(tool=key, result=json.dumps(value, ensure_ascii=False, default=str, skipkeys=True))
        yield from (write(tool=RECORDED_WRITE, args={"id": fact.id}, saved=fact) for fact in step.saved)
