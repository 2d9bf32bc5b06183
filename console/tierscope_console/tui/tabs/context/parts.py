"""A request's parts as rows."""

from tierscope import Context
from tierscope_console.tui.links import ToFact, ToTurn
from tierscope_console.tui.widgets.entries import Entry, LazyEntries
from tierscope_console.views.context import kind_label, part_lead
from tierscope_console.views.text import QUIET, colour
from tierscope_console.views.units import tokens
from tierscope_core.context import Part


class PartEntries(LazyEntries):
    def __init__(self, context: Context) -> None:
        self._exact, self._turn_width = context.exact, len(str(context.turns))
        largest = max((part.tokens for part in (*context.trimmed, *context.parts)), default=0)
        self._figure_width = len(tokens(largest, exact=context.exact))
        self._rows: list[Part | Entry] = []
        if context.trimmed:
            self._rows = [
                self._aside("── trimmed", "Earlier in the thread, but not in the request:", "$warning"),
                *context.trimmed,
                self._aside("── sent", "The request, as recorded:", "$success"),
            ]
        self._first_sent = len(self._rows)
        self._rows += context.parts
        if context.reply is not None:
            self._rows.append(self._aside("↳ reply", context.reply))
        super().__init__(len(self._rows), self._entry)

    def place(self, link: ToTurn) -> int | None:
        for at, part in enumerate(self._rows):
            if part.fact == link.fact if part.fact else part.message and part.message == link.message:
                return at
        return None

    def _aside(self, label: str, text: str, style: str = QUIET) -> Entry:
        margin, figure = " " * self._turn_width, " " * self._figure_width
        return Entry(margin=margin, label=label, style=style, figure=figure, text=text)

    def _entry(self, at: int) -> Entry:
        if isinstance(part := self._rows[at], Entry):
            return part
        previous, sent = self._rows[at - 1] if at else None, at >= self._first_sent
        same_turn = isinstance(previous, Part) and previous.turn == part.turn
        label = kind_label(part.kind)
        return Entry(
            margin=str(part.turn if part.turn and not same_turn else "").rjust(self._turn_width),
            label=label if sent else f"× {label}".replace("tool result", "result"),
            style=colour(part.kind) if sent else QUIET,
            figure=tokens(part.tokens, exact=self._exact).rjust(self._figure_width),
            lead=part_lead(part),
            text=part.text,
            message=part.message,
            fact=ToFact(part.fact, part.collection) if part.fact else None,
            faded=not sent,
            most_lines=1 if part.kind == "tools" else None if sent else 2,
        )
