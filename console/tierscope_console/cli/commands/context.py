"""`tierscope context`: tier 1."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import tierscope
from tierscope_console.cli import options
from tierscope_console.cli.call import Call
from tierscope_console.cli.options import flag, option
from tierscope_console.cli.output import terminal
from tierscope_console.cli.output.tables import Column, aligned, table
from tierscope_console.cli.output.terminal import (
    block,
    details,
    dotted,
    paint,
    paint_spans,
    phrase,
    section,
    width,
    wrapped,
)
from tierscope_console.views.context import (
    legend,
    part_lead,
    sparkline,
    subagent_text,
    trimmed_text,
    window_bar,
)
from tierscope_console.views.text import QUIET, colour
from tierscope_console.views.units import money, short_id, timestamp, tokens
from tierscope_core.util.plurals import counted

if TYPE_CHECKING:
    from tierscope import Context
    from tierscope_core.context import Part, ThreadUsage

# Each kind has a letter as well as a colour, so that the bar reads in a pipe and with NO_COLOR.
_GLYPHS = {
    "system": "S",
    "tools": "T",
    "facts": "F",
    "summary": "M",
    "user": "U",
    "assistant": "A",
    "tool_call": "C",
    "tool_result": "R",
    "unseen": "?",
    "free": "·",
}
_BAR_CELLS = 60


def run(
    call: Call,
    thread: options.ThreadId,
    turn: options.Turn = None,
    model: Annotated[str | None, option("--model", "MODEL", "Count tokens and cost for this model.")] = None,
    full: Annotated[bool, flag("--full", "Show each part's whole text, not one line.")] = False,
) -> None:
    """Show what the model was sent in a turn (tier 1), with its tokens and cost."""
    from tierscope.context.tokens import counting_apart

    with counting_apart():
        threads = call.workspace.threads
        context = threads.context(thread, turn, model=model, progress=terminal.progress)
        usage = threads.usage(thread, model=model)
    call.answer({**tierscope.to_plain(context), "usage": usage}, _context_lines(context, usage, full=full))


def _context_lines(context: "Context", usage: "ThreadUsage", *, full: bool) -> Iterator[str]:
    about = details(
        f"turn {context.turn} of {context.turns}",
        context.origin,
        context.model or "model unknown",
        context.created_at and timestamp(context.created_at),
    )
    yield from (f"{phrase(context.thread, 'bold')}  {phrase(about, QUIET)}", "")
    cells = min(_BAR_CELLS, (width() or _BAR_CELLS + 2) - 2)
    bar = paint_spans(window_bar(context, _GLYPHS, cells))
    unseen = [paint("? reported, but not seen", QUIET)] if _GLYPHS["unseen"] in bar else []
    yield f"[{bar}]"
    yield "  ".join([*map(paint_spans, legend(context, _GLYPHS)), *unseen])
    yield ""
    listed = _whole_parts if full else _part_table
    yield from listed(context.parts)
    if context.trimmed:
        yield from ("", f"{paint('Trimmed', 'bold $warning')}  {paint(trimmed_text(context), QUIET)}")
        yield from listed(context.trimmed)
    yield ""
    all_turns = _spent(usage.input_tokens, usage.input_cost, usage, "sent in all")
    history = _spent(usage.history_tokens, usage.history_cost, usage, "carried from earlier turns")
    figures = [
        ("counted", dotted([_fill(context), context.tokenizer, None if context.exact else "estimate"])),
        ("reported", _reported(context)),
        ("cost", money(context.cost)),
        *([("by turn", paint_spans(sparkline(usage, context.turn, cells - 8)))] if usage.turns else []),
        ("thread", all_turns),
        ("history", history),
    ]
    yield from aligned(figures)
    yield from section("Reply", block(context.reply or ""))
    yield from section("Notes", (line for note in context.notes for line in wrapped(note, 2, QUIET)))
    for subagent in context.subagents:
        yield from ("", f"{paint('Subagent', 'bold')}  {phrase(subagent_text(subagent))}")
        yield from listed(subagent.parts)
        yield from section("Its reply", block(subagent.reply or ""))


def _part_table(parts: Sequence["Part"]) -> Iterator[str]:
    return table(
        {
            Column("turn", QUIET, number=True): part.turn,
            Column("kind"): (part.kind, colour(part.kind)),
            Column("tokens", number=True): part.tokens,
            Column("text"): _part_text(part),
        }
        for part in parts
    )


def _whole_parts(parts: Sequence["Part"]) -> Iterator[str]:
    for part in parts:
        about = details(part.turn and f"turn {part.turn}", counted(part.tokens, "token"))
        yield f"{paint(part.kind, colour(part.kind))}  {paint(about, QUIET)}"
        yield from block(_part_text(part))


def _part_text(part: "Part") -> str:
    fact = part.fact and f"[fact {short_id(part.fact) if width() else part.fact}]"
    return " ".join(filter(None, [fact, part_lead(part), part.text]))


def _fill(context: "Context") -> str:
    count = tokens(context.tokens, exact=context.exact)
    if not context.window:
        return f"{count} tokens, window unknown"
    over = ", over the window" if min(context.tokens, context.sent_tokens) > context.window else ""
    return f"{count} of {context.window:,} tokens ({context.tokens / context.window:.1%}{over})"


def _reported(context: "Context") -> str:
    if context.reported_tokens is None:
        return "none by the provider"
    reported, window = context.reported_tokens, context.window
    return details(
        f"{reported:,} by the provider ({reported - context.tokens:+,})",
        window and f"{reported / window:.1%} of the window",
    )


def _spent(count: int, cost: float | None, usage: "ThreadUsage", what: str) -> str:
    return details(f"{tokens(count, exact=usage.exact)} tokens {what}", money(cost))
