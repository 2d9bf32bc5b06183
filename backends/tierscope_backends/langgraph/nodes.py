"""Which nodes run next, and which just ran. LangGraph stores neither: both follow from channel versions."""

from collections.abc import Mapping
from typing import Any

from tierscope_backends.langgraph.blobs import plain_or_cause
from tierscope_backends.langgraph.checkpoint import INTERRUPT, START, Checkpoint, is_bookkeeping

Edges = Mapping[str, set[str]]
"""For each node, the nodes that its plain edges lead to. Formats before 3 do not store the target."""

NAMED_EDGES_FROM = 3


def next_nodes(checkpoint: Checkpoint, edges: Edges) -> list[str]:
    triggered = {
        node
        for channel in checkpoint.values
        for node in _targets(channel, checkpoint, edges)
        if _order(checkpoint.versions.get(channel)) > _order(checkpoint.seen.get(node, {}).get(channel))
    }
    return [*sent_to(checkpoint), *sorted(triggered)]


def sent_to(checkpoint: Checkpoint) -> list[str]:
    sends = plain_or_cause(checkpoint.sends)
    return (
        [str(send.get("node")) for send in sends if isinstance(send, dict)] if isinstance(sends, list) else []
    )


def nodes_run(parent: Checkpoint, child: Checkpoint) -> list[str]:
    pulled = [
        node
        for node, seen in child.seen.items()
        if seen and seen != parent.seen.get(node) and node != INTERRUPT
    ]
    return list(dict.fromkeys([*sent_to(parent), *pulled]))


def learn_edges(checkpoint: Checkpoint, edges: dict[str, set[str]]) -> None:
    """Note each edge that has been followed, and each node by name."""
    if checkpoint.format >= NAMED_EDGES_FROM:
        return
    for node, seen in checkpoint.seen.items():
        if not is_bookkeeping(node):
            edges.setdefault(node, set())
            for channel in seen:
                if not is_bookkeeping(channel):
                    edges.setdefault(channel, set()).add(node)


def _targets(channel: str, checkpoint: Checkpoint, edges: Edges) -> list[str]:
    if channel == START:
        return [START]
    if not channel.startswith(("branch:", "start:", "join:")):
        return list(edges.get(channel, ())) if checkpoint.format < NAMED_EDGES_FROM else []
    value = plain_or_cause(checkpoint.values[channel])
    if isinstance(value, list) and len(value) == 2 and isinstance(value[1], bool):
        # A deferred node waits until nothing else is left to run.
        value, finished = value
        if not finished:
            return []
    sources, _, node = channel.partition(":")[2].rpartition(":")
    if channel.startswith("join:"):
        arrived = value if isinstance(value, list) else []
        return [node] if all(source in arrived for source in sources.split("+")) else []
    # Old formats close a conditional edge with `branch:A:condition::then`, which names no node.
    return [] if channel.endswith("::then") else [node]


def _order(version: Any) -> str:
    return f"{version:032.0f}" if isinstance(version, int | float) else version or ""
