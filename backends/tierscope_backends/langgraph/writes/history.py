"""Rollback and fork: the writes that add or copy whole snapshots."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from tierscope_backends.langgraph.checkpoint import ROOT, START, CheckpointRow, read_checkpoint
from tierscope_backends.langgraph.writes.documents import dump, load, load_metadata, with_metadata
from tierscope_backends.langgraph.writes.storage import RecordEdit
from tierscope_backends.langgraph.writes.tree import CheckpointTree
from tierscope_core.errors import Unreadable
from tierscope_core.requests import Fork, Rollback
from tierscope_core.threads import keeps_history

_RESUMES_SUBGRAPHS_FROM = 3
"""The checkpoint format of the first releases that call a subgraph afresh later in a resumed run."""


def roll_back(tree: CheckpointTree, request: Rollback, warnings: list[str]) -> Iterator[RecordEdit]:
    """Add a copy of the target as its sibling. A child would get the target's writes in delta channels."""
    earlier, calls = tree.called_before(request.to), _calls_from(tree, request.to)
    target, head = tree.row(ROOT, request.to), tree.new_id()

    def copy(row: CheckpointRow, new_id: str, **changed: Any) -> RecordEdit:
        metadata = {**load_metadata(row), "source": "fork", **changed}
        return RecordEdit(row.thread, with_new_id(row, load(row.blob), metadata, new_id, request.at))

    yield copy(target, head)
    for ns in filter(keeps_history, tree.subgraphs):
        resumed = tree.newest_of(ns, earlier)
        if call := calls.get(ns):
            yield copy(call, tree.new_id(), parents={**call.metadata().get("parents", {}), ROOT: head})
        elif resumed is None:
            yield _fresh_start(tree, ns, request.at)
        else:
            if resumed != tree.head(ns):
                yield copy(tree.row(ns, resumed), tree.new_id())
            if read_checkpoint(target).format < _RESUMES_SUBGRAPHS_FROM and _is_mid_turn(tree, target):
                warnings.append(
                    f"When LangGraph 0.2 resumes a run, it skips the subgraph {ns}. "
                    "Go on with a new message, or roll back to the end of a turn."
                )


def _is_mid_turn(tree: CheckpointTree, row: CheckpointRow) -> bool:
    """Whether a node ran from it. Old formats do not always say which one is next."""
    children = {(ROOT, key) for key, link in tree.links[ROOT].items() if link.parent == row.id}
    return any(child.metadata().get("source") == "loop" for child in tree.rows(children, complete=False))


def _fresh_start(tree: CheckpointTree, ns: str, at: datetime) -> RecordEdit:
    """Add an empty head for a subgraph that had not been called yet. Its rows stay for a later rollback."""
    row = tree.row(ns, tree.head(ns))
    stored = load(row.blob)
    parts = ("channel_values", "channel_versions", "versions_seen", "pending_sends", "updated_channels")
    empty = {**stored, **{name: type(stored[name])() for name in parts if name in stored}}
    metadata = {"source": "fork", "step": -2, "parents": {ROOT: ""}}
    return RecordEdit(row.thread, with_new_id(row, empty, metadata, tree.new_id(), at)._replace(parent=None))


def _calls_from(tree: CheckpointTree, snapshot: str) -> dict[str, CheckpointRow]:
    """For each stateful subgraph that the snapshot called, the row that took the call's input.

    A resumed run resumes such a subgraph too, and from the end of its previous call it would do nothing.
    """
    calls: dict[str, CheckpointRow] = {}
    for row in tree.rows({(ns, key) for ns, key in tree.called_from(snapshot) if keeps_history(ns)}):
        try:
            takes_input = START in read_checkpoint(row).values
        except Unreadable:
            takes_input = row.metadata().get("source") == "input"
        if takes_input:
            calls.setdefault(row.ns, row)
    return calls


def with_new_id(
    row: CheckpointRow, checkpoint: Any, metadata: dict[str, Any], new_id: str, at: datetime
) -> CheckpointRow:
    read_checkpoint(row)  # refuses a blob that is no checkpoint
    checkpoint = {**checkpoint, "id": new_id, "ts": at.astimezone(UTC).isoformat()}
    # A run that finds its own id here would count as a resume.
    metadata = {key: value for key, value in metadata.items() if key != "run_id"}
    return with_metadata(row._replace(id=new_id, blob=dump(checkpoint, row.blob)), metadata)


def fork(tree: CheckpointTree, request: Fork) -> Iterator[RecordEdit]:
    target = tree.row(ROOT, request.snapshot).id
    earlier = tree.called_before(target)
    finished = {(ROOT, key) for key in tree.lineage(ROOT, target)[1:]}
    finished |= {(ns, key) for ns, key in earlier if not keeps_history(ns)}
    for ns in filter(keeps_history, tree.subgraphs):
        if resumed := tree.newest_of(ns, earlier):
            finished |= {(ns, key) for key in tree.lineage(ns, resumed)}
    if target == tree.head(ROOT):
        # A waiting or crashed thread is cloned as it stands.
        finished |= {(ROOT, target), *tree.called_from(target)}
    calls = {(row.ns, row.id) for row in _calls_from(tree, target).values()}
    copied = finished | calls | {(ROOT, target)}
    for row in tree.rows(copied, complete=False):
        if "thread_id" in row.metadata():
            row = with_metadata(row, {**load_metadata(row), "thread_id": request.new_id})
        yield RecordEdit(request.new_id, row)
    yield from (RecordEdit(request.new_id, write) for write in tree.writes(finished))
    for part in tree.tables.parts(tree.thread, tree.parts_named_by(copied)):
        yield RecordEdit(request.new_id, part)
