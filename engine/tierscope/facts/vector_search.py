"""Rank facts as the agent's own search would: by its embedder, and each collection's distance."""

import heapq
import math
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import islice
from operator import mul
from typing import NamedTuple

from msgspec import structs

from tierscope.embedding.embedders import Embedders
from tierscope.sources.stores import Stores, with_stored
from tierscope_core.backend import Store
from tierscope_core.errors import Refused
from tierscope_core.facts import Fact, FactQuery
from tierscope_core.progress import Progress
from tierscope_core.settings import Settings

_FACTS_BETWEEN_REPORTS = 2000
_MOST_FACTS_FOR_A_RANK = 3000
_RIVALS_SHOWN = 5


class RankedFact(Fact, frozen=True, kw_only=True):
    distance: float
    """As the store's own query reports it."""
    similarity: float
    """Falls as `distance` grows. For vectors of length 1 under `cosine` or `ip`, it is their cosine."""
    age_weight: float = 1.0
    score: float
    rank: int = 0
    similarity_rank: int = 0
    """Its rank with no regard to age."""


class Rank(NamedTuple):
    rank: int
    of: int
    beaten_by: list[Fact]
    """The first few facts that rank above it, the best first."""


class FactDistance(NamedTuple):
    fact: Fact
    distance: float
    similarity: float


def ranked(
    measured: Iterable[FactDistance],
    now: datetime,
    half_life: timedelta | None,
    limit: int | None,
    progress: Progress,
) -> list[RankedFact]:
    """The best first."""
    similarities = array("d")

    def scored() -> Iterator[tuple[float, float, int, FactDistance]]:
        for place, near in enumerate(measured):
            if place % _FACTS_BETWEEN_REPORTS == 0:
                progress("Ranking facts", place, None)
            similarities.append(near.similarity)
            weight = _age_weight(near.fact, now, half_life)
            # Multiplying by the weight would raise a negative similarity, so take the lower of the two.
            yield min(near.similarity, near.similarity * weight), near.similarity, -place, near

    best = sorted(scored(), reverse=True) if limit is None else heapq.nlargest(limit, scored())
    order = sorted(range(len(similarities)), key=lambda place: -similarities[place])
    wanted = {-place for _, _, place, _ in best}
    plain_ranks = {place: rank for rank, place in enumerate(order, 1) if place in wanted}
    return [
        RankedFact(
            **structs.asdict(near.fact),
            distance=near.distance,
            similarity=near.similarity,
            age_weight=_age_weight(near.fact, now, half_life),
            score=score,
            rank=rank,
            similarity_rank=plain_ranks[-place],
        )
        for rank, (score, _, place, near) in enumerate(best, 1)
    ]


def rank_of(
    stores: Stores, settings: Settings, fact: Fact, query: str, before: datetime | None
) -> Rank | None:
    """Where the fact stood for `query` among its owner's facts that existed by `before`.

    None if that cannot be told quickly and offline.
    """
    store = next((store for store in stores if store.location == fact.source), None)
    if store is None or store.facts is None or not query.strip():
        return None
    scope = store.facts.scan(FactQuery(collection=fact.collection, owner=fact.owner))
    rivals = list(islice(scope, _MOST_FACTS_FOR_A_RANK + 1))
    if len(rivals) > _MOST_FACTS_FOR_A_RANK:
        return None
    rivals = [f for f in rivals if not (before and f.created_at and f.created_at > before)]
    try:
        measured = _measured(store, Embedders(settings, offline=True), query, fact.collection, rivals)
        nearest = [near.fact for near in sorted(measured, key=lambda near: near.distance)]
    except Refused:
        return None
    place = next((at for at, rival in enumerate(nearest) if rival.id == fact.id), None)
    return None if place is None else Rank(place + 1, len(nearest), nearest[: min(place, _RIVALS_SHOWN)])


def distances(
    stores: Stores, embedders: Embedders, text: str, query: FactQuery, warn: Callable[[str], None]
) -> Iterator[FactDistance]:
    """Each fact's distance from the text. Raises `Refused` if no collection has a verified embedder."""
    refusals: dict[str, Refused] = {}
    searched = False
    for store in stores:
        for collection in store.facts.collections() if store.facts else ():
            if store.facts and collection.facts and query.collection in (None, collection.name):
                facts = store.facts.scan(structs.replace(query, collection=collection.name))
                try:
                    yield from _measured(store, embedders, text, collection.name, facts)
                    searched = True
                except Refused as refusal:
                    refusals[collection.name] = refusal
    if refusals and not searched:
        raise next(iter(refusals.values()))
    for name, reason in refusals.items():
        warn(f'"{name}" was not searched. {reason}')


def _measured(
    store: Store, embedders: Embedders, text: str, collection: str, facts: Iterable[Fact]
) -> Iterator[FactDistance]:
    reader = store.facts
    if reader is None or (space := reader.vector_space(collection)) is None:
        raise Refused(f'"{collection}" keeps no vectors. Search it without --semantic.')
    [asked] = embedders.embed(store, collection, [text])
    for fact, stored in with_stored(reader, facts):
        if len(vector := stored.get("vector", ())) == len(asked):
            distance = _distance(space.distance, asked, vector)
            if math.isfinite(distance):
                yield FactDistance(
                    fact, distance, 1 / (1 + distance) if space.distance == "l2" else 1 - distance
                )


def _distance(kind: str, a: Sequence[float], b: Sequence[float]) -> float:
    if kind == "l2":
        return math.dist(a, b) ** 2
    product: float = sum(map(mul, a, b))
    return 1 - (product / (math.hypot(*a) * math.hypot(*b) or 1) if kind == "cosine" else product)


def _age_weight(fact: Fact, now: datetime, half_life: timedelta | None) -> float:
    written = fact.updated_at or fact.created_at
    if half_life is None or written is None or fact.pinned:
        return 1.0
    return math.pow(0.5, max(now - written, timedelta()) / half_life)
