"""The figures above a request: how full the window is, with what, and what it costs."""

from collections.abc import Sequence

from textual.content import Content
from textual.widget import Widget

from tierscope_console import wording
from tierscope_console.tui.text import SEPARATOR, cell, dotted, line, stacked
from tierscope_console.tui.themes import FAINT, QUIET, colour
from tierscope_core.context import Context, ThreadUsage

LABEL_WIDTH = 9
NEARLY_FULL = 0.8
_LEAST_SCALE = 1000
"""In tokens. Scaled to its own peak, a context that stays small would look as wild as one that climbs."""
_GAP = Content("  ")
_OTHER_LINES = 6
_LEVELS = "▁▂▃▄▅▆▇█"
_PATTERNS = "█▓▒░#=+:"
"""These tell kinds apart where there is no colour."""


def kind_label(kind: str) -> str:
    return kind.replace("_", " ")


def shares(counts: Sequence[int], width: int) -> list[int]:
    """Divide `width` cells in proportion. While there is room, nothing that counts goes unseen."""
    total = sum(counts)
    if not total:
        return [0] * len(counts)
    cells = [max(count * width // total, int(count > 0)) for count in counts]
    while sum(cells) != width:
        over = sum(cells) > width
        errors = [have - count * width / total for have, count in zip(cells, counts, strict=True)]
        at = cells.index(max(cells)) if over else errors.index(min(errors))
        cells[at] += -1 if over else 1
    return cells


class Summary(Widget):
    ALLOW_SELECT = False

    context: Context | None = None
    usage: ThreadUsage | None = None
    _kept: tuple[int, Content] | None = None

    def show(self, context: Context, usage: ThreadUsage | None) -> None:
        self.context, self.usage, self._kept = context, usage, None
        self.refresh(layout=self._height(self.size.width) != self.size.height)

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return self._height(width)

    def render(self) -> Content:
        return self._drawn(self.size.width)

    def _height(self, width: int) -> int:
        return self._drawn(width).plain.count("\n") + 1

    def _drawn(self, width: int) -> Content:
        if self._kept is None or self._kept[0] != width:
            self._kept = width, self._draw(width)
        return self._kept[1]

    def _draw(self, width: int) -> Content:
        if (context := self.context) is None:
            return Content()
        room = max(width - LABEL_WIDTH, 1)
        kinds = {kind: count for kind, count in context.tokens_by_kind.items() if count}
        glyphs = {kind: _PATTERNS[at % 8] if self.app.no_color else "━" for at, kind in enumerate(kinds)}
        legend = [
            Content.assemble((glyphs[kind], colour(kind)), f" {kind_label(kind)} ", (f"{count:,}", QUIET))
            for kind, count in kinds.items()
        ]
        figures, keys = _flowed(_figures(context), SEPARATOR, room), _flowed(legend, _GAP, room)
        # On a small screen the request itself keeps half the room, and the legend its largest kinds.
        most = max(self.app.size.height // 2 - len(figures) - _OTHER_LINES, 1)
        if len(keys) > most:
            by_size = sorted(zip(kinds.values(), legend, strict=True), key=lambda pair: -pair[0])
            keys = _flowed([each for _, each in by_size], _GAP, room)[:most]
        rows = [
            ("tokens", figures),
            ("window", [_window(context, kinds, glyphs, room)]),
            ("by kind", [_bar(kinds, glyphs, room), *keys]),
            ("trimmed", [line(wording.trimmed(context), "$warning")] if context.trimmed else []),
            ("by turn", [_by_turn(self.usage, context.turn, room) if self.usage else line("…", QUIET)]),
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
            (wording.tokens(context.tokens, exact=context.exact), "bold"),
            (" exact" if context.exact else " estimated", QUIET),
        )
    ]
    if (reported := context.reported_tokens) is not None:
        figures.append(
            Content.assemble(f"{reported:,}", (f" reported ({reported - context.tokens:+,})", QUIET))
        )
    return [*figures, line(wording.money(context.cost), QUIET if context.cost is None else "")]


def _window(context: Context, kinds: dict[str, int], glyphs: dict[str, str], width: int) -> Content:
    if not context.window:
        return line("unknown: set `window` in tierscope.yaml", QUIET)
    used = context.sent_tokens
    share = used / context.window
    style = "bold $error" if share > 1 else "$warning" if share >= NEARLY_FULL else ""
    figure = Content.assemble((f" {share:.1%}", style), (f" of {context.window:,}", QUIET))
    room = max(width - figure.cell_length, 0)
    filled = min(room, max(round(share * room), int(used > 0)))
    ours = max(round(filled * min(context.tokens / used, 1)), min(filled, 1)) if used else 0
    bar = _bar(kinds, glyphs, ours)
    return Content.assemble(
        bar, ("━" * (filled - bar.cell_length), QUIET), ("─" * (room - filled), FAINT), figure
    )


def _bar(kinds: dict[str, int], glyphs: dict[str, str], width: int) -> Content:
    cells = shares(list(kinds.values()), width)
    return Content.assemble(*((glyphs[kind] * n, colour(kind)) for kind, n in zip(kinds, cells, strict=True)))


def _by_turn(usage: ThreadUsage, turn: int, width: int) -> Content:
    turns = usage.turns
    peak = max((each.tokens for each in turns), default=0)
    figure = Content.styled(f" peak {wording.tokens(peak, exact=usage.exact)}", QUIET)
    room = max(width - figure.cell_length, 1)
    columns, thickness = min(len(turns), room), max(1, min(3, room // max(len(turns), 1)))
    marks = []
    for column in range(columns):
        group = turns[column * len(turns) // columns : (column + 1) * len(turns) // columns]
        level = _LEVELS[max(each.tokens for each in group) * (len(_LEVELS) - 1) // max(peak, _LEAST_SCALE)]
        marks.append(
            (level * thickness, "$accent" if group[0].turn <= turn <= group[-1].turn else "$primary 60%")
        )
    return Content.assemble(*marks, figure)


def _history(usage: ThreadUsage) -> Content:
    return dotted(
        Content.assemble(wording.tokens(usage.history_tokens, exact=usage.exact), (" resent", QUIET)),
        Content.assemble(
            wording.money(usage.history_cost), ("" if usage.history_cost is None else " so far", QUIET)
        ),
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
