"""Give each model call its thread and owner, and count it once however often it was traced."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from msgspec import Struct

from tierscope_backends.otel.file import Call, Node, Place
from tierscope_backends.otel.labels import NODE, THREAD_KEYS

_DEEPEST = 200


class Placed(Struct, frozen=True, gc=False):
    id: str
    trace: str
    call: Call
    names: tuple[str, ...]
    """Every id that it has for its conversation, the best first."""
    owner: str | None
    node: str | None
    checkpointed: bool
    in_tool: bool
    agent: Place | None
    """The span of the agent that made it."""

    @property
    def thread(self) -> str:
        return self.names[0] if self.names else self.trace


def placed_calls(nodes: Mapping[tuple[str, str], Node], owner_keys: Sequence[str]) -> list[Placed]:
    """Oldest first."""
    calls = [(node.call, _lineage(node, nodes)) for node in nodes.values() if node.call]
    repeats = {*_nested_repeats(calls)}
    placed = [_placed(call, lineage, owner_keys) for call, lineage in calls if call.offset not in repeats]
    placed.sort(key=lambda each: (each.call.start, -each.call.end))
    repeats = {*_unlinked_repeats(placed)}
    return [each for each in placed if each.call.offset not in repeats]


def _lineage(node: Node, nodes: Mapping[tuple[str, str], Node]) -> list[Node]:
    """The span, then its ancestors. Damaged ids may form a ring."""
    lineage = [node]
    while len(lineage) < _DEEPEST and (parent := nodes.get((node.trace, lineage[-1].parent))):
        if parent is node:
            break
        lineage.append(parent)
    return lineage


def _placed(call: Call, lineage: list[Node], owner_keys: Sequence[str]) -> Placed:
    """The nearest span's label wins, except that a subagent belongs to the thread of the tool that ran it."""
    span = lineage[0]
    tool = max((at for at, node in enumerate(lineage) if node.kind == "tool"), default=0)
    own = dict(span.resource) | {key: value for node in reversed(lineage) for key, value in node.labels}
    outer = {key: value for node in reversed(lineage[tool:]) for key, value in node.labels} if tool else own
    naming = own if outer.keys().isdisjoint(THREAD_KEYS) else outer
    return Placed(
        id=f"{span.id}-{span.trace[-8:]}",
        trace=span.trace,
        call=call,
        names=tuple(dict.fromkeys(naming[key] for key in THREAD_KEYS if key in naming)),
        owner=next((own[key] for key in owner_keys if key in own), None),
        node=own.get(NODE),
        checkpointed=NODE in naming and THREAD_KEYS[0] in naming,
        in_tool=bool(tool),
        agent=next((node.agent for node in lineage if node.kind in ("agent", "tool")), None),
    )


def _nested_repeats(calls: list[tuple[Call, list[Node]]]) -> Iterator[int]:
    """The framework's span wins over its client's, unless it lacks the content or covers several calls."""
    within: dict[Call, list[Call]] = {}
    for call, lineage in calls:
        above = takewhile(lambda node: node.kind != "tool", lineage[1:])
        if outer := next((node.call for node in above if node.call), None):
            within.setdefault(outer, []).append(call)
    for outer, inner in within.items():
        if outer.lack or sum(not (call.lack or call.failed) for call in inner) > 1:
            yield outer.offset
        else:
            yield from (call.offset for call in inner)


def _unlinked_repeats(placed: list[Placed]) -> Iterator[int]:
    """LangChain's callbacks do not make their span the current one, so a client's span is not its child."""
    running: dict[str, list[Placed]] = {}
    for inner in placed:
        outer = None
        for scope, calls in running.items():
            if scope != inner.call.scope:
                calls[:] = [each for each in calls if each.call.end > inner.call.start]
                outer = outer or next((each for each in calls if _is_repeat(inner, each)), None)
        if outer is None:
            running.setdefault(inner.call.scope, []).append(inner)
        else:
            yield (outer if outer.call.lack and not inner.call.lack else inner).call.offset


def _is_repeat(inner: Placed, outer: Placed) -> bool:
    a, b = inner.call, outer.call
    if a.end > b.end or (inner.names and {*inner.names}.isdisjoint(outer.names)):
        return False
    if a.usage and b.usage and a.usage.input_tokens and b.usage.input_tokens:
        return (a.usage.input_tokens, a.usage.output_tokens) == (b.usage.input_tokens, b.usage.output_tokens)
    return a.ending is not None and a.ending == b.ending
