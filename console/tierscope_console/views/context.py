"""A request to the model: its bars of tokens, and the sparkline of its thread.

A bar takes `glyphs`, which has a character for each kind of part and for the `free` and `unseen` cells.
"""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from tierscope_console.views.text import FAINT, QUIET, Span, colour
from tierscope_console.views.units import tokens
from tierscope_core.util.plurals import counted

if TYPE_CHECKING:
    from tierscope import Context
    from tierscope_core.context import Part, ThreadUsage

EIGHTHS = " ▁▂▃▄▅▆▇█"
_WIDEST_SPARK = 3
_LEAST_PEAK_TOKENS = 1000
"""Scaled to its own peak, a context that stays small would look as wild as one that climbs."""


def kind_label(kind: str) -> str:
    return kind.replace("_", " ")


def tokens_by_kind(context: "Context") -> dict[str, int]:
    return {kind: count for kind, count in context.tokens_by_kind.items() if count}


def shares(counts: Sequence[int], width: int) -> list[int]:
    """Divide `width` cells in proportion. If there is room to spare, every count above zero gets a cell."""
    total = sum(counts)
    if not total:
        return [0] * len(counts)
    is_roomy = width >= 2 * len(counts)
    cells = [max(count * width // total, int(is_roomy and count > 0)) for count in counts]
    while sum(cells) != width:
        over = sum(cells) > width
        errors = [have - count * width / total for have, count in zip(cells, counts, strict=True)]
        at = cells.index(max(cells)) if over else errors.index(min(errors))
        cells[at] += -1 if over else 1
    return cells


def kinds_bar(context: "Context", glyphs: Mapping[str, str], width: int) -> list[Span]:
    """The request's tokens by kind, over the whole width."""
    kinds = tokens_by_kind(context)
    cells = shares(list(kinds.values()), width)
    return [Span(glyphs[kind] * count, colour(kind)) for kind, count in zip(kinds, cells, strict=True)]


def window_bar(context: "Context", glyphs: Mapping[str, str], width: int) -> list[Span]:
    """How full the window is. Tokens that the provider reported, but that no part holds, are `unseen`."""
    used = context.sent_tokens
    if not used:
        return [Span(glyphs["free"] * width, FAINT)]
    filled = min(max(round(width * used / (context.window or used)), 1), width)
    seen = min(max(round(filled * context.tokens / used), 1), filled) if context.tokens else 0
    return [
        *kinds_bar(context, glyphs, seen),
        Span(glyphs["unseen"] * (filled - seen), QUIET),
        Span(glyphs["free"] * (width - filled), FAINT),
    ]


def legend(context: "Context", glyphs: Mapping[str, str]) -> list[list[Span]]:
    return [
        [Span(glyphs[kind], colour(kind)), Span(f" {kind_label(kind)} "), Span(f"{count:,}", QUIET)]
        for kind, count in tokens_by_kind(context).items()
    ]


def sparkline(usage: "ThreadUsage", turn: int, width: int) -> list[Span]:
    """Tokens by turn, with `turn` marked. Where several turns share a column, it shows the largest."""
    turns = usage.turns
    peak = max((each.tokens for each in turns), default=0)
    figure = Span(f" peak {tokens(peak, exact=usage.exact)}", QUIET)
    room = max(width - len(figure.text), 1)
    columns, thickness = min(len(turns), room), max(1, min(_WIDEST_SPARK, room // max(len(turns), 1)))
    sparks = []
    for column in range(columns):
        group = turns[column * len(turns) // columns : (column + 1) * len(turns) // columns]
        level = 1 + max(each.tokens for each in group) * 7 // max(peak, _LEAST_PEAK_TOKENS)
        style = "$accent" if group[0].turn <= turn <= group[-1].turn else "$primary"
        sparks.append(Span(EIGHTHS[level] * thickness, style))
    runs = groupby(sparks, key=lambda spark: spark.style)  # Each span has its own cost to paint.
    return [*(Span("".join(spark.text for spark in run), style) for style, run in runs), figure]


def trimmed_text(context: "Context") -> str:
    count = tokens(sum(part.tokens for part in context.trimmed), exact=context.exact)
    return f"{counted(len(context.trimmed), 'part')}, {count} tokens, not sent"


def subagent_text(context: "Context") -> str:
    return f"{context.agent} · {context.origin} · {tokens(context.tokens, exact=context.exact)} tokens"


def part_lead(part: "Part") -> str:
    """What stands before a part's text: the name of its tool, and the kinds of its attachments."""
    name = f"{part.name}:" if part.name and not part.text.startswith(part.name) else None
    return " ".join(filter(None, [name, *(f"({kind})" for kind in part.attachments)]))
