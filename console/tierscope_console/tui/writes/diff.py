"""A plan's effects as a diff."""

from textual.content import Content

from tierscope import Effect
from tierscope_console.tui.text import cell, line
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.tui.widgets.screens import READER_LIMIT, TextDialog
from tierscope_console.views.plans import SIGNS, effect_diff, effect_title
from tierscope_console.views.text import QUIET, Span

MOST_LINES = 6
LONG_ID = 20
CONTEXT = 70
LONGEST_TITLE = 1000
LONGEST_ROW = 2000


class EffectList(RowList[Effect]):
    WRAPS = True

    def draw(self, row: Effect, width: int) -> list[Content]:
        sign = Content.styled(*SIGNS[row.action])
        if not self.wrapping:
            text = line(row.after or row.before or row.detail or "")
            place = line(" · ".join(filter(None, [row.owner, row.id or row.where])), QUIET)
            return [sign + cell(text, width * 2 // 3) + " " + place]
        owner = line(f"{row.owner} · " if row.owner else "", "$secondary")
        head = sign + owner + " " * bool(row.owner)
        title = effect_title(row)
        if row.id and len(row.id) > LONG_ID and head.cell_length + len(title) > width:
            # What happens to the record says more than the rest of its id.
            title = title.replace(row.id, f"{row.id[:8]}…", 1)
        return [cell(head + line(title, QUIET), width), *diff_lines(row, width, "enter shows all")]

    def action_choose(self) -> None:
        if effect := self.current:
            self.app.push_screen(diff_reader(effect, line(effect_title(effect), QUIET, limit=LONGEST_TITLE)))


def diff_sides(effect: Effect) -> list[tuple[Content, Content]]:
    """Each sign with its text, in which the words that differ are marked."""
    return [
        (Content.assemble(mark), Content.assemble(*(map(_shortened, spans) if len(spans) > 1 else spans)))
        for mark, spans in effect_diff(effect, LONGEST_ROW)
    ]


def diff_lines(effect: Effect, width: int, more: str) -> list[Content]:
    """`more` tells how to see what is cut off."""
    lines = []
    for mark, text in diff_sides(effect):
        wrapped = text.wrap(max(width - 4, 2)) or [Content()]
        if len(wrapped) > MOST_LINES:
            wrapped[MOST_LINES - 1 :] = [line(f"… {more}", QUIET)]
        lines += [Content.assemble("  ", mark, each) for each in wrapped]
    return lines


def diff_reader(effect: Effect, title: Content) -> TextDialog:
    sides = (Content.assemble(mark, *spans) for mark, spans in effect_diff(effect, READER_LIMIT))
    return TextDialog(effect.what, [title, *sides])


def _shortened(span: Span) -> Span:
    """Cut the middle out of a long unchanged stretch, which would push the change out of sight."""
    if "reverse" in span.style:
        return span
    flat = span.text.replace("\n", " ") if span.text.count("\n") > 2 else span.text
    return Span(flat if len(flat) <= 2 * CONTEXT + 3 else f"{flat[:CONTEXT]} … {flat[-CONTEXT:]}", span.style)
