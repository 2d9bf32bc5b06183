"""Facts as lines of text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime

from tierscope_console import wording
from tierscope_console.cli.tables import Column, excerpt, fields, mapping, table
from tierscope_console.cli.terminal import block, details, phrase, width
from tierscope_core.facts import Fact

_EXPIRY_STYLES = {"expired": "red", "unreadable": "red", "soon": "yellow", "none": "dim", "live": ""}
_RANDOM_ID = re.compile(r"[0-9a-f-]{20,}", re.IGNORECASE)
_SHORT_ID = 8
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


def _ids(facts: Sequence[Fact]) -> Iterator[str]:
    """On a terminal a UUID gives way to its start, which commands take too, if no other begins alike."""
    starts = Counter(fact.id[:_SHORT_ID] for fact in facts) if width() else Counter()
    for fact in facts:
        start = fact.id[:_SHORT_ID]
        yield start if starts[start] == 1 and _RANDOM_ID.fullmatch(fact.id) else fact.id


def fact_lines(fact: Fact, now: datetime) -> Iterator[str]:
    def when(moment: datetime | None) -> str | None:
        if moment is None:
            return None
        return f"{wording.timestamp(moment)} ({wording.age(moment, now)}{' ago' if moment <= now else ''})"

    origin = fact.provenance
    provenance = details(
        origin.origin,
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
            ("inserted" if fact.created_from == "store" else "created", when(fact.created_at)),
            ("updated", when(fact.updated_at)),
            ("last used", when(fact.last_used_at)),
            ("expired" if fact.expired(now) else "expires", when(fact.expires_at) or fact.expiry_state(now)),
            ("pinned", "yes" if fact.pinned else None),
            ("provenance", provenance),
            *(("note", note) for note in fact.notes),
        ]
    )
    yield from mapping("Metadata", fact.metadata)
