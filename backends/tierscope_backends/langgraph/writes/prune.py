"""Drop a thread's old snapshots, and keep or store whatever the others are rebuilt from."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache, partial
from typing import Any

from tierscope_backends.langgraph.checkpoint import (
    DELTA_COUNTERS,
    ROOT,
    CheckpointRow,
    read_checkpoint,
    time_of_id,
)
from tierscope_backends.langgraph.conversation import USUAL_CHANNEL
from tierscope_backends.langgraph.writes.channels import ChannelEditor
from tierscope_backends.langgraph.writes.deltas import known_value, usual_encoding
from tierscope_backends.langgraph.writes.documents import (
    delta_snapshot,
    dump,
    is_packed,
    load_metadata,
    with_metadata,
)
from tierscope_backends.langgraph.writes.storage import RecordEdit
from tierscope_backends.langgraph.writes.tree import CheckpointTree
from tierscope_core.errors import Unreadable
from tierscope_core.requests import Prune
from tierscope_core.threads import keeps_history

KnownValues = Callable[[str, str], dict[str, Any]]
"""For a namespace and a snapshot, the delta channels that it does not store and that can be rebuilt."""


def prune(tree: CheckpointTree, request: Prune, warnings: list[str]) -> Iterator[RecordEdit]:
    kept: dict[str, set[str]] = {}
    known = cache(partial(_known_values, tree))
    for ns in [ROOT, *filter(keeps_history, tree.subgraphs)]:
        wanted = set(tree.lineage(ns, tree.head(ns))[: request.keep])
        if ns != ROOT:
            # A rollback to a snapshot that stays needs the subgraph as it was then.
            wanted |= {key for key, link in tree.links[ns].items() if link.caller in kept[ROOT]}
            wanted |= set(filter(None, [tree.newest_of(ns, tree.called_before(min(kept[ROOT])))]))
        if since := request.older_than:
            wanted |= {key for key in tree.links[ns] if _made_since(tree, ns, key, since)}
        wanted |= _senders(tree, ns, wanted)
        kept[ns] = _with_delta_seeds(tree, ns, wanted, known)
        if kept[ns] != wanted:
            warnings.append("Some older snapshots are kept: a delta channel is rebuilt from their writes.")
    dropped = {
        (ns, key)
        for ns, links in tree.links.items()
        for key, link in links.items()
        if not (key in kept[ns] if ns in kept else link.caller in kept[ROOT])
    }
    yield from _dropped(tree, dropped)
    cut_off = {(ns, key) for ns in kept for key in kept[ns] if (ns, tree.links[ns][key].parent) in dropped}
    for row in tree.rows(cut_off):
        yield from _as_first(tree, row, known(row.ns, row.id))


def _known_values(tree: CheckpointTree, ns: str, key: str) -> dict[str, Any]:
    row = tree.row(ns, key)
    try:
        checkpoint = read_checkpoint(row)
    except Unreadable:
        return {}
    if row.parts is None and not is_packed(row.blob):
        return {}
    unstored = (tree.delta_channels[ns] & checkpoint.versions.keys()) - checkpoint.values.keys()
    values = {channel: known_value(tree, row, channel) for channel in sorted(unstored)}
    return {channel: value for channel, value in values.items() if value is not None}


def _as_first(tree: CheckpointTree, row: CheckpointRow, values: dict[str, Any]) -> Iterator[RecordEdit]:
    """Cut the row from its parent, and store in it the values that its ancestors' writes added up to."""
    if values:
        stored, metadata, like = ChannelEditor(row), load_metadata(row), usual_encoding(tree)
        for channel, value in values.items():
            stored.add_version(channel, delta_snapshot(value), like)
            if isinstance(counters := metadata.get(DELTA_COUNTERS), dict):
                counters.pop(channel, None)
        yield from (RecordEdit(row.thread, part) for part in stored.added)
        row = with_metadata(row._replace(blob=dump(stored.checkpoint, row.blob)), metadata)
    yield RecordEdit(row.thread, row._replace(parent=None))


def _made_since(tree: CheckpointTree, ns: str, key: str, since: datetime) -> bool:
    """A snapshot that tierscope added has an old id, so the time inside it counts first."""
    try:
        made = read_checkpoint(tree.row(ns, key)).created_at or time_of_id(key)
    except Unreadable:
        made = time_of_id(key)
    return made is None or made >= since


def _senders(tree: CheckpointTree, ns: str, wanted: set[str]) -> set[str]:
    """The parents whose writes are the only record of a wanted snapshot's sends."""
    oldest = {(ns, key) for key in wanted if tree.links[ns][key].parent not in wanted}
    return {row.parent for row in tree.rows(oldest) if row.sent and row.parent in tree.links[ns]}


def _with_delta_seeds(tree: CheckpointTree, ns: str, wanted: set[str], known: KnownValues) -> set[str]:
    """Add ancestors until each delta channel is stored or can be rebuilt. Else it would come back empty."""
    kept, deltas = set(wanted), tree.delta_channels[ns]
    starts = [key for key in wanted if tree.links[ns][key].parent not in wanted]
    rebuilt = {channel for start in starts for channel in known(ns, start)}
    for start in starts:
        missing = (deltas | {USUAL_CHANNEL}) - known(ns, start).keys()
        for key in tree.lineage(ns, start):
            kept.add(key)
            try:
                checkpoint = read_checkpoint(tree.row(ns, key))
                unstored = checkpoint.versions.keys() - checkpoint.values.keys()
            except Unreadable:
                unstored = deltas
            missing &= unstored
            # The oldest snapshot that stays is the one that will hold the rebuilt values.
            if not missing and rebuilt & unstored <= known(ns, key).keys():
                break
    return kept


def _dropped(tree: CheckpointTree, keys: set[tuple[str, str]]) -> Iterator[RecordEdit]:
    yield from (RecordEdit(tree.thread, row, drop=True) for row in tree.rows(keys, complete=False))
    yield from (RecordEdit(tree.thread, write, drop=True) for write in tree.writes(keys))
    if keys:
        left = {(ns, key) for ns, links in tree.links.items() for key in links} - keys
        spaces = {ns for ns, _ in keys}
        unused = tree.tables.part_keys(tree.thread) - tree.parts_named_by(left)
        for part in tree.tables.parts(tree.thread, {key for key in unused if key[0] in spaces}):
            yield RecordEdit(tree.thread, part, drop=True)
