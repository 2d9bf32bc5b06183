"""What the screen asks of a tab.

A tab is mounted when first opened, and has its styles in a `.tcss` file beside it. It reads through a
`Loader`, lists through `RowList`, and shows stored text through `text.line` or `text.block`. It reaches other
tabs by posting a `Link`, and writes through `write`.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from textual.binding import Binding
from textual.containers import Vertical

from tierscope import Fix, Plan, Thread, TierscopeError, Workspace
from tierscope_console.tui.links import Link, Question, ToFacts, ToOwner
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.tabs.ask_why import AskDialog
from tierscope_console.tui.text import toast
from tierscope_console.tui.widgets.entries import Entry, EntryList
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.tui.widgets.screens import READER_LIMIT, TextDialog, long_text
from tierscope_console.tui.writes.request import WRITES_OFF, Form, Submission, WriteRequest
from tierscope_core.util.plurals import counted

WHY = Binding("w", "why", "Why", tooltip="Ask why the agent forgot something in this turn, or got it wrong")


class Tab(Vertical):
    """One view of the workspace. It reads only while it is on screen."""

    LABEL: ClassVar[str]
    ABOUT: ClassVar[str]
    OPENS_WITH: ClassVar[str | None] = None
    """Its key, if that is not its number."""
    KEYS: ClassVar[Sequence[Binding]] = ()
    """They work wherever the focus is while the tab is open, and fill the footer, help and palette."""
    WRITES: ClassVar[frozenset[str]] = frozenset()
    """The actions among `KEYS` that write."""
    LINKS: ClassVar[tuple[type[Link], ...]] = ()
    LEADS_BACK: ClassVar[bool] = False
    """Whether escape returns here from wherever its links have led."""

    workspace: Workspace
    """Set before the first `reload`."""
    main: RowList[Any]
    """The list that takes the focus, and shows notices."""
    writable: Collection[tuple[str, int]] | None = None
    """The sources and tiers that have a writer, once that is known."""
    stale = True

    @property
    def waiting(self) -> bool:
        """Whether it shows the progress of work that escape stops."""
        return False

    def unavailable(self, action: str) -> str | None:
        """Why one of `KEYS` cannot work here. It is then not offered, and pressing it says this."""
        return self.unwritable(action)

    def offers(self, action: str) -> bool:
        """Whether the footer shows the action's key just now."""
        return not self.unavailable(action)

    def unwritable(self, action: str) -> str | None:
        """Why the action cannot write at all, if so. Help and the palette then leave it out too."""
        if action not in self.WRITES:
            return None
        return WRITES_OFF if self.workspace.settings.read_only else self.missing_writer(action)

    def missing_writer(self, action: str) -> str | None:
        """A message if the store that the action would write has no writer."""
        return None

    def reload(self) -> None:
        """Read again what is shown, keeping the user's place."""
        raise NotImplementedError

    def invalidate(self) -> None:
        self.stale = not self.display
        if self.display:
            self.reload()

    def stores_changed(self, *, threads: bool, facts: bool) -> None:
        self.invalidate()

    def written(self) -> None:
        """Called after a write from this app. What the tab has cached may have been deleted."""
        self.stores_changed(threads=True, facts=True)

    def follow(self, link: Link) -> None:
        """Aim the next `reload` at the target of one of `LINKS`."""

    def focus_content(self) -> None:
        self.main.focus()

    def back(self) -> None:
        """What the escape key does."""
        self.focus_content()

    def show_notice(self, text: str, style: str = "") -> None:
        """Show this in place of the content."""
        self.add_class("-empty")
        self.main.border_title, self.main.border_subtitle = self.LABEL, ""
        self.main.show_notice(text, style)

    def show_error(self, error: TierscopeError) -> None:
        self.show_notice(str(error), "$error")

    def say(self, text: str) -> None:
        toast(self.app, text)

    def go_to(self, link: Link | None) -> None:
        """Follow the link that a dialog answers with, if any."""
        if link:
            self.post_message(link)

    def open_owner(self, owner: str | None) -> None:
        if owner:
            self.post_message(ToOwner(owner))
        else:
            self.say("This thread has no known owner.")

    def ask(self, draft: Question) -> None:
        """Let the user finish `draft`, then show the answer."""
        self.app.push_screen(AskDialog(self.workspace, draft), self.go_to)

    def write(self, plan: Callable[[Submission], Plan], form: Callable[[], Form] | None = None) -> None:
        self.post_message(WriteRequest(plan, form))

    def plan_fix(
        self, remedy: Fix | None, otherwise: str = "No write to the stores would mend this."
    ) -> None:
        if remedy:
            self.write(lambda _: self.workspace.plan.fix(remedy))
        else:
            self.say(otherwise)

    def read(self, title: str, text: str, language: str | None = None) -> None:
        """Open a stored text in full."""
        reader = TextDialog(title, [long_text(text, language, READER_LIMIT)], copies=True)
        self.app.push_screen(reader, lambda wants_copy: self.copy(text) if wants_copy else None)

    def copy(self, text: str | None) -> None:
        if not text:
            self.say("There is no text here to copy.")
            return
        # A lone surrogate cannot be encoded for the terminal.
        self.app.copy_to_clipboard(text.encode(errors="replace").decode())
        self.say(f"Copied {counted(len(text), 'character')}.")


class ThreadTab(Tab):
    """A tab that shows the thread chosen in the side list."""

    def __init__(self) -> None:
        super().__init__()
        self.thread: Thread | None = None
        self._facts = Loader(self, self._facts_failed)
        self._facts_known = False

    def unavailable(self, action: str) -> str | None:
        return super().unavailable(action) if self.thread else "There is no thread here."

    def select(self, thread: Thread | None) -> None:
        self.thread = thread
        self._facts_known = False
        self._facts.cancel()
        self._mark_facts(Counter())
        self.reset()

    def reset(self) -> None:
        """Forget the place in the previous thread."""
        raise NotImplementedError

    def reload_thread(self, thread: Thread) -> None:
        raise NotImplementedError

    def stores_changed(self, *, threads: bool, facts: bool) -> None:
        self._facts_known &= not facts
        self.invalidate()

    def reload(self) -> None:
        if (thread := self.thread) is None:
            if self.workspace.away and not self.workspace.threads.attached:
                self.show_notice(f"{self.ABOUT}\n\nNo source that can be reached holds threads.")
            elif not self.workspace.threads.attached:
                hint = attach_hint("a store of threads", "checkpoints.db")
                self.show_notice(f"{self.ABOUT}\n\nNo attached source holds threads. {hint}")
            return
        self.reload_thread(thread)
        if not self._facts_known:
            self._facts_known = True
            made_from = self.workspace.facts.made_from
            self._facts.load(
                thread.id,
                lambda: Counter(
                    fact.provenance.message
                    for fact in made_from(thread.id, progress=self._facts.background_progress)
                ),
                self._mark_facts,
            )

    def show_no_threads(self, problem: str | None) -> None:
        empty = "The store holds no threads yet. The first will appear here when the agent runs."
        self.show_notice(problem or f"{self.ABOUT}\n\n{empty}", "$error" if problem else "")

    def read_entry(self, entry: Entry) -> None:
        title = " · ".join(filter(None, [entry.label, entry.lead, entry.message]))
        self.read(title, entry.text, "json" if entry.is_json else None)

    def action_facts(self) -> None:
        entries = self.query_one(EntryList)
        if entries.current and entries.current.fact:
            self.post_message(replace(entries.current.fact))
        elif self.thread:
            message = entries.current.message if entries.current else None
            made = message is not None and entries.facts_made[message]
            self.post_message(ToFacts(self.thread.id, message=message if made else None))

    def turn_at_cursor(self) -> int | None:
        raise NotImplementedError

    def action_why(self) -> None:
        if self.thread and (turn := self.turn_at_cursor()) is not None:
            self.ask(Question(self.thread, turn))

    def _mark_facts(self, made: Counter[str | None]) -> None:
        # A tab that was never opened has no list yet.
        for entries in self.query(EntryList):
            entries.mark_facts(made)

    def _facts_failed(self, error: TierscopeError) -> None:
        self._facts_known = False
        # A store that cannot be read at all is named in the banner already.
        if not self.screen.query_one("#problems").display:
            self.say(f"Messages are not linked to their facts: {error}")


def attach_hint(what: str, sources: str) -> str:
    return f"Attach {what}:\n\ntierscope {sources}\n\nOr look around first: tierscope demo"
