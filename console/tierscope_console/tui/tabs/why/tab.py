"""The Why tab."""

from dataclasses import replace
from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from tierscope import Diagnosis, NotFound, Thread, TierscopeError
from tierscope_console.tui.links import Link, Question, ThreadLink, ToAnswer
from tierscope_console.tui.tabs.base import Tab
from tierscope_console.tui.tabs.why import widgets
from tierscope_console.tui.text import dotted, line, remedy
from tierscope_console.tui.widgets.progress import ProgressLoader
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.tui.widgets.screens import ScrollPane
from tierscope_console.views.incidents import SIGNAL_WORDS


class WhyTab(Tab):
    LABEL = "Why"
    ABOUT = "Which tier failed when the agent forgot something, or got it wrong."
    OPENS_WITH = "W"
    LINKS = (Question, ToAnswer)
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
        self._due: Question | ToAnswer | None = None
        self._answered = False
        """Whether the question has had an answer, which a write may since have taken away."""
        self._answers = ProgressLoader(self, self.trail, self._failed)

    def compose(self) -> ComposeResult:
        yield self._top
        yield self._tiers
        yield self.trail
        yield self._fix

    def on_mount(self) -> None:
        self.show_notice(f"{self.ABOUT}\n\nPress w here, on any turn, or on an owner's page.")

    @property
    def waiting(self) -> bool:
        return self._answers.ticker is not None

    def unavailable(self, action: str) -> str | None:
        if action != "why" and self.diagnosis is None:
            return "There is no answer yet. w asks."
        return super().unavailable(action)

    def follow(self, link: Link) -> None:
        if isinstance(link, Question | ToAnswer):
            self.question, self._due = link if isinstance(link, Question) else None, link
            self._answered = False

    def stores_changed(self, *, threads: bool, facts: bool) -> None:
        """An answer is about a turn gone by, which the agent's later writes do not change."""

    def written(self) -> None:
        # The words that the trail quotes may just have been forgotten.
        if self._answered:
            self._due = self.question
        self.invalidate()

    def reload(self) -> None:
        if due := self._due:
            self._due = None
            self.show_notice("")
            self._answers.start("Looking through the stores…")
            self._answers.load(id(due), partial(self._answer, due), lambda answer: self._show(*answer))

    def back(self) -> None:
        if self.waiting:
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
        question = self.question
        if question and question.owner:
            self.ask(replace(question, thread=None, turn=None))
        elif question and (self.diagnosis or not self._answered):
            self.ask(question)
        elif self.selected:
            self.ask(Question(self.selected))
        else:
            self.say("There is no thread to ask about.")

    def action_copy(self) -> None:
        self.copy(self.diagnosis.fix if self.diagnosis else None)

    def _answer(self, asked: Question | ToAnswer) -> tuple[Question, Diagnosis]:
        """The question comes back with the turn that was judged, so that asking again judges the same."""
        if isinstance(asked, ToAnswer):
            question, diagnosis = Question(), asked.diagnosis
        else:
            question, text = asked, asked.text or None
            diagnosis = self.workspace.why(
                asked.thread,
                owner=None if asked.thread else asked.owner,
                turn=asked.turn,
                expect=None if asked.wrong else text,
                wrong=text if asked.wrong else None,
                progress=self._answers.progress,
            )
        thread = question.thread or ThreadLink(diagnosis.thread, diagnosis.source).find(self.workspace)
        return replace(question, thread=thread, turn=diagnosis.turn), diagnosis

    def _failed(self, error: TierscopeError) -> None:
        if self._answered and isinstance(error, NotFound):
            self.show_notice("The turn that this answer was about is no longer in the stores.")
        else:
            self.show_notice(f"{error}\n\nw asks again.", "$error")

    def show_notice(self, text: str, style: str = "") -> None:
        self._answers.finish()
        self.diagnosis = None
        self.refresh_bindings()
        super().show_notice(text, style)

    def _show(self, question: Question, diagnosis: Diagnosis) -> None:
        self._answers.finish()
        self.question, self.diagnosis, self._answered = question, diagnosis, True
        self.refresh_bindings()
        self.remove_class("-empty")
        place = line(diagnosis.thread, "bold"), f"turn {diagnosis.turn}", f"{diagnosis.origin} request"
        self._top.border_title = dotted(diagnosis.owner, *place)
        self._top.border_subtitle = SIGNAL_WORDS[diagnosis.signal] if diagnosis.signal else ""
        self._case.update(widgets.case(diagnosis))
        self._verdict.update(widgets.verdict(diagnosis))
        self._tiers.show(diagnosis)
        self.trail.thread = diagnosis.thread
        self.trail.border_title, self.trail.border_subtitle = "The trail", "enter goes there · esc comes back"
        self.trail.show(diagnosis.evidence, empty="The stores hold no trace of it.")
        self._remedy.update(remedy(diagnosis.fix, diagnosis.advice))
        self._fix.set_class(not (diagnosis.fix or diagnosis.advice), "-none")
        self._fix.border_title = "The fix" if diagnosis.fix else "Advice"
        self._fix.border_subtitle = line("f opens it as a plan", "$accent") if diagnosis.remedy else ""
