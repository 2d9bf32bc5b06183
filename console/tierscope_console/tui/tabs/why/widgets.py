"""The parts of an answer: the verdict, the tiers, the trail and the fix."""

from collections.abc import Sequence

from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Static

from tierscope import Clue, Diagnosis
from tierscope_console.tui.links import Link, ToFact, ToSnapshot, ToTurn
from tierscope_console.tui.tabs.ask_why import exchange, labelled
from tierscope_console.tui.text import cell, dotted, line, spread, stacked, wrapped
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.views.text import FAINT, QUIET
from tierscope_console.views.units import TIER_NAMES
from tierscope_console.views.why import BY_WORDS, STEP_MARKS, cause_text, clue_place, verdict_colour

_MARGIN = 10
_ROOMY_HEIGHT = 28
_MOST_QUOTED_LINES = 3


def case(diagnosis: Diagnosis) -> Content:
    """What was said in the turn, and the text that was judged."""
    expected = diagnosis.expect if diagnosis.expect not in (diagnosis.found, diagnosis.question) else None
    judged = (("wrong", diagnosis.wrong), ("expected", expected), ("found", diagnosis.found))
    return stacked(
        *exchange(diagnosis.question, diagnosis.reply),
        *(labelled(label, "$accent", line(text)) for label, text in judged if text),
    )


def verdict(diagnosis: Diagnosis) -> Content:
    ruled_out = ", ".join(diagnosis.ruled_out)
    return stacked(
        Content.assemble(
            (f" {diagnosis.verdict} ", f"bold reverse {verdict_colour(diagnosis)}"),
            " ",
            line(diagnosis.summary, "bold"),
        ),
        line(f"Cause: {cause_text(diagnosis)}", "$warning") if diagnosis.cause else None,
        line(f"Ruled out: {ruled_out}", QUIET) if ruled_out else None,
        line(BY_WORDS, QUIET) if diagnosis.matching == "words" else None,
    )


def evidence_link(clue: Clue, trail: Sequence[Clue]) -> Link | None:
    """Where a clue can be seen."""
    if clue.thread and clue.turn and clue.step in ("sent", "absent"):
        return ToTurn(clue.thread, turn=clue.turn, message=clue.message, fact=clue.fact)
    if clue.fact:
        return ToFact(clue.fact, clue.collection)
    if clue.thread is None:
        return None
    if clue.turn and not (clue.snapshot or clue.message):
        return ToTurn(clue.thread, turn=clue.turn)
    # A snapshot that dropped many messages opens on the one that was asked about.
    said = (each.message for each in trail if each.step == "said" and each.thread == clue.thread)
    message = clue.message or (next(said, None) if clue.step == "lost" else None)
    return ToSnapshot(clue.thread, snapshot=clue.snapshot, message=message, later=clue.step != "said")


class TierBoxes(Horizontal):
    """The three tiers side by side, with the one at fault marked."""

    def __init__(self) -> None:
        self._boxes = {tier: Static(classes="tier") for tier in TIER_NAMES}
        super().__init__(*self._boxes.values())
        for tier, box in self._boxes.items():
            box.border_title = f"Tier {tier}: {TIER_NAMES[tier]}"

    def show(self, diagnosis: Diagnosis) -> None:
        from tierscope.why.verdicts import VERDICTS

        for tier, box in self._boxes.items():
            failed = tier == diagnosis.tier and diagnosis.verdict != "unsure"
            suspects = [candidate for candidate in diagnosis.candidates if VERDICTS[candidate].tier == tier]
            if failed:
                box.update(line(f"✕ {diagnosis.verdict}", "bold $error"))
            elif suspects:
                likeliest = suspects[0] == diagnosis.candidates[0]
                box.update(line(f"? {'likely' if likeliest else 'maybe'} {', '.join(suspects)}", "$warning"))
            else:
                box.update(line("no sign" if diagnosis.verdict == "unsure" else "not the cause", QUIET))
            box.set_class(failed, "-failed")
            box.set_class(bool(suspects) and not failed, "-suspect")


class ClueList(RowList[Clue]):
    WRAPS = True

    thread = ""
    """The one asked about, which the clues need not name."""

    def fit(self) -> None:
        # Keep a short trail short, so that the fix does not sit at the foot of a tall screen.
        self.styles.max_height = self.virtual_size.height + self.gutter.height if self.total else None

    def draw(self, row: Clue, width: int) -> list[Content]:
        mark, style = STEP_MARKS[row.step]
        room, roomy = max(width - _MARGIN, 2), self.app.size.height >= _ROOMY_HEIGHT
        lines = line(row.what, QUIET if row.step == "note" else "", limit=1000).wrap(room) or [Content()]
        if row.text:
            quote = line(f"“{row.text}”", f"italic {style}")
            lines += wrapped(quote, room, _MOST_QUOTED_LINES if roomy else 1)
        where = dotted(*clue_place(row, self.thread)).stylize(QUIET)
        first = lines[0].rstrip()
        if first.cell_length + where.cell_length + 2 <= room:
            lines[0] = spread(first, where, room)
        elif where and roomy:
            lines.append(where)
        last = row is self.row(self.total - 1)
        if not last and roomy:
            lines.append(Content())
        head = cell(line(f"{mark} {row.step}", f"bold {style}"), _MARGIN)
        rail = cell(Content.styled("" if last else "│", FAINT), _MARGIN)
        return [(rail if at else head) + each for at, each in enumerate(lines)]
