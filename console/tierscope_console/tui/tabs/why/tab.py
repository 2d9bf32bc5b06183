"""The Why tab."""

from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from tierscope import Thread
from tierscope_console.tui.links import Link, Question, ToWhy
from tierscope_console.tui.tabs.ask_why import LABEL_WIDTH, Exchange, ask, read_exchange
from tierscope_console.tui.tabs.base import Tab
from tierscope_console.tui.tabs.why import widgets
from tierscope_console.tui.text import cell, dotted, line, stacked
from tierscope_console.tui.widgets.dialogs import ScrollPane
from tierscope_console.tui.widgets.progress import ProgressLoader

if TYPE_CHECKING:
    from tierscope.why.results import Diagnosis


class WhyTab(Tab):
    LABEL = "Why"
    ABOUT = "Which tier failed when the agent forgot something, or got it wrong."
    OPENS_WITH = "W"
    LINKS = (ToWhy,)
    LEADS_BACK = True
    KEYS: ClassVar[list[Binding]] = [
        Binding(
            "o", "go", "Go to the clue", tooltip="Go to the clue's place; enter does too, esc comes back"
        ),
        Binding("f", "fix", "Fix", tooltip="Open the fix as a plan"),
        Binding("w", "why", "Ask", tooltip="Ask about this turn, or about the selected thread's last"),
        Binding("y", "copy", "Copy the fix", tooltip="Copy the fix as a command"),
    ]
    WRITES = frozenset({"fix"})

    def __init__(self) -> None:
        super().__init__(classes="-empty")
        self.selected: Thread | None = None
        """In the side list."""
        self.question: Question | None = None
        self.diagnosis: Diagnosis | None = None
        self.trail = self.main = widgets.ClueList(classes="pane main")
        self._case = Static(id="case")
        self._verdict = Static(id="verdict")
        self._top = ScrollPane(id="answer", classes="pane", can_focus=False)
        self._tiers = widgets.TierBoxes()
        self._remedy = Static()
        self._fix = ScrollPane(id="remedy", classes="pane")
        self._due = False
        self._answers = ProgressLoader(self, self.trail, self.show_error)

    def compose(self) -> ComposeResult:
        with self._top:
            yield self._case
            yield self._verdict
        yield self._tiers
        yield self.trail
        with self._fix:
            yield self._remedy

    def on_mount(self) -> None:
        self.show_notice(f"{self.ABOUT}\n\nPress w here, or on any turn in Context or Timeline.")

    def unavailable(self, action: str) -> str | None:
        if action != "why" and self.diagnosis is None:
            return "There is no answer yet. w asks."
        return super().unavailable(action)

    def follow(self, link: Link) -> None:
        if isinstance(link, ToWhy):
            self.question, self._due = link.question, True

    def stores_changed(self, *, threads: bool, facts: bool) -> None:
        """An answer is about a turn gone by, which the agent's later writes do not change."""

    def written(self) -> None:
        # The words that the trail quotes may just have been forgotten.
        self._due |= self.diagnosis is not None
        self.invalidate()

    def reload(self) -> None:
        if self._due and (question := self.question):
            self._due = False
            self.show_notice("")
            self._answers.start("Looking through the stores…")
            self._answers.load(question, partial(self._answer, question), partial(self._show, question))

    def back(self) -> None:
        if self._answers.ticker:
            self._answers.cancel()
            self.show_notice("Stopped. w asks again.")
        super().back()

    def on_row_list_chosen(self) -> None:
        self.action_go()

    def action_go(self) -> None:
        if self.diagnosis and (clue := self.trail.current):
            if link := widgets.evidence_link(clue, self.diagnosis.evidence):
                self.post_message(link)
            else:
                self.say("This step has no place in the stores.")

    def action_fix(self) -> None:
        if self.diagnosis:
            self.plan_fix(self.diagnosis.remedy)

    def action_why(self) -> None:
        if draft := self.question or (self.selected and Question(self.selected)):
            ask(self, self.workspace, draft)
        else:
            self.say("There is no thread to ask about.")

    def action_copy(self) -> None:
        self.copy(self.diagnosis.fix if self.diagnosis else None)

    def _answer(self, question: Question) -> tuple["Diagnosis", Exchange]:
        diagnosis = self.workspace.why(
            question.thread,
            turn=question.turn,
            expect=None if question.wrong else question.text,
            wrong=question.text if question.wrong else None,
            progress=self._answers.progress,
        )
        return diagnosis, read_exchange(self.workspace, Question(question.thread, diagnosis.turn))

    def show_notice(self, text: str, style: str = "") -> None:
        self._answers.stop()
        self.diagnosis = None
        self.refresh_bindings()
        super().show_notice(text, style)

    def _show(self, question: Question, answer: tuple["Diagnosis", Exchange]) -> None:
        self._answers.stop()
        diagnosis, exchange = answer
        self.diagnosis = diagnosis
        self.refresh_bindings()
        self.remove_class("-empty")
        self._top.border_title = dotted(
            line(diagnosis.thread, "bold"), f"turn {diagnosis.turn}", f"{diagnosis.origin} request"
        )
        label = cell(line("wrong" if question.wrong else "expected", "$accent"), LABEL_WIDTH)
        self._case.update(stacked(*exchange.lines(), label + line(question.text)))
        self._verdict.update(widgets.verdict(diagnosis))
        self._tiers.show(diagnosis)
        self.trail.thread = diagnosis.thread
        self.trail.border_title, self.trail.border_subtitle = "The trail", "enter goes there · esc comes back"
        self.trail.show(diagnosis.evidence, empty="The stores hold no trace of it.")
        self._remedy.update(widgets.remedy(diagnosis))
        self._fix.set_class(not (diagnosis.fix or diagnosis.advice), "-none")
        self._fix.border_title = "The fix" if diagnosis.fix else "Advice"
        self._fix.border_subtitle = line("f opens it as a plan", "$accent") if diagnosis.remedy else ""
