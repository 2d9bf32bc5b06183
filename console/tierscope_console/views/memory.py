"""Reads and writes of long-term memory, and the tools that make them."""

from collections.abc import Sequence
from itertools import takewhile
from operator import eq
from typing import TYPE_CHECKING, NamedTuple

from tierscope_console.views.text import QUIET, Phrase, Span, colour
from tierscope_console.views.units import short_id
from tierscope_core.safety.display import inert
from tierscope_core.safety.secrets import mask
from tierscope_core.util.plurals import counted

if TYPE_CHECKING:
    from tierscope import MemoryOperation, MemoryTool, Version

CURRENT = Span("current", "$success")
_TOOL_ORIGINS = {"library": "known from its library", "inferred": "inferred", "settings": "from the settings"}


class HistoryRow(NamedTuple):
    version: int | None
    what: Span
    text: str
    operation: "MemoryOperation | None"
    """None for a text that was there before the first known write."""


def history_rows(writes: Sequence["MemoryOperation"]) -> list[HistoryRow]:
    """A fact's writes, so that every version has a row."""
    rows: list[HistoryRow] = []
    newest, held = 0, None
    for write in writes:
        if write.before is not None and held is None:
            newest = write.version - 1 if write.version else newest + 1
            rows.append(HistoryRow(newest, Span("earlier", QUIET), write.before, None))
        newest, held = write.version or newest, write.text
        rows.append(HistoryRow(write.version, Span(write.op, colour(write.op)), operation_text(write), write))
    return rows


def operation_text(operation: "MemoryOperation") -> str:
    """What a write left or a delete removed, or what a read asked for and how much it got."""
    if operation.op != "read":
        return operation.text or operation.before or ""
    got = counted(len(operation.results), "fact") if operation.results else "no known fact"
    return f'"{operation.query}" → {got}' if operation.query else got


def operation_phrases(operation: "MemoryOperation", *, whole_ids: bool = False) -> list[str | None]:
    """The tool, and what it read or which fact it wrote."""
    if operation.op == "read":
        return [operation.tool, operation_text(operation)]
    fact = operation.fact
    return [
        operation.tool,
        f"fact {fact if whole_ids else short_id(fact)}" if fact else "fact unknown",
        f"version {operation.version}" if operation.version else None,
        "inferred" if operation.origin == "inferred" else None,
    ]


def changed_texts(write: "MemoryOperation") -> list[tuple[str, str]]:
    """What went, with `-`, and what came, with `+`. The lines that stayed are left out."""
    # Masking comes first, because part of a secret of many lines is no longer recognised.
    old, new = (mask(text or "").splitlines() for text in (write.before, write.text))
    stayed = {*old} & {*new} if {*old} != {*new} else set()
    sides = (("-", old if old != new else []), ("+", new))
    texts = ((sign, "\n".join(line for line in lines if line not in stayed)) for sign, lines in sides)
    return [(sign, text) for sign, text in texts if text.strip()]


def change_in_brief(write: "MemoryOperation", room: int) -> list[Span]:
    """One inert line of about `room` characters: the words that went and came, amid those that stayed."""
    if not (write.before and write.text):
        return [Span(inert(operation_text(write), one_line=True, limit=max(room, 2)))]
    old, new = (inert(text, one_line=True).split() for text in (write.before, write.text))
    if old == new:
        return [Span(" ".join(new)[: max(room, 0) + 1], QUIET)]
    start = sum(takewhile(bool, map(eq, old, new)))
    end = sum(takewhile(bool, map(eq, reversed(old[start:]), reversed(new[start:]))))
    went, came = (" ".join(words[start : len(words) - end]) for words in (old, new))
    went = _cut(went, max(room - len(came) - 4, room // 2 - 2))
    lead, spare = " ".join(new[:start]), room - sum(len(text) + 2 for text in (went, came) if text)
    if len(lead) > spare:
        lead = "…" + lead[len(lead) - max(spare - 1, 0) :].partition(" ")[2]
    spans = [
        Span(lead, QUIET),
        Span(went and f"−{went}", "$error"),
        Span(came and f"+{_cut(came, room)}", "$success"),
        Span(_cut(" ".join(new[len(new) - end :]), room), QUIET),
    ]
    return [Span(f"{text} ", style) for text, style in spans if text]


def _cut(text: str, room: int) -> str:
    return text if len(text) <= room else text[: max(room - 1, 0)] + "…"


def memory_marks(operations: Sequence["MemoryOperation"]) -> list[Span]:
    """Each kind of operation, once."""
    return [Span(op, colour(op)) for op in dict.fromkeys(each.op for each in operations)]


def operation_place(operation: "MemoryOperation") -> list[Phrase]:
    return [operation.tool, operation.thread, f"turn {operation.turn}" if operation.turn else None]


def version_state(version: "Version") -> Span:
    if version.is_current:
        return CURRENT
    was_replaced = version.ended.op != "delete" if version.ended else version.stored is not None
    return Span("replaced", "$warning") if was_replaced else Span("deleted", "$error")


def tool_phrases(tool: "MemoryTool") -> list[Phrase]:
    does = {"reads": tool.reads, "writes": tool.writes, "deletes": tool.deletes}
    return [
        ", ".join(verb for verb, holds in does.items() if holds) or "leaves memory alone",
        "a state key" if tool.state_key else None,
        Span(_TOOL_ORIGINS[tool.origin], "$warning" if tool.origin == "inferred" else QUIET),
    ]
