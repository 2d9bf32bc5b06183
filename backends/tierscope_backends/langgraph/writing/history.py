"""Recipes that add, copy or drop whole snapshots."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from tierscope_backends.langgraph.checkpoint import ROOT, START, Row, read_checkpoint, time_of_id
from tierscope_backends.langgraph.conversation import USUAL_CHANNEL
from tierscope_backends.langgraph.writing.documents import dump, load, load_metadata, with_metadata
from tierscope_backends.langgraph.writing.outline import Outline
from tierscope_backends.langgraph.writing.storage import Edit
from tierscope_core.errors import Unreadable
from tierscope_core.requests import Fork, Prune, Rollback
from tierscope_core.threads import keeps_history

_RESUMES_SUBGRAPHS_FROM = 3
"""The checkpoint format of the first releases that call a subgraph afresh later in a resumed run."""


def roll_back(outline: Outline, request: Rollback, warnings: list[str]) -> Iterator[Edit]:
    """The copy is the target's sibling: as its child, it would replay the target's writes into deltas."""
    earlier, calls = outline.called_before(request.to), _calls_from(outline, request.to)
    target, head = outline.row(ROOT, request.to), outline.new_id()

    def copy(row: Row, new_id: str, **changed: Any) -> Edit:
        metadata = {**load_metadata(row), "source": "fork", **changed}
        return Edit(row.thread, reissued(row, load(row.blob), metadata, new_id, request.at))

    yield copy(target, head)
    for ns in filter(keeps_history, outline.subgraphs):
        resumed = outline.newest_of(ns, earlier)
        if call := calls.get(ns):
            yield copy(call, outline.new_id(), parents={**call.metadata().get("parents", {}), ROOT: head})
        elif resumed is None:
            yield _fresh_start(outline, ns, request.at)
        else:
            if resumed != outline.head(ns):
                yield copy(outline.row(ns, resumed), outline.new_id())
            if read_checkpoint(target).format < _RESUMES_SUBGRAPHS_FROM and _is_mid_turn(outline, target):
                warnings.append(
                    f"When LangGraph 0.2 resumes a run, it skips the subgraph {ns}. "
                    "Go on with a new message, or roll back to the end of a turn."
                )


def _is_mid_turn(outline: Outline, row: Row) -> bool:
    """Whether a node ran from it. Old formats do not always say which one is next."""
    children = {(ROOT, key) for key, link in outline.links[ROOT].items() if link.parent == row.id}
    return any(child.metadata().get("source") == "loop" for child in outline.rows(children, complete=False))


def _fresh_start(outline: Outline, ns: str, at: datetime) -> Edit:
    """An empty head for a subgraph that had not been called yet. Its rows stay, for a way forward again."""
    row = outline.row(ns, outline.head(ns))
    stored = load(row.blob)
    parts = ("channel_values", "channel_versions", "versions_seen", "pending_sends", "updated_channels")
    empty = {**stored, **{name: type(stored[name])() for name in parts if name in stored}}
    metadata = {"source": "fork", "step": -2, "parents": {ROOT: ""}}
    return Edit(row.thread, reissued(row, empty, metadata, outline.new_id(), at)._replace(parent=None))


def _calls_from(outline: Outline, snapshot: str) -> dict[str, Row]:
    """For each stateful subgraph that the snapshot called, the row that took the call's input.

    A resumed run resumes such a subgraph too. From the end of its previous call, it would do nothing.
    """
    calls: dict[str, Row] = {}
    for row in outline.rows({(ns, key) for ns, key in outline.called_from(snapshot) if keeps_history(ns)}):
        try:
            takes_input = START in read_checkpoint(row).values
        except Unreadable:
            takes_input = row.metadata().get("source") == "input"
        if takes_input:
            calls.setdefault(row.ns, row)
    return calls


def reissued(row: Row, checkpoint: Any, metadata: dict[str, Any], new_id: str, at: datetime) -> Row:
    read_checkpoint(row)  # refuses a blob that is no checkpoint
    checkpoint = {**checkpoint, "id": new_id, "ts": at.astimezone(UTC).isoformat()}
    # A run that finds its own id here would count as a resume.
    metadata = {key: value for key, value in metadata.items() if key != "run_id"}
    return with_metadata(row._replace(id=new_id, blob=dump(checkpoint, row.blob)), metadata)


def fork(outline: Outline, request: Fork) -> Iterator[Edit]:
    target = outline.row(ROOT, request.snapshot).id
    earlier = outline.called_before(target)
    finished = {(ROOT, key) for key in outline.lineage(ROOT, target)[1:]}
    finished |= {(ns, key) for ns, key in earlier if not keeps_history(ns)}
    for ns in filter(keeps_history, outline.subgraphs):
        if resumed := outline.newest_of(ns, earlier):
            finished |= {(ns, key) for key in outline.lineage(ns, resumed)}
    if target == outline.head(ROOT):
        # A waiting or crashed thread is cloned as it stands.
        finished |= {(ROOT, target), *outline.called_from(target)}
    calls = {(row.ns, row.id) for row in _calls_from(outline, target).values()}
    copied = finished | calls | {(ROOT, target)}
    for row in outline.rows(copied, complete=False):
        if "thread_id" in row.metadata():
            yield Edit(
                request.new_id, with_metadata(row, {**load_metadata(row), "thread_id": request.new_id})
            )
        else:
            yield Edit(request.new_id, row)
    yield from (Edit(request.new_id, write) for write in outline.writes(finished))
    for part in outline.tables.parts(outline.thread, outline.parts_named_by(copied)):
        yield Edit(request.new_id, part)


def prune(outline: Outline, request: Prune, warnings: list[str]) -> Iterator[Edit]:
    kept: dict[str, set[str]] = {}
    for ns in [ROOT, *filter(keeps_history, outline.subgraphs)]:
        wanted = set(outline.lineage(ns, outline.head(ns))[: request.keep])
        if ns != ROOT:
            # A rollback to a snapshot that stays needs the subgraph as it was then.
            wanted |= {key for key, link in outline.links[ns].items() if link.caller in kept[ROOT]}
            wanted |= set(filter(None, [outline.newest_of(ns, outline.called_before(min(kept[ROOT])))]))
        if since := request.older_than:
            wanted |= {key for key in outline.links[ns] if _made_since(outline, ns, key, since)}
        wanted |= _senders(outline, ns, wanted)
        kept[ns] = _with_delta_seeds(outline, ns, wanted)
        if kept[ns] != wanted:
            warnings.append("Some older snapshots are kept: a delta channel is rebuilt from their writes.")
    dropped = {
        (ns, key)
        for ns, links in outline.links.items()
        for key, link in links.items()
        if not (key in kept[ns] if ns in kept else link.caller in kept[ROOT])
    }
    yield from _dropped(outline, dropped)
    cut_off = {(ns, key) for ns in kept for key in kept[ns] if (ns, outline.links[ns][key].parent) in dropped}
    yield from (Edit(row.thread, row._replace(parent=None)) for row in outline.rows(cut_off))


def _made_since(outline: Outline, ns: str, key: str, since: datetime) -> bool:
    """A snapshot that tierscope added has an old id, so the time inside it counts first."""
    try:
        made = read_checkpoint(outline.row(ns, key)).created_at or time_of_id(key)
    except Unreadable:
        made = time_of_id(key)
    return made is None or made >= since


def _senders(outline: Outline, ns: str, wanted: set[str]) -> set[str]:
    """The parents whose writes are the only record of a wanted snapshot's sends."""
    oldest = {(ns, key) for key in wanted if outline.links[ns][key].parent not in wanted}
    return {row.parent for row in outline.rows(oldest) if row.sent and row.parent in outline.links[ns]}


def _with_delta_seeds(outline: Outline, ns: str, wanted: set[str]) -> set[str]:
    """Add ancestors until each delta channel has a stored value. Without them it would come back empty."""
    kept, deltas = set(wanted), outline.delta_channels[ns]
    for start in (key for key in wanted if outline.links[ns][key].parent not in wanted):
        missing = deltas | {USUAL_CHANNEL}
        for key in outline.lineage(ns, start):
            kept.add(key)
            try:
                checkpoint = read_checkpoint(outline.row(ns, key))
                missing = (missing & checkpoint.versions.keys()) - checkpoint.values.keys()
            except Unreadable:
                missing &= deltas
            if not missing:
                break
    return kept


def _dropped(outline: Outline, keys: set[tuple[str, str]]) -> Iterator[Edit]:
    yield from (Edit(outline.thread, row, drop=True) for row in outline.rows(keys, complete=False))
    yield from (Edit(outline.thread, write, drop=True) for write in outline.writes(keys))
    if keys:
        left = {(ns, key) for ns, links in outline.links.items() for key in links} - keys
        spaces = {ns for ns, _ in keys}
        unused = outline.tables.part_keys(outline.thread) - outline.parts_named_by(left)
        for part in outline.tables.parts(outline.thread, {key for key in unused if key[0] in spaces}):
            yield Edit(outline.thread, part, drop=True)
