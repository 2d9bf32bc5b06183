"""A plan as a diff, and what came of applying it."""

import re
from collections import Counter
from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq
from typing import TYPE_CHECKING

from tierscope_console.views.text import QUIET, Span, colour
from tierscope_console.views.units import size
from tierscope_core.safety.display import inert
from tierscope_core.util.groups import grouped

if TYPE_CHECKING:
    from tierscope import Effect, Operation, Outcome, Plan, Receipt

SIGNS = {
    "add": Span("+ ", "bold $success"),
    "change": Span("~ ", "bold $warning"),
    "remove": Span("- ", "bold $error"),
}
_UNDO = {
    "at-once": Span("Undo works at once."),
    "agent-stopped": Span("Undo works only with the agent stopped.", "$warning"),
    "roughly": Span("Undo works only roughly: the rows will not be exactly as they were.", "$warning"),
    "never": Span("This cannot be undone.", "bold $error"),
}
_MOST_WORDS_COMPARED = 2000
_LEAD_IN = 80

DiffSide = tuple[Span, list[Span]]
"""A sign, and the text that follows it. That text is inert already, and may have several lines."""


def tally(actions: Iterable[str]) -> str:
    """Such as "2 to add, 1 to remove"."""
    return ", ".join(f"{count:,} to {action}" for action, count in Counter(actions).items())


def effect_title(effect: "Effect") -> str:
    named = f"{effect.what} {effect.id}" if effect.id else effect.what
    placed = named if effect.id == effect.where else f"{named} in {effect.where}"
    return f"{placed}: {effect.detail}" if effect.detail else placed


def effect_diff(effect: "Effect", limit: int) -> list[DiffSide]:
    """The text before and the text after, each cut to `limit`, with the words that differ marked."""
    minus, plus = Span("- ", "$error"), Span("+ ", "$success")
    if not (effect.before and effect.after):
        sides = ((minus, effect.before), (plus, effect.after))
        return [(sign, [Span(inert(text, limit=limit), sign.style)]) for sign, text in sides if text]
    before, after = inert(effect.before), inert(effect.after)
    if before == after:
        unseen = "The change is in what is masked or not shown.\n" * (effect.before != effect.after)
        return [(Span("  "), [Span(unseen, "$warning"), Span(inert(after, limit=limit), QUIET)])]
    if max(len(before), len(after)) > limit:
        # Start near the first difference, so that cutting does not hide it.
        start = max(common_start(before, after) - _LEAD_IN, 0)
        before, after = (inert("…" * bool(start) + text[start:], limit=limit) for text in (before, after))
    old, new = (re.findall(r"\w+|\W", text) for text in (before, after))
    if max(len(old), len(new)) > _MOST_WORDS_COMPARED:
        return [(minus, [Span(before, minus.style)]), (plus, [Span(after, plus.style)])]
    steps = SequenceMatcher(None, old, new).get_opcodes()
    return [
        (minus, [_words(old[start:end], tag, minus.style) for tag, start, end, _, _ in steps]),
        (plus, [_words(new[start:end], tag, plus.style) for tag, _, _, start, end in steps]),
    ]


def common_start(before: str, after: str) -> int:
    """How many characters the texts share before they first differ."""
    return sum(takewhile(bool, map(eq, before, after)))


def _words(words: list[str], tag: str, style: str) -> Span:
    return Span("".join(words), style if tag == "equal" else f"bold reverse {style}")


def consequences(plan: "Plan") -> list[Span]:
    """The space freed, when the agent will see the change, and last whether undo will work."""
    visible = [*map(Span, plan.visible)]
    if plan.work.kind == "undo":
        return [*visible, Span("An undo cannot be undone: run the command again instead.")]
    freed = [Span(f"It frees {size(plan.frees)}.")] if plan.frees else []
    return [*freed, *visible, _UNDO[plan.undo]]


def outcome_notes(outcome: "Outcome") -> list[str]:
    given_back = [f"{size(outcome.reclaimed)} went back to the disk."] if outcome.reclaimed else []
    return [*given_back, *(receipt_notes(outcome.receipt) if outcome.receipt else ()), *outcome.notes]


def receipt_notes(receipt: "Receipt") -> list[str]:
    erased = grouped(receipt.erased, lambda each: each.where)
    return [
        *(
            f"Erased from {where}: {', '.join(f'{each.what} × {each.count:,}' for each in found)}"
            for where, found in erased.items()
        ),
        *(f"Searched {place}" for place in receipt.searched),
        *(f"Accepted as it is: {each.reason}" for each in receipt.accepted),
    ]


def operation_status(operation: "Operation") -> Span:
    is_final = operation.status == "applied" and operation.no_undo
    return Span("applied, no undo" if is_final else operation.status, colour(operation.status))
