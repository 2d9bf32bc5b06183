"""Beliefs: a state key that maps options to probabilities, and how sure the agent was in each turn."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, Literal

from msgspec import Struct

from tierscope_core.errors import InvalidInput, NotFound, Unreadable
from tierscope_core.history import History
from tierscope_core.settings import BeliefSettings
from tierscope_core.threads import ThreadState

Gate = Literal["no-model", "compact", "full"]
Probabilities = dict[str, float]
ReadState = Callable[[str], ThreadState]

_BELIEF_NAME = re.compile(
    r"belie|prob(a|s|$)|posterior|prior(?!it)|distribution|hypothes|likel|odds|weight", re.I
)
_ROUNDING = 0.03
_NOISE = 1e-9
_DEEPEST = 4


class Belief(Struct, frozen=True, kw_only=True):
    """The map as it stood at the end of one turn."""

    turn: int
    snapshot: str
    entropy: float
    """In bits."""
    top: str
    """The likeliest option."""
    gate: Gate
    """What the agent needs at this entropy: no model, the compact state, or retrieval in full."""
    stale: bool
    """Confident, but without evidence for too many turns."""
    probability: float
    """Of `top`."""
    jump: float
    """The change in entropy since the row before, in bits."""
    turns_since_evidence: int
    """For how many turns the map has not changed."""
    channel: str
    probabilities: Probabilities


def entropy(probabilities: Probabilities) -> float:
    """In bits. It is rounded, so that a fair coin gives exactly 1, which is a usual threshold."""
    return round(abs(math.fsum(p * math.log2(p) for p in probabilities.values() if p)), 12)


def gate(bits: float, settings: BeliefSettings) -> Gate:
    if bits < settings.no_model_below:
        return "no-model"
    return "compact" if bits <= settings.compact_up_to else "full"


def belief_channels(state: Mapping[str, Any]) -> list[str]:
    """The dotted paths of the maps that add up to 1, or else of weights that are named like beliefs."""
    maps = dict(_weight_maps(state))
    named = [path for path in maps if _BELIEF_NAME.search(path)]
    whole = [
        path
        for path, weights in maps.items()
        if abs(sum(weights.values()) - 1) <= _ROUNDING
        # Counters such as {"retries": 1, "errors": 0} add up to 1 by chance.
        and (path in named or (len(weights) > 1 and all(weight < 1 for weight in weights.values())))
    ]
    return whole or named


def is_confident(state: Mapping[str, Any], channel: str, settings: BeliefSettings) -> bool:
    value = _value_at(state, channel)
    return not _why_not_weights(value) and entropy(_normalised(value)) < settings.no_model_below


def track_beliefs(
    history: History,
    read: ReadState,
    channel: str | None,
    settings: BeliefSettings,
    warn: Callable[[str], None],
) -> list[Belief]:
    """One row for each turn that has the map. Raises `NotFound`, `InvalidInput` or `Unreadable`."""
    history, read = history.top_graph, cache(read)
    channel = channel or settings.channel or _only_channel(history, read)
    ends = _turn_ends(history) if history.turns else _round_ends(history, read, channel)
    rows: list[Belief] = []
    faults: list[str] = []
    evidence = 0
    for turn, snapshot in ends.items():
        state = read(snapshot)
        value = _value_at(state.state, channel)
        if not state.unreadable and value in (None, {}):
            continue
        if fault := state.unreadable or _why_not_weights(value):
            faults.append(f"in turn {turn}, {fault}")
            continue
        probabilities = _normalised(value)
        if not rows or _differ(probabilities, rows[-1].probabilities):
            evidence = turn
        bits, top = entropy(probabilities), max(probabilities, key=probabilities.__getitem__)
        rows.append(
            Belief(
                turn=turn,
                snapshot=snapshot,
                entropy=bits,
                top=top,
                gate=gate(bits, settings),
                stale=bits < settings.no_model_below and turn - evidence >= settings.stale_after,
                probability=probabilities[top],
                jump=round(bits - rows[-1].entropy, 12) if rows else 0.0,
                turns_since_evidence=turn - evidence,
                channel=channel,
                probabilities=probabilities,
            )
        )
    if not rows and faults:
        raise InvalidInput(
            f'"{channel}" does not map options to probabilities: {faults[-1]}. '
            "Name another key with --channel."
        )
    if not rows:
        raise NotFound(
            f'Thread {history.thread.id} has no value for "{channel}". {_describe_keys(read(history.head))}'
        )
    if faults:
        warn(f'{len(faults)} turns of "{channel}" were left out: {faults[0]}.')
    return rows


def _only_channel(history: History, read: ReadState) -> str:
    # An agent may empty its map once it has decided, so earlier turns count too.
    for snapshot in reversed(
        [*_turn_ends(history).values(), history.head] if history.turns else history.lineage
    ):
        found = belief_channels(read(snapshot).state)
        if len(found) > 1:
            raise InvalidInput(
                f"Several state keys hold probabilities: {', '.join(found)}. Choose with --channel."
            )
        if found:
            return found[0]
    head = read(history.head)
    if head.unreadable:
        raise Unreadable(f"The state of thread {history.thread.id} cannot be read: {head.unreadable}")
    raise NotFound(
        f"No state key of thread {history.thread.id} maps options to probabilities. {_describe_keys(head)} "
        "To read a map of weights as beliefs, name it with --channel."
    )


def _turn_ends(history: History) -> dict[int, str]:
    ends: dict[int, str] = {}
    for snapshot in map(history.snapshot, history.lineage):
        # The snapshot that receives the next turn's input still holds this turn's state. Skip it.
        if snapshot.turn and (snapshot.trigger != "input" or snapshot.turn not in ends):
            ends[snapshot.turn] = snapshot.id
    return ends


def _round_ends(history: History, read: ReadState, channel: str) -> dict[int, str]:
    """The ends of turns in a thread with no user messages.

    A turn is then one run, or one lap of a loop. A second change to the map starts a new turn too.
    """
    ends: list[str] = []
    ran: set[str] = set()
    before, changed, begun = None, False, False
    for snapshot in map(history.snapshot, history.lineage):
        value = _value_at(read(snapshot.id).state, channel)
        nodes = set(snapshot.nodes) - {"__start__"}
        changes = value != before and snapshot.nodes != ("__start__",)
        if snapshot.trigger in ("input", "update") or nodes & ran or (changes and changed):
            ran, changed, begun = set(), False, False
        ran, changed, before = ran | nodes, changed or changes, value
        if begun:
            ends[-1] = snapshot.id
        elif snapshot.trigger != "input":
            ends.append(snapshot.id)
            begun = True
    return dict(enumerate(ends, 1))


def _weight_maps(
    state: Mapping[str, Any], above: tuple[str, ...] = ()
) -> Iterator[tuple[str, dict[str, float]]]:
    for key, value in state.items():
        path = (*above, str(key))
        if not _why_not_weights(value):
            yield ".".join(path), value
        elif isinstance(value, dict) and len(path) < _DEEPEST:
            yield from _weight_maps(value, path)


def _value_at(state: Any, path: str) -> Any:
    """The value at a dotted path. A key may itself hold a dot."""
    if not isinstance(state, dict):
        return None
    if path in state:
        return state[path]
    inner = (
        _value_at(value, path[len(f"{key}.") :]) for key, value in state.items() if path.startswith(f"{key}.")
    )
    return next((value for value in inner if value is not None), None)


def _why_not_weights(value: Any) -> str | None:
    if not isinstance(value, dict):
        return "it is not a map"
    for option, weight in value.items():
        if isinstance(weight, bool) or not isinstance(weight, int | float) or not abs(weight) < 1e308:
            return f'the value of "{option}" is not a finite number'
        if weight < 0:
            return f'the value of "{option}" is negative'
    return None if any(value.values()) else "its values add up to 0"


def _normalised(weights: dict[Any, float]) -> Probabilities:
    total = sum(weights.values())
    return {str(option): weight / total for option, weight in weights.items()}


def _differ(a: Probabilities, b: Probabilities) -> bool:
    """Ignores the last digits, which move whenever an agent normalises the same map again."""
    return any(not math.isclose(a.get(key, 0), b.get(key, 0), rel_tol=_NOISE) for key in a.keys() | b.keys())


def _describe_keys(head: ThreadState) -> str:
    return f"Its keys are: {', '.join(head.state)}." if head.state else "It has no keys besides its messages."
