"""What a thread keeps in its state beside the messages and summaries, such as a profile or notes."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from tierscope.index.passages import Said
from tierscope.why.turn_state import Scene
from tierscope_core.errors import NotFound
from tierscope_core.messages import Message
from tierscope_core.text.terms import terms
from tierscope_core.threads import Thread, ThreadState

_EARLIER_TURNS = 30
_OTHER_THREADS = 20
_VALUES_OF_A_KEY = 2000
_CHARACTERS_OF_A_VALUE = 20_000
_DEEPEST = 12
_SPEAKERS = ("human", "user", "ai", "assistant", "tool")


def in_the_turn(scene: Scene, wanted: frozenset[str]) -> list[Said]:
    """The values that share a term with `wanted`, in the state from which the turn was answered."""
    if not scene.has_state:
        return []
    state = scene.threads.show(scene.thread, scene.request.snapshot)
    return list(_values(scene, scene.thread, state, scene.turn, wanted, set()))


def in_the_past(scene: Scene, wanted: frozenset[str]) -> list[Said]:
    """The same for the ends of earlier turns, and of the owner's other threads. No index holds these."""
    found: list[Said] = []
    seen: set[str] = set()
    earlier = scene.history.turns[: max(0, scene.turn - 1)][-_EARLIER_TURNS:] if scene.has_state else []
    for turn in reversed(earlier):
        state = scene.threads.show(scene.thread, turn.last)
        found += _values(scene, scene.thread, state, turn.number, wanted, seen)
    theirs = scene.threads.list(owner=scene.owner, until=scene.moment) if scene.owner else []
    for thread in islice((each for each in theirs if each.id != scene.thread.id), _OTHER_THREADS):
        try:
            state = scene.threads.show(thread, _last_by_then(scene, thread))
        except NotFound:
            continue  # deleted or pruned since it was listed
        found += _values(scene, thread, state, None, wanted, seen)
    return [said for said in found if scene.place(said)]


def _last_by_then(scene: Scene, thread: Thread) -> str:
    if not (scene.moment and thread.updated_at and thread.updated_at > scene.moment):
        return thread.head
    snapshots = reversed(scene.threads.history(thread))
    earlier = (s.id for s in snapshots if not s.ns and s.created_at and s.created_at <= scene.moment)
    return next(earlier, thread.head)


def _values(
    scene: Scene, thread: Thread, state: ThreadState, turn: int | None, wanted: frozenset[str], seen: set[str]
) -> Iterator[Said]:
    summaries = scene.history.summaries_at(state.id) if state.id in scene.history else {}
    for key, value in state.state.items():
        for line in islice(_lines(value, (key,)), 0 if key in summaries else _VALUES_OF_A_KEY):
            if line not in seen and not wanted.isdisjoint(terms(line)):
                yield Said(
                    source=thread.source,
                    thread=thread.id,
                    owner=scene.owner,
                    message=Message(id=None, role="system", text=line),
                    snapshot=state.id,
                    at=state.created_at,
                    turn=turn or None,
                    status="present",
                    state_key=key,
                )
            seen.add(line)


def _lines(value: Any, path: tuple[str, ...], depth: int = 0) -> Iterator[str]:
    """A short value says little without the keys that lead to it: `profile loyalty tier: platinum`."""
    if depth > _DEEPEST or value in (None, "") or value is False:
        return
    if isinstance(value, dict):
        # Messages under another key are a copy made for the model, such as `llm_input_messages`.
        if "content" in value and (value.get("role") or value.get("type")) in _SPEAKERS:
            return
        for key, inner in value.items():
            yield from _lines(inner, (*path, str(key)), depth + 1)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _lines(inner, path, depth + 1)
    else:
        yield f"{' '.join(path).replace('_', ' ')}: {str(value)[:_CHARACTERS_OF_A_VALUE]}"
