"""A fact as a row, and in full."""

import re
from collections.abc import Hashable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from textual.content import Content
from textual.widgets import Static

from tierscope import Fact, Workspace
from tierscope.facts.vector_search import RankedFact
from tierscope_console import wording
from tierscope_console.tui.facts.origins import Trace, origin_fields
from tierscope_console.tui.text import block, cell, dotted, line, value_text
from tierscope_console.tui.themes import QUIET, colour
from tierscope_console.tui.widgets.dialogs import long_text
from tierscope_console.tui.widgets.labelled import Line
from tierscope_console.tui.widgets.rows import RowList

if TYPE_CHECKING:
    from tierscope_rules.decisions import Due

DETAIL_LIMIT = 6000
MOST_KEYS = 60

# Each column's heading, width, and the least width of the list at which it is shown.
_COLUMNS = (
    ("kind", 10, 68),
    ("owner", 9, 48),
    ("age", 4, 56),
    ("time left", 9, 30),
    ("from", 16, 96),
    ("collection", 12, 130),
)
_COLUMNS_WITH_RULES = (
    *_COLUMNS[:3],
    ("time left", 10, 30),
    ("from", 16, 136),
    ("collection", 12, 160),
    ("goes", 7, 86),
    ("by rule", 17, 112),
)
_COLUMNS_RANKED = (
    ("rank", 4, 30),
    ("similarity", 10, 30),
    ("age weight", 10, 56),
    ("score", 6, 64),
    ("owner", 9, 88),
    ("age", 4, 88),
)
Columns = Sequence[tuple[str, int, int]]
_CODE = {
    "python": r"^(async def|def|class) \w+.*:\s*$|^(from [\w.]+ )?import \w+",
    "javascript": r"^(export )?(async )?function\b.*\(|^(const|let) \w+ = ",
    "bash": r"\A#!.*sh\b",
    "sql": r"\A\s*(SELECT\b[\s\S]*\bFROM|INSERT INTO|UPDATE \w+ SET)\b",
    "markdown": r"^```",
}


def code_language(fact: Fact) -> str | None:
    """The language of a skill that is stored as code."""
    start = (fact.text or "")[:1000]
    named = (fact.metadata or {}).get("language")
    # `language` may as well be the tongue of a sentence, such as "es".
    if (
        fact.kind == "procedural"
        and isinstance(named, str)
        and (len(named) > 2 or named in ("js", "py", "sh", "go"))
    ):
        return named.lower()
    return next((name for name, pattern in _CODE.items() if re.search(pattern, start, re.MULTILINE)), None)


def fact_key(fact: Fact) -> Hashable:
    return fact.source, fact.collection, fact.id


class Headings(Static):
    with_rules = False
    ranked = False

    def on_resize(self) -> None:
        columns = _COLUMNS_RANKED if self.ranked else _COLUMNS_WITH_RULES if self.with_rules else _COLUMNS
        names = [Content(name) for name, _, _ in columns]
        # The list keeps two cells for its scrollbar.
        self.update(_columns(Content("text"), names, columns, self.size.width - 2))


class FactList(RowList[Fact]):
    workspace: Workspace

    def __init__(self, *, classes: str) -> None:
        super().__init__(classes=classes)
        self.selected: dict[Hashable, Fact] = {}
        self.due: Mapping[Any, Due] = {}
        """What the rules will do, by `identify`."""

    def identify(self, row: Fact) -> Hashable:
        return fact_key(row)

    def draw(self, row: Fact, width: int) -> list[Content]:
        now = self.workspace.now()
        past = row.expired(now) or row.is_history(now)
        text = line(row.text, QUIET if past else "") if row.text else line("(no text)", QUIET)
        tick = Content.styled("✓ " * (self.identify(row) in self.selected), "bold $primary")
        text = tick + Content.styled("⚑ " * row.pinned, "$accent") + text
        if isinstance(row, RankedFact):
            return [_columns(text, _ranking(row, now), _COLUMNS_RANKED, width)]
        cells = [
            line(row.kind or wording.UNKNOWN, colour(row.kind)),
            line(row.owner or wording.UNKNOWN),
            line(wording.age(row.created_at, now), QUIET),
            line(wording.time_left(row, now), colour(row.expiry_state(now))),
            line(row.provenance.thread or row.provenance.via or wording.UNKNOWN, QUIET),
            line(row.collection, QUIET),
        ]
        if self.due:
            due = self.due.get(self.identify(row))
            cells += (
                [_goes(due, now), line(due.rule, QUIET)] if due else [line(wording.UNKNOWN, QUIET), Content()]
            )
        return [_columns(text, cells, _COLUMNS_WITH_RULES if self.due else _COLUMNS, width)]


def detail(traced: Trace, now: datetime, fate: Content | None, pending: Content | None) -> list[Line]:
    def when(moment: datetime | None) -> Content | None:
        return dotted(wording.timestamp(moment), line(wording.age(moment, now), QUIET)) if moment else None

    fact = traced.fact
    left = line(wording.time_left(fact, now), colour(fact.expiry_state(now)))
    clocks: dict[str, Content | None] = {name: line(at or "") for name, at in wording.clocks(fact)}
    fields = {
        "owner": line(fact.owner or "unknown"),
        "entities": dotted(*map(line, fact.entities), line("n follows", QUIET)) if fact.entities else None,
        **(clocks or {"created": when(fact.created_at)}),
        "updated": when(fact.updated_at),
        "last used": when(fact.last_used_at),
        "expiry": dotted(wording.timestamp(fact.expires_at) if fact.expires_at else None, left),
        "pinned": line("yes" if fact.pinned else ""),
        "collection": line(fact.collection),
        "id": line(fact.id),
    }
    rows = [("rule", fate), *origin_fields(traced, pending), *fields.items()]
    metadata = list((fact.metadata or {}).items())
    more = len(metadata) - MOST_KEYS
    return [
        long_text(fact.text, code_language(fact), DETAIL_LIMIT) if fact.text else line("(no text)", QUIET),
        Content(),
        *((cell(line(name, QUIET), 11), value) for name, value in rows if value),
        *(block(note, "$warning") for note in fact.notes),
        *([Content(), line("Metadata, as stored", "bold")] if metadata else []),
        *(
            Content.assemble(line(key, "$secondary"), (" = ", QUIET), line(value_text(key, value)))
            for key, value in metadata[:MOST_KEYS]
        ),
        *([line(f"and {more} more keys", QUIET)] if more > 0 else []),
    ]


def fate(due: "Due", now: datetime) -> Content:
    if due.at <= now:
        return line(f"{due.rule} will {due.then} it at the next run", "$error")
    return line(f"{due.rule} will {due.then} it {wording.age(due.at, now)}, on {due.at:%Y-%m-%d}", "$warning")


def _goes(due: "Due", now: datetime) -> Content:
    return line("due", "$error") if due.at <= now else line(wording.age(due.at, now), "$warning")


def _ranking(fact: RankedFact, now: datetime) -> list[Content]:
    return [
        line(str(fact.rank), "bold"),
        line(f"{fact.similarity:.3f}"),
        line(f"{fact.age_weight:.3f}", QUIET if fact.age_weight == 1 else "$warning"),
        line(f"{fact.score:.3f}"),
        line(fact.owner or wording.UNKNOWN),
        line(wording.age(fact.created_at, now), QUIET),
    ]


def _columns(text: Content, cells: list[Content], columns: Columns, width: int) -> Content:
    shown = [
        cell(each, size) for each, (_, size, least) in zip(cells, columns, strict=True) if width >= least
    ]
    return Content(" ").join(
        [cell(text, width - sum(each.cell_length + 1 for each in shown) - 1) + " ", *shown]
    )
