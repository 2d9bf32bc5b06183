"""A plan's effects as a diff."""

from textual.content import Content

from tierscope_console import wording
from tierscope_console.tui.text import cell, line
from tierscope_console.tui.themes import QUIET
from tierscope_console.tui.widgets.dialogs import READER_LIMIT, Reader
from tierscope_console.tui.widgets.rows import RowList
from tierscope_core.plans import Effect
from tierscope_core.safety.display import inert

MOST_LINES = 6
LONG_ID = 20
CONTEXT = 70
SHORT_TEXT = 1000
_COLOURS = {"add": "$success", "change": "$warning", "remove": "$error"}


class EffectList(RowList[Effect]):
    WRAPS = True

    def draw(self, row: Effect, width: int) -> list[Content]:
        sign = Content.styled(wording.SIGNS[row.action] + " ", f"bold {_COLOURS[row.action]}")
        if not self.wrapping:
            text = line(row.after or row.before or row.detail or "")
            place = line(" · ".join(filter(None, [row.owner, row.id or row.where])), QUIET)
            return [sign + cell(text, width * 2 // 3) + " " + place]
        owner = line(f"{row.owner} · " if row.owner else "", "$secondary")
        head = sign + owner + " " * bool(row.owner)
        title = wording.effect_title(row)
        if row.id and len(row.id) > LONG_ID and head.cell_length + len(title) > width:
            # What happens to the record says more than the rest of its id.
            title = title.replace(row.id, f"{row.id[:8]}…", 1)
        lines = [cell(head + line(title, QUIET), width)]
        for mark, text in _sides(row, whole=False):
            wrapped = text.wrap(max(width - 4, 2)) or [Content()]
            if len(wrapped) > MOST_LINES:
                wrapped[MOST_LINES - 1 :] = [line("… enter shows all", QUIET)]
            lines += [Content("  ") + mark + each for each in wrapped]
        return lines

    def action_choose(self) -> None:
        if effect := self.current:
            sides = (mark + text for mark, text in _sides(effect, whole=True))
            title = line(wording.effect_title(effect), QUIET, limit=SHORT_TEXT)
            self.app.push_screen(Reader(effect.what, [title, *sides]))


def _sides(effect: Effect, *, whole: bool) -> list[tuple[Content, Content]]:
    """The text before and the text after, each with its sign."""
    minus, plus = Content.styled("- ", "$error"), Content.styled("+ ", "$success")
    if effect.before is None or effect.after is None:
        limit = READER_LIMIT if whole else SHORT_TEXT
        sides = ((minus, effect.before, "$error"), (plus, effect.after, "$success"))
        return [(mark, Content.styled(inert(text, limit=limit), tint)) for mark, text, tint in sides if text]
    before, after = (inert(text, limit=READER_LIMIT) for text in (effect.before, effect.after))
    if before == after:
        unseen = "The change is in what is masked or not shown.\n" * (effect.before != effect.after)
        return [(Content("  "), Content.assemble((unseen, "$warning"), after))]
    old, new = wording.changed_words(before, after)
    return [(minus, _marked(old, "$error", whole)), (plus, _marked(new, "$success", whole))]


def _marked(pieces: list[tuple[str, bool]], tint: str, whole: bool) -> Content:
    return Content.assemble(
        *(
            (text, f"bold underline {tint} on {tint} 15%") if differs else text if whole else _shortened(text)
            for text, differs in pieces
        )
    )


def _shortened(same: str) -> str:
    """A long stretch that stays would push the change out of sight."""
    flat = same.replace("\n", " ") if same.count("\n") > 2 else same
    return flat if len(flat) <= 2 * CONTEXT + 3 else f"{flat[:CONTEXT]} … {flat[-CONTEXT:]}"
