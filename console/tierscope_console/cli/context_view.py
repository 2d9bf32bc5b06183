"""A request to the model as lines of text."""

import textwrap
from collections.abc import Iterator, Sequence
from math import ceil

from tierscope_console import wording
from tierscope_console.cli.tables import Column, fields, table
from tierscope_console.cli.terminal import block, details, paint, phrase, width
from tierscope_core.context import Context, Part, ThreadUsage

# Each kind has a letter as well as a colour, so that the bar reads in a pipe and with NO_COLOR.
_KINDS = {
    "system": ("S", "magenta"),
    "tools": ("T", "blue"),
    "facts": ("F", "red"),
    "summary": ("M", "bold magenta"),
    "user": ("U", "cyan"),
    "assistant": ("A", "green"),
    "tool_call": ("C", "bold blue"),
    "tool_result": ("R", "yellow"),
}
_SPARKS = "▁▂▃▄▅▆▇█"
_BAR_CELLS = 60


def context_lines(context: Context, usage: ThreadUsage, *, full: bool) -> Iterator[str]:
    about = details(
        f"turn {context.turn} of {context.turns}",
        context.origin,
        context.model or "model unknown",
        context.created_at and wording.timestamp(context.created_at),
    )
    yield from (f"{phrase(context.thread, 'bold')}  {phrase(about, 'dim')}", "")
    yield from _bar(context)
    yield ""
    listed = _whole_parts if full else _part_table
    yield from listed(context.parts)
    if context.trimmed:
        yield from ("", f"{paint('Trimmed', 'bold yellow')}  {paint(wording.trimmed(context), 'dim')}")
        yield from listed(context.trimmed)
    yield ""
    yield from fields(
        [
            ("counted", details(_fill(context), context.tokenizer, not context.exact and "estimate")),
            ("reported", _reported(context)),
            ("cost", wording.money(context.cost)),
            ("by turn", _by_turn(usage)),
            ("thread", _spent(usage.input_tokens, usage.input_cost, usage, "sent in all")),
            (
                "history",
                _spent(usage.history_tokens, usage.history_cost, usage, "carried from earlier turns"),
            ),
        ]
    )
    if context.reply:
        yield from ("", paint("Reply", "bold"), *block(context.reply))
    if context.notes:
        yield from ("", paint("Notes", "bold"))
        for note in context.notes:
            room = width()
            yield from block(textwrap.fill(note, max(room, 20) - 4) if room else note, "dim")


def _bar(context: Context) -> Iterator[str]:
    kinds = {kind: tokens for kind, tokens in context.tokens_by_kind.items() if tokens}
    cells = min(_BAR_CELLS, (width() or _BAR_CELLS + 2) - 2)
    scale = cells / max(context.window or 0, context.tokens, 1)
    sizes = {kind: int(tokens * scale) for kind, tokens in kinds.items()}
    # The cells that rounding down left over go to the kinds that lost most by it.
    spare = ceil(min(context.tokens * scale, cells)) - sum(sizes.values())
    for kind in sorted(kinds, key=lambda kind: sizes[kind] - kinds[kind] * scale)[:spare]:
        sizes[kind] += 1
    bar = "".join(paint(_KINDS[kind][0] * size, _KINDS[kind][1]) for kind, size in sizes.items())
    yield f"[{bar}{paint('·' * (cells - sum(sizes.values())), 'dim')}]"
    yield "  ".join(f"{paint(*_KINDS[kind])} {kind} {tokens:,}" for kind, tokens in kinds.items())


def _part_table(parts: Sequence[Part]) -> Iterator[str]:
    columns = [
        Column("turn", "dim", number=True),
        Column("kind"),
        Column("tokens", number=True),
        Column("text"),
    ]
    rows = ((p.turn, (p.kind, _KINDS[p.kind][1]), p.tokens, _part_text(p)) for p in parts)
    return table(columns, rows)


def _whole_parts(parts: Sequence[Part]) -> Iterator[str]:
    for part in parts:
        about = details(part.turn and f"turn {part.turn}", wording.counted(part.tokens, "token"))
        yield f"{paint(part.kind, _KINDS[part.kind][1])}  {paint(about, 'dim')}"
        yield from block(_part_text(part))


def _part_text(part: Part) -> str:
    name = f"{part.name}:" if part.name and not part.text.startswith(part.name) else ""
    fact = part.fact and f"[fact {wording.short_id(part.fact) if width() else part.fact}]"
    return " ".join(filter(None, [fact, name, *(f"({kind})" for kind in part.attachments), part.text]))


def _fill(context: Context) -> str:
    count = wording.tokens(context.tokens, exact=context.exact)
    if not context.window:
        return f"{count} tokens, window unknown"
    over = ", over the window" if min(context.tokens, context.sent_tokens) > context.window else ""
    return f"{count} of {context.window:,} tokens ({context.tokens / context.window:.1%}{over})"


def _reported(context: Context) -> str:
    if context.reported_tokens is None:
        return "none by the provider"
    reported, window = context.reported_tokens, context.window
    return details(
        f"{reported:,} by the provider ({reported - context.tokens:+,})",
        window and f"{reported / window:.1%} of the window",
    )


def _by_turn(usage: ThreadUsage) -> str | None:
    counts = [turn.tokens for turn in usage.turns]
    if not counts:
        return None
    # In a long thread one spark stands for several turns, and shows the largest.
    stride = -(-len(counts) // (_BAR_CELLS - 20))
    peaks = [max(counts[at : at + stride]) for at in range(0, len(counts), stride)]
    peak = max(peaks)
    sparks = "".join(_SPARKS[count * (len(_SPARKS) - 1) // max(peak, 1)] for count in peaks)
    return f"{sparks}  peak {wording.tokens(peak, exact=usage.exact)}"


def _spent(tokens: int, cost: float | None, usage: ThreadUsage, what: str) -> str:
    return details(f"{wording.tokens(tokens, exact=usage.exact)} tokens {what}", wording.money(cost))
