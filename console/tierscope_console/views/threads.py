"""A snapshot as a row of a thread's history, and the gates of its beliefs."""

from typing import TYPE_CHECKING

from tierscope_console.views.text import Span

if TYPE_CHECKING:
    from tierscope import Snapshot
    from tierscope_core.messages import MessageDiff

GATE_COLOURS = {"no-model": "$success", "compact": "$primary", "full": "$orange"}
NOTABLE_JUMP_BITS = 0.5


def node_name(snapshot: "Snapshot") -> str:
    """The nodes that wrote it, after the subgraphs that they ran in."""
    # A namespace is `node:task-id`, with `|` between nested graphs.
    graphs = [level.partition(":")[0] for level in snapshot.ns.split("|") if level]
    return "/".join([*graphs, ",".join(snapshot.nodes) or snapshot.trigger or "-"])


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


def change_counts(change: "MessageDiff") -> list[Span]:
    """How many messages a snapshot removed, changed and added."""
    kinds = (
        ("-", change.removed, "$error"),
        ("~", change.changed, "$warning"),
        ("+", change.added, "$success"),
    )
    return [Span(f"{sign}{len(messages)}", style) for sign, messages, style in kinds if messages]
