"""Facts as lines of text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from tierscope_console.cli.output.tables import Column, fields, match_cell, table
from tierscope_console.cli.output.terminal import block, dotted, paint, phrase, section, width
from tierscope_console.views.facts import (
    cells,
    event_phrases,
    fact_fields,
    provenance_fields,
    ranking_cells,
    use_text,
)
from tierscope_console.views.memory import CURRENT, version_state
from tierscope_console.views.text import NO_TEXT, QUIET, Span, value_text
from tierscope_console.views.units import age, short_id
from tierscope_core.util.plurals import counted

if TYPE_CHECKING:
    from tierscope import Fact, FactGroup, Version
    from tierscope.facts.vector_search import RankedFact
    from tierscope_core.context import FactUse
    from tierscope_core.facts import FactEvent

_MOST_USES = 10
_ROOM_FOR_COLLECTIONS = 100
_FIGURES = ("rank", "similarity", "age weight", "score", "unaged", "age")


def fact_table(facts: Sequence["Fact"], now: datetime, wanted: str = "") -> Iterator[str]:
    rows = [cells(fact, now) for fact in facts]
    for row in rows if wanted and width() else ():
        row["text"] = Span(match_cell(row["text"].text, wanted), row["text"].style)
    yield from _table(["id", *_collection_heading(), "owner", "kind", "age", "expires", "text"], facts, rows)


def past_table(
    facts: Sequence["Fact"], past: Sequence["Version"], now: datetime, wanted: str
) -> Iterator[str]:
    """Current facts, then earlier versions and deleted facts."""
    every = [*facts, *(version.fact for version in past)]
    states = [CURRENT] * len(facts) + [version_state(version) for version in past]
    rows = [
        cells(fact, now) | {"state": state, "text": Span(match_cell(fact.text or "", wanted))}
        for fact, state in zip(every, states, strict=True)
    ]
    yield from _table(["id", *_collection_heading(), "owner", "state", "age", "text"], every, rows)


def _collection_heading() -> list[str]:
    return ["collection"] if (width() or _ROOM_FOR_COLLECTIONS) >= _ROOM_FOR_COLLECTIONS else []


def ranking_table(facts: Sequence["RankedFact"], now: datetime, *, aged: bool) -> Iterator[str]:
    """Without a half-life, age changes nothing, and its columns are left out."""
    figures = _FIGURES if aged else ("rank", "similarity", "age")
    yield from _table([*figures, "id", "owner", "text"], facts, [ranking_cells(fact, now) for fact in facts])


def _table(headings: list[str], facts: Sequence["Fact"], rows: list[dict[str, Span]]) -> Iterator[str]:
    # On a terminal a UUID is shortened to its start, unless another begins alike.
    starts = Counter(map(short_id, {fact.id for fact in facts})) if width() else Counter()
    for fact, row in zip(facts, rows, strict=True):
        row["id"] = Span(start if starts[start := short_id(fact.id)] == 1 else fact.id, "$primary")
    columns = [
        Column(heading, number=heading in _FIGURES, shrinks=heading in ("collection", "owner", "kind"))
        for heading in headings
    ]
    return table({column: row[column.title] for column in columns} for row in rows)


def fact_lines(
    fact: "Fact", uses: Sequence["FactUse"], history: Sequence["FactEvent"], now: datetime
) -> Iterator[str]:
    yield phrase(fact.id, "bold")
    yield from block(fact.text or "") or block(NO_TEXT, QUIET)
    yield ""
    yield from fields([*fact_fields(fact, now), ("source", fact.source), *provenance_fields(fact.provenance)])
    latest = [f"  {phrase(use_text(use, fact))}" for use in uses[-_MOST_USES:]]
    if len(uses) > _MOST_USES:
        latest.insert(0, paint(f"  The last {_MOST_USES}; --json lists all.", QUIET))
    yield from section(f"Used in {counted(len(uses), 'recorded request')}", latest)
    yield from section("History", (f"  {dotted(event_phrases(event))}" for event in history))
    metadata = ((key, value_text(value, key)) for key, value in (fact.metadata or {}).items())
    yield from section("Metadata", fields(metadata, "  "))


def group_lines(groups: Sequence["FactGroup"], now: datetime, removable: str) -> Iterator[str]:
    """Duplicates or conflicts. `removable` is the word for a fact of a group that could go."""
    for number, group in enumerate(groups):
        if number:
            yield ""
        place = dotted([group.owner or "no owner", group.collection, None if group.sure else "unsure"])
        yield f"{phrase(group.reason, 'bold' if group.sure else '')}  {place}"
        can_go = set(group.removable)
        for fact in group.facts:
            state = "pinned" if fact.pinned else removable if fact.id in can_go else None
            yield f"  {phrase(fact.id, '$primary')}  {dotted([age(fact.created_at, now), state])}"
            yield from block(fact.text or "", prefix="    ")
