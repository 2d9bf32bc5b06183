"""The one write: invalidate a fact, as Graphiti does when a later one contradicts it."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime

import msgspec
from msgspec import structs

from tierscope_backends.graphiti.server import FalkorServer, Unanswered
from tierscope_core.errors import Refused, SourceError
from tierscope_core.facts import Fact
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.fact_writer import changed_since_read
from tierscope_core.kit.row_writer import BatchWriter, RowEdit, conflict
from tierscope_core.plans import Change, Effect
from tierscope_core.requests import DeleteFact, FactRequest
from tierscope_core.util.groups import grouped
from tierscope_core.writers import ChangeStatus, Embed, FactWriter

_ONLY_INVALIDATES = (
    "The only write to Graphiti is to invalidate a fact, with `facts delete`. "
    "Add or correct one through Graphiti's own add_episode."
)
_NOT_ERASED = (
    "Graphiti's facts are invalidated, not erased: each keeps its text, its embedding and its episodes."
)
# One pass over the edges: a MATCH for each row would scan the graph each time where it has no index.
_FOUND = """
MATCH ()-[e:RELATES_TO]->() WHERE e.uuid IN $ids
WITH e, $rows[$places[e.uuid]] AS row
WHERE coalesce(e.fact, '') = row.text AND coalesce(e.episodes, []) = row.episodes
AND coalesce(e.invalid_at, '') = coalesce(row.before[0], '')
AND coalesce(e.expired_at, '') = coalesce(row.before[1], '')
"""
_AS_BEFORE = _FOUND + "RETURN collect(row.id)"
# One query is one transaction, and this one sets all of its edges or none.
_SET = (
    _FOUND
    + """WITH collect([e, row]) AS pairs WHERE size(pairs) = size($rows)
UNWIND pairs AS pair WITH pair[0] AS edge, pair[1] AS asked
SET edge.invalid_at = asked.after[0], edge.expired_at = asked.after[1] RETURN count(edge)
"""
)
_OTHER_NODES = """
MATCH (n) WHERE NOT n:Episodic AND toString(n.uuid) > $after WITH n ORDER BY n.uuid LIMIT $page
RETURN n.uuid, n.group_id, [key IN keys(n) WHERE key <> 'name_embedding' | n[key]] ORDER BY n.uuid
"""
_EPISODE_LABELS = """
MATCH (n:Episodic) WHERE toString(n.uuid) > $after
RETURN n.uuid, n.group_id, [n.name, n.source_description] ORDER BY n.uuid LIMIT $page
"""


class EdgeEdit(RowEdit[tuple[str | None, str | None]], frozen=True):
    """Each side is the edge's `invalid_at` and `expired_at`, as stored."""

    graph: str
    owner: str | None
    id: str
    text: str
    episodes: list[str]


class Invalidator(BatchWriter[EdgeEdit], FactWriter):
    erases = False
    visible = (
        "The agent sees it at its next search, if that filters on invalid_at or expired_at. "
        "Graphiti's default search still returns invalidated facts."
    )

    def __init__(self, server: FalkorServer) -> None:
        self._server = server

    def refusal(self, collection: str, request: type[FactRequest]) -> str | None:
        return None if request is DeleteFact else _ONLY_INVALIDATES

    def prepare(self, requests: Sequence[FactRequest], embed: Embed) -> Change | None:
        asked = [
            request.fact for request in requests if isinstance(request, DeleteFact) and not request.forget
        ]
        if len(asked) < len(requests):
            raise Refused(f"{self._server.location}: {_ONLY_INVALIDATES}")
        # The graph records when it learned things, so this is the real time, whatever --now says.
        now = datetime.now(UTC)
        facts = [fact for fact in asked if not fact.is_history(now)]
        if not facts:
            return None
        graphs = {group.name: group.graph for group in self._server.groups()}
        if gone := [fact for fact in facts if fact.collection not in graphs]:
            raise changed_since_read(gone[0])
        edits = [_edit(fact, graphs[fact.collection], now.isoformat()) for fact in facts]
        self.require_unchanged(edits, "since it was read. Look at it again.")
        return self.change(edits, map(_effect, facts), [_NOT_ERASED])

    def statuses(self, edits: Iterable[EdgeEdit]) -> Iterator[ChangeStatus]:
        edits = list(edits)
        before, after = self._as_before(edits), self._as_before([edit.reversed() for edit in edits])
        for name in ((edit.graph, edit.id) for edit in edits):
            yield "before" if name in before else "after" if name in after else "neither"

    def batches(self, edits: list[EdgeEdit]) -> Iterable[list[EdgeEdit]]:
        return grouped(sorted(edits, key=lambda edit: edit.graph), lambda edit: edit.graph).values()

    def put(self, edits: Iterable[EdgeEdit]) -> None:
        batch = list(edits)
        try:
            counted = self._server.write(batch[0].graph, _SET, **_values(batch))
        except Unanswered:
            raise
        except SourceError as error:
            raise Refused(error.reason) from error
        if counted != [[len(batch)]]:
            raise conflict([f"a fact in the graph {batch[0].graph}"])

    def holds(self, edit: EdgeEdit, forgetting: Forgetting) -> bool:
        if forgetting.owner is not None:
            return edit.owner == forgetting.owner
        return forgetting.found_in([edit.id, edit.text, edit.owner])

    def label(self, edit: EdgeEdit) -> str:
        return f"fact {edit.id}"

    def encode(self, edits: list[EdgeEdit]) -> bytes:
        return msgspec.json.encode(edits)

    def decode(self, chunk: bytes, format: int) -> list[EdgeEdit]:
        return msgspec.json.decode(chunk, type=list[EdgeEdit])

    def leftovers(self, forgetting: Forgetting) -> list[str]:
        """Entities and communities, whose summaries repeat facts, are shown by no reader."""
        return [
            f"{self._server.location}: node {id} in the graph {graph}"
            for graph in self._server.graphs()
            for query in (_OTHER_NODES, _EPISODE_LABELS)
            for id, group, values in self._server.rows(graph, query)
            if forgetting.found_in(values) or (forgetting.owner is not None and group == forgetting.owner)
        ]

    def _as_before(self, edits: list[EdgeEdit]) -> set[tuple[str, str]]:
        """Return the graph and id of each edit whose edge is as `before` has it."""
        graphs = self._server.graphs()
        return {
            (batch[0].graph, id)
            for batch in self.batches(edits)
            if batch[0].graph in graphs
            for id in self._server.read(batch[0].graph, _AS_BEFORE, **_values(batch))[0][0]
        }


def _edit(fact: Fact, graph: str, now: str) -> EdgeEdit:
    if "`" in fact.id:
        raise Refused(f"FalkorDB's client cannot send the backtick in the id {fact.id}.")
    stored = fact.metadata or {}
    before, episodes = (stored.get("invalid_at"), stored.get("expired_at")), stored.get("episodes", [])
    edit = EdgeEdit(graph, fact.owner, fact.id, fact.text or "", episodes, before=before, after=(now, now))
    try:
        return msgspec.convert(structs.asdict(edit), EdgeEdit)
    except msgspec.ValidationError as error:
        raise Refused(
            f"Fact {fact.id} is not as Graphiti writes them ({error}), so no undo could be exact."
        ) from error


def _values(edits: Sequence[EdgeEdit]) -> dict[str, object]:
    places = {edit.id: at for at, edit in enumerate(edits)}
    return {"ids": list(places), "places": places, "rows": msgspec.to_builtins(edits)}


def _effect(fact: Fact) -> Effect:
    return Effect(
        action="change",
        what="fact",
        id=fact.id,
        where=fact.collection,
        owner=fact.owner,
        before=fact.text,
        after=fact.text,
        detail="invalidated: invalid_at and expired_at are set to now",
    )
