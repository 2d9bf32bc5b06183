"""The Why tab."""

from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from tierscope import Diagnosis, Thread
from tierscope_console.tui.links import Link, Question
from tierscope_console.tui.tabs.ask_why import LABEL_WIDTH, exchange
from tierscope_console.tui.tabs.base import Tab
from tierscope_console.tui.tabs.why import widgets
from tierscope_console.tui.text import cell, dotted, line, remedy, stacked
from tierscope_console.tui.widgets.progress import ProgressLoader
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.tui.widgets.screens import ScrollPane


class WhyTab(Tab):
    LABEL = "Why"
    ABOUT = "Which tier failed when the agent forgot something, or got it wrong."
    OPENS_WITH = "W"
    LINKS = (Question,)
    LEADS_BACK = True
    KEYS = (
        Binding(
            "o", "go", "Go to the clue", tooltip="Go to the clue's place; enter does too, esc comes back"
        ),
        Binding("f", "fix", "Fix", tooltip="Open the fix as a plan"),
        Binding("w", "why", "Ask", tooltip="Ask about this turn, or about the selected thread's last"),
        Binding("y", "copy", "Copy the fix", tooltip="Copy the fix as a command"),
    )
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
        self._top = ScrollPane(self._case, self._verdict, id="answer", classes="pane", can_focus=False)
        self._tiers = widgets.TierBoxes()
        self._remedy = Static()
        self._fix = ScrollPane(self._remedy, id="remedy", classes="pane")
        self._due = False
        self._answers = ProgressLoader(self, self.trail, self.show_error)

    def compose(self) -> ComposeResult:
        yield self._top
        yield self._tiers
        yield self.trail
        yield self._fix

    def on_mount(self) -> None:
        self.show_notice(f"{self.ABOUT}\n\nPress w here, or on any turn in Context or Timeline.")

    def unavailable(self, action: str) -> str | None:
        if action != "why" and self.diagnosis is None:
            return "There is no answer yet. w asks."
        return super().unavailable(action)

    def follow(self, link: Link) -> None:
        if isinstance(link, Question):
            self.question, self._due = link, True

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
            self._answers.load(id(question), partial(self._answer, question), partial(self._show, question))

    def back(self) -> None:
        if self._answers.ticker:
            self._answers.cancel()
            self.show_notice("Stopped. w asks again.")
        super().back()

    @on(RowList.Chosen)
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
            self.ask(draft)
        else:
            self.say("There is no thread to ask about.")

    def action_copy(self) -> None:
        self.copy(self.diagnosis.fix if self.diagnosis else None)

    def _answer(self, question: Question) -> Diagnosis:
        return self.workspace.why(
            question.thread,
            turn=question.turn,
            expect=None if question.wrong else question.text,
            wrong=question.text if question.wrong else None,
            progress=self._answers.progress,
        )

    def show_notice(self, text: str, style: str = "") -> None:
        self._answers.stop()
        self.diagnosis = None
        self.refresh_bindings()
        super().show_notice(text, style)

    def _show(self, question: Question, diagnosis: Diagnosis) -> None:
        self._answers.stop()
        self.diagnosis = diagnosis
        self.refresh_bindings()
        self.remove_class("-empty")
        self._top.border_title = dotted(
            line(diagnosis.thread, "bold"), f"turn {diagnosis.turn}", f"{diagnosis.origin} request"
        )
        label = cell(line("wrong" if question.wrong else "expected", "$accent"), LABEL_WIDTH)
        found = (
            cell(line("found", "$accent"), LABEL_WIDTH) + line(diagnosis.found) if diagnosis.found else None
        )
        self._case.update(
            stacked(*exchange(diagnosis.question, diagnosis.reply), label + line(question.text), found)
        )
        self._verdict.update(widgets.verdict(diagnosis))
        self._tiers.show(diagnosis)
        self.trail.thread = diagnosis.thread
        self.trail.border_title, self.trail.border_subtitle = "The trail", "enter goes there · esc comes back"
        self.trail.show(diagnosis.evidence, empty="The stores hold no trace of it.")
        self._remedy.update(remedy(diagnosis.fix, diagnosis.advice))
        self._fix.set_class(not (diagnosis.fix or diagnosis.advice), "-none")
        self._fix.border_title = "The fix" if diagnosis.fix else "Advice"
        self._fix.border_subtitle = line("f opens it as a plan", "$accent") if diagnosis.remedy else ""
