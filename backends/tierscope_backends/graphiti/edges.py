"""The edges between entities, as facts."""

from collections.abc import Iterator, Sequence
from typing import Any

from tierscope_backends.graphiti.server import FalkorServer, Group
from tierscope_core.backend import FactReader
from tierscope_core.facts import Collection, Fact, FactPage, FactQuery, Provenance, VectorSpace
from tierscope_core.kit.fact_pages import FactPages
from tierscope_core.util.times import stored_time

# With labels on its ends, FalkorDB walks the index of edges once for every entity.
_EDGES = "MATCH (s)-[e:RELATES_TO]->(o) WHERE coalesce(e.group_id, '') = $gid"
_PAGE = (
    _EDGES
    + " AND toString(e.uuid) > $after {}"
    + " WITH s, e, o ORDER BY e.uuid LIMIT $page RETURN e.uuid, {} ORDER BY e.uuid"
)
_FACT = "s.name, o.name, [key IN keys(e) WHERE key <> 'fact_embedding' | [key, e[key]]]"
_AMONG = "AND e.uuid IN $ids"
_ALL, _NAMED = _PAGE.format("", _FACT), _PAGE.format(_AMONG, _FACT)
_FITTING = _PAGE.format("AND (e.uuid STARTS WITH $part OR e.uuid ENDS WITH $part)", _FACT)
_VECTORS = _PAGE.format(_AMONG, "e.fact_embedding")
_NO_VECTOR = _PAGE.format("AND e.fact_embedding IS NULL", "true")
_SAMPLES = (
    f"{_EDGES} AND e.fact_embedding IS NOT NULL AND e.fact <> '' RETURN e.fact, e.fact_embedding LIMIT 5"
)
_COUNT = f"{_EDGES} RETURN count(e.uuid)"
_EPISODES = """
MATCH (p:Episodic) WHERE p.uuid IN $ids AND toString(p.uuid) > $after
RETURN p.uuid, coalesce(p.group_id, '') ORDER BY p.uuid LIMIT $page
"""
_CLOCKS = ("created_at", "expired_at", "valid_at", "invalid_at")


class EdgeReader(FactReader):
    def __init__(self, server: FalkorServer) -> None:
        self._server = server
        # The server compares times as text, so the facts are sorted here.
        self._pages = FactPages(self.scan, server.version)

    def collections(self) -> list[Collection]:
        return [
            Collection(
                name=group.name,
                source=self._server.location,
                facts=self._server.read(group.graph, _COUNT, gid=group.id)[0][0],
            )
            for group in self._server.groups()
        ]

    def scan(self, query: FactQuery) -> Iterator[Fact]:
        for group in self._server.groups():
            if query.collection in (None, group.name) and query.owner in (None, group.owner):
                yield from filter(query.matches, self._facts(group, _ALL))

    def page(self, query: FactQuery, offset: int, limit: int | None) -> FactPage:
        return self._pages.page(query, offset, limit)

    def find(self, fragment: str) -> list[Fact]:
        if "\0" in fragment:
            return []
        return [
            fact for group in self._server.groups() for fact in self._facts(group, _FITTING, part=fragment)
        ]

    def named(self, collection: str, ids: Sequence[str]) -> Iterator[Fact]:
        if group := self._server.group_named(collection):
            yield from self._facts(group, _NAMED, ids=list(ids))

    def revision(self) -> str:
        return repr(self._server.version())

    def stored(self, facts: Sequence[Fact]) -> list[dict[str, Any]]:
        vectors = {
            (name, id): vector
            for name in {fact.collection for fact in facts}
            for id, vector in self._rows(name, _VECTORS, ids=[f.id for f in facts if f.collection == name])
        }
        return [{"vector": vectors.get((fact.collection, fact.id))} for fact in facts]

    def without_vectors(self, collection: str, ids: Sequence[str]) -> list[str]:
        lacking = {id for id, _ in self._rows(collection, _NO_VECTOR)}
        return [id for id in ids if id in lacking]

    def vector_space(self, collection: str) -> VectorSpace | None:
        group = self._server.group_named(collection)
        rows = self._server.read(group.graph, _SAMPLES, gid=group.id) if group else []
        if not rows:
            return None
        return VectorSpace(dimension=len(rows[0][1]), distance="cosine", samples=[(t, v) for t, v in rows])

    def _rows(self, collection: str, query: str, **values: object) -> Iterator[list[Any]]:
        if group := self._server.group_named(collection):
            yield from self._server.rows(group.graph, query, gid=group.id, **values)

    def _facts(self, group: Group, query: str, **values: object) -> Iterator[Fact]:
        for rows in self._server.pages(group.graph, query, gid=group.id, **values):
            edges = [(id, (subject, target), dict(pairs)) for id, subject, target, pairs in rows]
            cited = {episode for _, _, properties in edges for episode in _cited(properties)}
            threads = self._threads_of(group.graph, cited)
            for id, ends, properties in edges:
                yield self._fact(group, id, ends, properties, threads)

    def _threads_of(self, graph: str, episodes: set[str]) -> dict[str, str]:
        names = {group.id: group.name for group in self._server.groups() if group.graph == graph}
        rows = self._server.rows(graph, _EPISODES, ids=list(episodes))
        return {episode: names.get(group) or str(group) for episode, group in rows}

    def _fact(
        self, group: Group, id: str, ends: Sequence[Any], properties: dict[str, Any], threads: dict[str, str]
    ) -> Fact:
        text = properties.pop("fact", None)
        times = {key: stored_time(properties.get(key)) for key in _CLOCKS}
        notes = [f"Its {key} is not a time." for key in _CLOCKS if properties.get(key) and not times[key]]
        cited = _cited(properties)
        notes += (f"Its episode {gone} is no longer in the graph." for gone in cited if gone not in threads)
        first = next(filter(threads.__contains__, cited), None)
        return Fact(
            id=id,
            collection=group.name,
            source=self._server.location,
            text=None if text is None else str(text),
            owner=group.owner,
            kind="semantic",
            created_at=times["created_at"],
            created_from="metadata" if times["created_at"] else None,
            retired_at=times["expired_at"],
            valid_at=times["valid_at"],
            invalid_at=times["invalid_at"],
            entities=tuple(dict.fromkeys(str(name) for name in ends if name is not None)),
            pinned=properties.get("pinned") is True,
            metadata=dict(sorted(properties.items())),
            provenance=Provenance(origin="recorded", thread=threads[first], message=first, snapshot=first)
            if first
            else Provenance(),
            notes=tuple(notes),
        )


def _cited(properties: dict[str, Any]) -> list[str]:
    episodes = properties.get("episodes")
    return [str(episode) for episode in episodes] if isinstance(episodes, list) else []
