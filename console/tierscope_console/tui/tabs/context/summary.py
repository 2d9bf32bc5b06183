"""The figures above a request: how full the window is, with what, and what it costs."""

from collections.abc import Sequence

from textual.content import Content

from tierscope import Context
from tierscope_console.tui.text import SEPARATOR, cell, dotted, line, stacked
from tierscope_console.tui.widgets.fields import WidthAware
from tierscope_console.views.context import (
    kinds_bar,
    legend,
    sparkline,
    tokens_by_kind,
    trimmed_text,
    window_bar,
)
from tierscope_console.views.text import QUIET, Span
from tierscope_console.views.units import money, tokens
from tierscope_core.context import ThreadUsage

LABEL_WIDTH = 9
NEARLY_FULL = 0.8
_GAP = Content("  ")
_OTHER_LINES = 6
_PATTERNS = "█▓▒░#=+:"
"""These tell kinds apart where there is no colour."""


class ContextSummary(WidthAware):
    ALLOW_SELECT = False

    context: Context | None = None
    usage: ThreadUsage | None = None

    def show(self, context: Context, usage: ThreadUsage | None) -> None:
        self.context, self.usage, self._kept = context, usage, None
        height = self.get_content_height(None, None, self.size.width)
        self.refresh(layout=height != self.size.height)

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return self._laid_out(width).plain.count("\n") + 1

    def lay_out(self, width: int) -> Content:
        if (context := self.context) is None:
            return Content()
        room = max(width - LABEL_WIDTH, 1)
        kinds = tokens_by_kind(context)
        glyphs = {kind: _PATTERNS[at % 8] if self.app.no_color else "━" for at, kind in enumerate(kinds)}
        glyphs |= {"unseen": "━", "free": "─"}
        names = [Content.assemble(*spans) for spans in legend(context, glyphs)]
        figures, keys = _flowed(_figures(context), SEPARATOR, room), _flowed(names, _GAP, room)
        # On a small screen, leave half the height to the request, and list only the largest kinds.
        most = max(self.app.size.height // 2 - len(figures) - _OTHER_LINES, 1)
        if len(keys) > most:
            by_size = sorted(zip(kinds.values(), names, strict=True), key=lambda pair: -pair[0])
            keys = _flowed([each for _, each in by_size], _GAP, room)[:most]
        sparks = sparkline(self.usage, context.turn, room) if self.usage else [Span("…", QUIET)]
        rows = [
            ("tokens", figures),
            ("window", [_window(context, glyphs, room)]),
            ("by kind", [Content.assemble(*kinds_bar(context, glyphs, room)), *keys]),
            ("trimmed", [line(trimmed_text(context), "$warning")] if context.trimmed else []),
            ("by turn", [Content.assemble(*sparks)]),
            ("history", [_history(self.usage) if self.usage else line("…", QUIET)]),
        ]
        return stacked(
            *(
                cell(cell(line("" if at else label, QUIET), LABEL_WIDTH) + each, width)
                for label, lines in rows
                for at, each in enumerate(lines)
            )
        )


def _figures(context: Context) -> list[Content]:
    figures = [
        Content.assemble(
            (tokens(context.tokens, exact=context.exact), "bold"),
            (" exact" if context.exact else " estimated", QUIET),
        )
    ]
    if (reported := context.reported_tokens) is not None:
        figures.append(
            Content.assemble(f"{reported:,}", (f" reported ({reported - context.tokens:+,})", QUIET))
        )
    return [*figures, line(money(context.cost), QUIET if context.cost is None else "")]


def _window(context: Context, glyphs: dict[str, str], width: int) -> Content:
    if not context.window:
        return line("unknown: set `window` in tierscope.yaml", QUIET)
    share = context.sent_tokens / context.window
    style = "bold $error" if share > 1 else "$warning" if share >= NEARLY_FULL else ""
    figure = Content.assemble((f" {share:.1%}", style), (f" of {context.window:,}", QUIET))
    return Content.assemble(*window_bar(context, glyphs, max(width - figure.cell_length, 0)), figure)


def _history(usage: ThreadUsage) -> Content:
    return dotted(
        Content.assemble(tokens(usage.history_tokens, exact=usage.exact), (" resent", QUIET)),
        Content.assemble(money(usage.history_cost), ("" if usage.history_cost is None else " so far", QUIET)),
        line(f"{usage.history_tokens / usage.input_tokens:.0%} of input", QUIET)
        if usage.input_tokens
        else None,
    )


def _flowed(phrases: Sequence[Content], gap: Content, width: int) -> list[Content]:
    """Fill lines without breaking a phrase."""
    lines: list[Content] = []
    for phrase in phrases:
        if lines and lines[-1].cell_length + gap.cell_length + phrase.cell_length <= width:
            lines[-1] += gap + phrase
        else:
            lines.append(phrase)
    return lines
