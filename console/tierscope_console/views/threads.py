"""A snapshot as a row of a thread's history, its state, and the gates of its beliefs."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tierscope_console.views.text import Span

if TYPE_CHECKING:
    from tierscope import Snapshot
    from tierscope_core.history import History
    from tierscope_core.messages import MessageDiff

GATE_COLOURS = {"no-model": "$success", "compact": "$primary", "full": "$orange"}
NOTABLE_JUMP_BITS = 0.5


def graph_names(snapshot: "Snapshot") -> list[str]:
    """The subgraphs that it ran in, the outermost first."""
    # A namespace is `node:task-id`, with `|` between nested graphs.
    return [level.partition(":")[0] for level in snapshot.ns.split("|") if level]


def node_name(snapshot: "Snapshot") -> str:
    """The nodes that wrote it, after the subgraphs that they ran in."""
    return "/".join([*graph_names(snapshot), ",".join(snapshot.nodes) or snapshot.trigger or "-"])


def snapshot_marks(snapshot: "Snapshot") -> list[str]:
    """The gravest comes first."""
    marks = {
        "unreadable": bool(snapshot.unreadable),
        "error": snapshot.failed,
        "interrupt": snapshot.interrupted,
        "compaction": snapshot.compacted,
        "abandoned": snapshot.abandoned,
    }
    return [mark for mark, holds in marks.items() if holds]


def idle_steps(history: "History") -> set[str]:
    """The snapshots whose nodes changed neither messages nor state, as most middleware does.

    One that has a mark, or at which a branch or a subgraph starts or ends, is not among them.
    """
    snapshots = history.snapshots
    children = Counter(snapshot.parent for snapshot in snapshots)
    callers = {snapshot.called_from for snapshot in snapshots}
    return {
        snapshot.id
        for snapshot in snapshots
        if snapshot.trigger == "loop"
        and history.step(snapshot.id).same_state
        and not change_counts(history.change(snapshot.id))
        and not (snapshot.failed or snapshot.interrupted or snapshot.id in callers)
        and children[snapshot.id] == children[snapshot.parent] == 1
    }


def state_values(state: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    """Each value with its kind and its key. Deep Agents' files come one by one, under their paths."""
    for key, value in state.items():
        if key == "files" and isinstance(value, dict) and value and all(p.startswith("/") for p in value):
            yield from (("file", path, content) for path, content in value.items())
        else:
            yield "state", key, value


def change_counts(change: "MessageDiff") -> list[Span]:
    """How many messages a snapshot removed, changed and added."""
    kinds = (
        ("-", change.removed, "$error"),
        ("~", change.changed, "$warning"),
        ("+", change.added, "$success"),
    )
    return [Span(f"{sign}{len(messages)}", style) for sign, messages, style in kinds if messages]
