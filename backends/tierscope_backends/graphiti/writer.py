"""The one write: invalidate a fact, as Graphiti does when a later one contradicts it."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby
from operator import attrgetter

import msgspec
from msgspec import Struct, structs

from tierscope_backends.graphiti.groups import Groups
from tierscope_backends.graphiti.server import FalkorServer, Unanswered
from tierscope_core.errors import Incomplete, Refused, SourceError
from tierscope_core.facts import Fact
from tierscope_core.forgetting import Forgetting
from tierscope_core.plans import Change, Effect
from tierscope_core.requests import DeleteFact, FactRequest
from tierscope_core.writers import ChangeStatus, Embed, FactWriter

FORMAT = 1

_ONLY_INVALIDATES = (
    "The only write to Graphiti is to invalidate a fact, with `facts delete`. "
    "Add or correct one through Graphiti's own add_episode."
)
_NOT_ERASED = (
    "Graphiti's facts are invalidated, not erased: each keeps its text, its embedding and its episodes."
)
_VISIBLE = (
    "The agent sees it at its next search, if that filters on invalid_at or expired_at. "
    "Graphiti's default search still returns invalidated facts."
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


class EdgeEdit(Struct, frozen=True):
    graph: str
    owner: str | None
    id: str
    text: str
    episodes: list[str]
    before: tuple[str | None, str | None]
    """`invalid_at` and `expired_at`, as stored."""
    after: tuple[str | None, str | None]

    def reversed(self) -> "EdgeEdit":
        return structs.replace(self, before=self.after, after=self.before)


class Invalidator(FactWriter):
    erases = False

    def __init__(self, server: FalkorServer, groups: Groups) -> None:
        self._server = server
        self._groups = groups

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
        graphs = {group.name: group.graph for group in self._groups.all()}
        if any(fact.collection not in graphs for fact in facts):
            raise self._stale()
        rows = [self._row(fact, graphs[fact.collection], now.isoformat()) for fact in facts]
        if len(self._waiting(rows)) < len(rows):
            raise self._stale()
        return Change(
            format=FORMAT,
            data=[msgspec.json.encode(rows)],
            effects=tuple(map(_effect, facts)),
            visible=_VISIBLE,
            warnings=(_NOT_ERASED,),
        )

    def apply(self, change: Change) -> None:
        rows = _rows(change)
        waiting = self._waiting(rows)
        done = self._written(rows) if change.cut_short else []
        if len(waiting) + len(done) != len(rows):
            raise self._stale()
        for written, (graph, its_rows) in enumerate(_by_graph(waiting)):
            try:
                if self._server.write(graph, _SET, **_values(its_rows)) != [[len(its_rows)]]:
                    raise self._stale()
            except Unanswered as error:
                raise Incomplete(f"{error} The write may have arrived: see `tierscope journal`.") from error
            except (Refused, SourceError) as error:
                cause = error.reason
                if written:
                    raise Incomplete(
                        f"{cause}\nGraphs before {graph} were written: see `tierscope journal`."
                    ) from error
                raise Refused(cause) from error

    def status(self, change: Change) -> ChangeStatus:
        rows = _rows(change)
        waiting, written = len(self._waiting(rows)), len(self._written(rows))
        if waiting + written != len(rows):
            return "neither"
        return "partly" if waiting and written else "before" if waiting else "after"

    def reverse(self, change: Change) -> Change:
        rows = _rows(change)
        written = self._written(rows)
        if len(written) + (len(self._waiting(rows)) if change.cut_short else 0) != len(rows):
            raise Refused(f"{self._server.location}: one of these facts has been written since.")
        return Change(format=FORMAT, data=[msgspec.json.encode(written)], visible=_VISIBLE)

    def mentions(self, change: Change, forgetting: Forgetting) -> bool:
        if forgetting.owner is not None:
            return any(row.owner == forgetting.owner for row in _rows(change))
        return any(forgetting.found_in([row.id, row.text, row.owner]) for row in _rows(change))

    def leftovers(self, forgetting: Forgetting) -> list[str]:
        """Entities and communities, whose summaries repeat facts, are shown by no reader."""
        return [
            f"{self._server.location}: node {id} in the graph {graph}"
            for graph in self._server.graphs()
            for query in (_OTHER_NODES, _EPISODE_LABELS)
            for rows in self._server.pages(graph, query)
            for id, group, values in rows
            if forgetting.found_in(values) or (forgetting.owner is not None and group == forgetting.owner)
        ]

    def _row(self, fact: Fact, graph: str, now: str) -> EdgeEdit:
        if "`" in fact.id:
            raise Refused(f"FalkorDB's client cannot send the backtick in the id {fact.id}.")
        stored = fact.metadata or {}
        before = stored.get("invalid_at"), stored.get("expired_at")
        row = EdgeEdit(
            graph, fact.owner, fact.id, fact.text or "", stored.get("episodes", []), before, (now, now)
        )
        try:
            return msgspec.convert(structs.asdict(row), EdgeEdit)
        except msgspec.ValidationError as error:
            raise Refused(
                f"Fact {fact.id} is not as Graphiti writes them ({error}), so no undo could be exact."
            ) from error

    def _waiting(self, rows: Sequence[EdgeEdit]) -> list[EdgeEdit]:
        """Those whose edges are as `before` has them."""
        graphs, found = self._server.graphs(), list[EdgeEdit]()
        for graph, its_rows in _by_graph(rows):
            if graph in graphs:
                [[ids]] = self._server.read(graph, _AS_BEFORE, **_values(its_rows))
                there = set(ids)
                found += (row for row in its_rows if row.id in there)
        return found

    def _written(self, rows: Sequence[EdgeEdit]) -> list[EdgeEdit]:
        """Those whose edges are as `after` has them, reversed."""
        return self._waiting([row.reversed() for row in rows])

    def _stale(self) -> Refused:
        return Refused(f"{self._server.location}: a fact has changed since it was read.")


def _rows(change: Change) -> list[EdgeEdit]:
    if change.format != FORMAT:
        raise Refused("A newer tierscope recorded this operation. Upgrade to use it.")
    return [row for chunk in change.data for row in msgspec.json.decode(chunk, type=list[EdgeEdit])]


def _by_graph(rows: Sequence[EdgeEdit]) -> Iterator[tuple[str, list[EdgeEdit]]]:
    graph = attrgetter("graph")
    return ((name, list(its_rows)) for name, its_rows in groupby(sorted(rows, key=graph), graph))


def _values(rows: Sequence[EdgeEdit]) -> dict[str, object]:
    places = {row.id: at for at, row in enumerate(rows)}
    return {"ids": list(places), "places": places, "rows": msgspec.to_builtins(rows)}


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
