"""What a thread keeps in its state beside the messages and summaries, such as a profile or notes."""

from collections.abc import Iterator
from heapq import nlargest
from itertools import islice
from typing import Any

from tierscope.index.passages import Said
from tierscope.why.turn_state import TurnState
from tierscope_core.errors import NotFound
from tierscope_core.messages import Message
from tierscope_core.text.terms import terms
from tierscope_core.threads import Thread, ThreadQuery, ThreadState

_EARLIER_TURNS = 30
_OTHER_THREADS = 20
_VALUES_OF_A_KEY = 2000
_CHARACTERS_OF_A_VALUE = 20_000
_LINES_OF_A_FILE = 20
_DEEPEST = 12
_SUMMARISED_AWAY = "/conversation_history"
"""Where Deep Agents files the messages that a summary replaced."""
_SPEAKERS = ("human", "user", "ai", "assistant", "tool")


def in_the_turn(turn_state: TurnState, wanted: frozenset[str]) -> list[Said]:
    """The values that share a term with `wanted`, in the state from which the turn was answered."""
    if not turn_state.has_state:
        return []
    state = turn_state.threads.show(turn_state.thread, turn_state.request.snapshot)
    return list(_values(turn_state, turn_state.thread, state, turn_state.turn, wanted, set()))


def in_the_past(turn_state: TurnState, wanted: frozenset[str]) -> list[Said]:
    """The same for the ends of earlier turns, and of the owner's other threads. No index holds these."""
    found: list[Said] = []
    seen: set[str] = set()
    earlier = (
        turn_state.history.turns[: max(0, turn_state.turn - 1)][-_EARLIER_TURNS:]
        if turn_state.has_state
        else []
    )
    for turn in reversed(earlier):
        state = turn_state.threads.show(turn_state.thread, turn.last)
        found += _values(turn_state, turn_state.thread, state, turn.number, wanted, seen)
    theirs = (
        turn_state.threads.scan(ThreadQuery(owner=turn_state.owner, until=turn_state.moment))
        if turn_state.owner
        else []
    )
    for thread in islice((each for each in theirs if each.id != turn_state.thread.id), _OTHER_THREADS):
        try:
            state = turn_state.threads.show(thread, _last_by_then(turn_state, thread))
        except NotFound:
            continue  # deleted or pruned since it was listed
        found += _values(turn_state, thread, state, None, wanted, seen)
    return [said for said in found if turn_state.place(said)]


def _last_by_then(turn_state: TurnState, thread: Thread) -> str:
    if not (turn_state.moment and thread.updated_at and thread.updated_at > turn_state.moment):
        return thread.head
    snapshots = reversed(turn_state.threads.history(thread))
    earlier = (s.id for s in snapshots if not s.ns and s.created_at and s.created_at <= turn_state.moment)
    return next(earlier, thread.head)


def _values(
    turn_state: TurnState,
    thread: Thread,
    state: ThreadState,
    turn: int | None,
    wanted: frozenset[str],
    seen: set[str],
) -> Iterator[Said]:
    summaries = turn_state.history.summaries_at(state.id) if state.id in turn_state.history else {}
    for key, value in state.state.items():
        for line in islice(
            _lines(_narrowed(value, wanted), (key,)),
            0 if key in summaries or key in turn_state.memory.tools else _VALUES_OF_A_KEY,
        ):
            if line not in seen and not wanted.isdisjoint(terms(line)):
                yield Said(
                    source=thread.source,
                    thread=thread.id,
                    owner=turn_state.owner,
                    message=Message(id=None, role="system", text=line),
                    snapshot=state.id,
                    at=state.created_at,
                    turn=turn or None,
                    status="present",
                    state_key=key,
                )
            seen.add(line)


def _narrowed(value: Any, wanted: frozenset[str]) -> Any:
    """Of a long file, such as a tool result that was moved out of the messages, the lines that may matter."""
    if not isinstance(value, dict):
        return value

    def lines(text: str) -> list[str]:
        return nlargest(
            _LINES_OF_A_FILE, text.splitlines(), key=lambda line: sum(t in line.lower() for t in wanted)
        )

    return {
        key: lines(each) if isinstance(each, str) and len(each) > _CHARACTERS_OF_A_VALUE else each
        for key, each in value.items()
    }


def _lines(value: Any, path: tuple[str, ...], depth: int = 0) -> Iterator[str]:
    """A short value says little without the keys that lead to it: `profile loyalty tier: platinum`."""
    if depth > _DEEPEST or value in (None, "") or value is False:
        return
    if isinstance(value, dict):
        # Messages under another key are a copy made for the model, such as `llm_input_messages`.
        if "content" in value and (value.get("role") or value.get("type")) in _SPEAKERS:
            return
        for key, inner in value.items():
            if not str(key).startswith(_SUMMARISED_AWAY):
                yield from _lines(inner, (*path, str(key)), depth + 1)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _lines(inner, path, depth + 1)
    else:
        yield f"{' '.join(path).replace('_', ' ')}: {str(value)[:_CHARACTERS_OF_A_VALUE]}"
