"""Facts as lines of text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from tierscope_console import wording
from tierscope_console.cli.tables import Cell, Column, excerpt, fields, mapping, table
from tierscope_console.cli.terminal import block, details, paint, phrase, width
from tierscope_core.facts import Fact, FactEvent

if TYPE_CHECKING:
    from tierscope.facts.vector_search import RankedFact
    from tierscope_core.context import FactUse

_EXPIRY_STYLES = {"expired": "red", "unreadable": "red", "soon": "yellow", "none": "dim", "live": ""}
_MOST_USES = 10
_ROOM_FOR_COLLECTIONS = 100


def fact_table(facts: Sequence[Fact], now: datetime, wanted: str = "") -> Iterator[str]:
    columns = [
        Column("id", "cyan"),
        Column("collection", "dim", shrinks=True),
        Column("owner", shrinks=True),
        Column("kind", shrinks=True),
        Column("age", number=True),
        Column("expires"),
        Column("text"),
    ]
    rows = (
        (
            shown_id,
            fact.collection,
            fact.owner,
            fact.kind,
            wording.age(fact.created_at, now),
            (wording.time_left(fact, now), _EXPIRY_STYLES[fact.expiry_state(now)]),
            excerpt(fact.text, wanted) if fact.text and wanted else fact.text,
        )
        for fact, shown_id in zip(facts, _ids(facts), strict=True)
    )
    room = width()
    if room and room < _ROOM_FOR_COLLECTIONS:
        return table([columns[0], *columns[2:]], ((row[0], *row[2:]) for row in rows))
    return table(columns, rows)


def ranking_table(facts: Sequence["RankedFact"], now: datetime, *, aged: bool) -> Iterator[str]:
    """Without a half-life, age changes nothing, and its columns are left out."""
    figures = ["rank", "similarity", *(["age weight", "score", "unaged"] if aged else []), "age"]
    columns = [Column(title, number=True) for title in figures]
    rows: Iterator[Sequence[Cell]] = (
        (
            fact.rank,
            f"{fact.similarity:.3f}",
            *([f"{fact.age_weight:.3f}", f"{fact.score:.3f}", str(fact.similarity_rank)] if aged else []),
            wording.age(fact.created_at, now),
            shown_id,
            fact.owner,
            f"({wording.time_left(fact, now)}) {fact.text}"
            if fact.expired(now) or fact.is_history(now)
            else fact.text,
        )
        for fact, shown_id in zip(facts, _ids(facts), strict=True)
    )
    return table([*columns, Column("id", "cyan"), Column("owner", shrinks=True), Column("text")], rows)


def _ids(facts: Sequence[Fact]) -> Iterator[str]:
    """On a terminal a UUID gives way to its start, which commands take too, if no other begins alike."""
    starts = Counter(wording.short_id(fact.id) for fact in facts) if width() else Counter()
    for fact in facts:
        start = wording.short_id(fact.id)
        yield start if starts[start] == 1 else fact.id


def fact_lines(
    fact: Fact, uses: Sequence["FactUse"], history: Sequence[FactEvent], now: datetime
) -> Iterator[str]:
    def when(moment: datetime | None) -> str | None:
        if moment is None:
            return None
        return f"{wording.timestamp(moment)} ({wording.age(moment, now)}{' ago' if moment <= now else ''})"

    made = "inserted" if fact.created_from == "store" else "created"
    origin = fact.provenance
    provenance = details(
        wording.origin(origin),
        origin.thread and f"thread {origin.thread}",
        origin.message and f"message {origin.message}",
        origin.snapshot and f"snapshot {origin.snapshot}",
        origin.via and f"via {origin.via}",
    )
    yield phrase(fact.id, "bold")
    yield from block(fact.text or "") or block("(no text)", "dim")
    yield ""
    yield from fields(
        [
            ("collection", fact.collection),
            ("source", fact.source),
            ("owner", fact.owner or "unknown"),
            ("kind", fact.kind),
            ("entities", ", ".join(fact.entities) or None),
            *(wording.clocks(fact) or [(made, when(fact.created_at))]),
            ("updated", when(fact.updated_at)),
            ("last used", when(fact.last_used_at)),
            ("expired" if fact.expired(now) else "expires", when(fact.expires_at) or fact.expiry_state(now)),
            ("pinned", "yes" if fact.pinned else None),
            ("provenance", provenance),
            *(("flag", wording.SOURCE_FLAGS[flag]) for flag in origin.flags),
            *(("note", note) for note in fact.notes),
        ]
    )
    if origin.runners_up:
        yield from ("", paint("Runners-up", "bold"))
        columns = [Column("confidence", number=True), Column("thread", "cyan"), Column("text")]
        yield from table(columns, ((f"{r.confidence:.2f}", r.thread, r.text) for r in origin.runners_up))
    if uses:
        yield from ("", paint(f"Used in {wording.counted(len(uses), 'recorded request')}", "bold"))
        latest = uses[-_MOST_USES:]
        if len(uses) > len(latest):
            yield paint(f"  The last {len(latest)}; --json lists all.", "dim")
        yield from (f"  {phrase(wording.fact_use(use, fact))}" for use in latest)
    if history:
        yield from ("", paint("History", "bold"))
        yield from table(
            [Column("when"), Column("event"), Column("by", "dim"), Column("text")],
            (
                (wording.timestamp(e.at) if e.at else "", e.action, e.actor or "", e.after or e.before or "")
                for e in history
            ),
        )
    yield from mapping("Metadata", fact.metadata)
