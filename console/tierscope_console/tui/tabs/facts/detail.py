"""One fact in full, where it came from, and the requests that carried it."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from tierscope import Fact, MemoryOperation, TierscopeError, Workspace
from tierscope_console.tui.links import Link, ToSnapshot, ToTurn
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.tabs.facts.table import fact_key
from tierscope_console.tui.tabs.facts.versions import history_lines, history_summary
from tierscope_console.tui.text import cell, dotted, line, set_titles
from tierscope_console.tui.widgets.entries import Entry, EntryList
from tierscope_console.tui.widgets.fields import FieldList, Line
from tierscope_console.tui.widgets.screens import Dialog, ScrollPane, long_text
from tierscope_console.views.facts import fact_fields, origin, provenance_fields, use_text
from tierscope_console.views.text import NO_TEXT, QUIET, Field, Phrase, Span, colour, value_text
from tierscope_core.context import FactUse
from tierscope_core.progress import Progress
from tierscope_core.util.plurals import counted

DETAIL_LIMIT = 6000
MOST_KEYS = 60
_KEY_HINTS = {"provenance": "p goes there", "used in": "u lists", "entities": "n follows"}
_CODE = {
    "python": r"^(async def|def|class) \w+.*:\s*$|^(from [\w.]+ )?import \w+",
    "javascript": r"^(export )?(async )?function\b.*\(|^(const|let) \w+ = ",
    "bash": r"\A#!.*sh\b",
    "sql": r"\A\s*(SELECT\b[\s\S]*\bFROM|INSERT INTO|UPDATE \w+ SET)\b",
    "markdown": r"^```",
}


class FactTrace(NamedTuple):
    fact: Fact
    """With its provenance filled in."""
    uses: Sequence[FactUse]


def trace(workspace: Workspace, fact: Fact, progress: Progress) -> FactTrace:
    traced = workspace.facts.traced(fact, progress=progress)
    return FactTrace(traced, workspace.threads.requests_with(fact))


def to_source(fact: Fact) -> ToSnapshot | None:
    said = fact.provenance
    return ToSnapshot(said.thread, snapshot=said.snapshot, message=said.message) if said.thread else None


def source_links(traced: FactTrace) -> list[tuple[Entry, Link]]:
    fact = traced.fact
    found: list[tuple[Entry, Link]] = []
    if source := to_source(fact):
        entry = Entry(
            label="source", style=colour("user"), lead=source.thread, text=origin(fact.provenance).text
        )
        found.append((entry, source))
    for other in fact.provenance.runners_up:
        entry = Entry(label="runner-up", lead=f"{other.thread} · {other.confidence:.2f}", text=other.text)
        found.append((entry, ToSnapshot(other.thread, snapshot=other.snapshot, message=other.message)))
    for use in traced.uses:
        link = ToTurn(use.thread, turn=use.turn, fact=fact.id) if use.turn else ToSnapshot(use.thread)
        found.append((Entry(label="used in", style=colour("facts"), text=use_text(use, fact)), link))
    return found


class SourcesDialog(Dialog[Link | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,u", "dismiss(None)", "Close")]

    def __init__(self, found: Sequence[tuple[Entry, Link]]) -> None:
        super().__init__()
        self._found = found
        self.entries = EntryList(classes="dialog")
        self.entries.styles.height = 2 * len(found) + 3
        self.entries.border_title = "Where it came from, and where it was used"
        self.entries.border_subtitle = "enter goes there · esc closes"

    def compose(self) -> ComposeResult:
        yield self.entries

    def on_mount(self) -> None:
        self.entries.show([entry for entry, _ in self._found])

    def on_row_list_chosen(self) -> None:
        self.dismiss(self._found[self.entries.cursor][1])


def code_language(fact: Fact) -> str | None:
    """The language of a skill that is stored as code."""
    start = (fact.text or "")[:1000]
    named = (fact.metadata or {}).get("language")
    # `language` may also name a human language, such as "es".
    if (
        fact.kind == "procedural"
        and isinstance(named, str)
        and (len(named) > 2 or named in ("js", "py", "sh", "go"))
    ):
        return named.lower()
    return next((name for name, pattern in _CODE.items() if re.search(pattern, start, re.MULTILINE)), None)


class FactPane(ScrollPane):
    workspace: Workspace

    def __init__(self, rule_verdict: Callable[[Fact], Phrase], can_restore: Callable[[], bool]) -> None:
        """`rule_verdict` says what the rules will do to a fact."""
        self.text = FieldList()
        super().__init__(self.text, id="fact", classes="pane")
        self._rule_verdict, self._can_restore = rule_verdict, can_restore
        self._fact: Fact | None = None
        self._trace: FactTrace | None = None
        self._pending: Content | None = None
        """Stands in for a provenance that has not been found yet."""
        self._traces = Loader(self, self._trace_failed)
        self._writes: Sequence[MemoryOperation] = ()
        self._no_history: Span | None = None
        self._histories = Loader(
            self, lambda error: self._show_history((), Span(f"unknown: {error}", "$error"))
        )

    def show(self, fact: Fact | None) -> None:
        if fact != self._fact:
            self._fact, self._trace, self._pending = fact, None, line("looking…", QUIET)
            self._writes, self._no_history = (), None
            self._histories.cancel()
            self.retrace()
            # Let the list paint its cursor first. A quick trace is done by then, which saves a layout.
            self.call_after_refresh(self._turn_to, fact)

    def redraw(self) -> None:
        if (fact := self._fact) is None:
            self.text.show(())
            return
        set_titles(self, line(fact.kind or "fact", f"bold {colour(fact.kind)}"))
        self.text.show([*self._lines(self._trace or FactTrace(fact, ()))])

    def with_trace(self, then: Callable[[FactTrace], None]) -> None:
        if self._trace:
            then(self._trace)
        else:
            self.retrace(then)

    def retrace(self, then: Callable[[FactTrace], None] | None = None) -> None:
        if (fact := self._fact) is None:
            self._traces.cancel()
            return

        def show(traced: FactTrace) -> None:
            self._trace, self._pending = traced, None
            self.redraw()
            self._read_history(fact)
            if then and self.is_on_screen:
                then(traced)

        progress = self._traces.progress if then else self._traces.background_progress
        self._traces.load(fact_key(fact), partial(trace, self.workspace, fact, progress), show)

    def _read_history(self, fact: Fact) -> None:
        """After the trace, which is often quick where the ledger must first index every thread."""
        progress = self._histories.background_progress
        self._histories.load(
            fact_key(fact), lambda: self.workspace.ledger.history(fact, progress=progress), self._show_history
        )

    def _show_history(self, writes: Sequence[MemoryOperation], problem: Span | None = None) -> None:
        self._writes, self._no_history = writes, problem
        self.redraw()

    def _lines(self, traced: FactTrace) -> Iterator[Line]:
        fact, uses = traced
        fields: list[Field] = [
            ("rule", [self._rule_verdict(fact)]),
            ("history", [self._no_history, *history_summary(self._writes, can_restore=self._can_restore())]),
            *provenance_fields(fact.provenance),
            ("used in", [counted(len(uses), "recorded request") if uses else None]),
            *fact_fields(fact, self.workspace.now()),
            ("id", [fact.id]),
        ]
        yield long_text(fact.text, code_language(fact), DETAIL_LIMIT) if fact.text else line(NO_TEXT, QUIET)
        yield Content()
        for label, phrases in fields:
            if label == "provenance" and not fact.provenance.thread:
                value = self._pending or dotted(*phrases)
            elif value := dotted(*phrases):
                value = dotted(value, line(_KEY_HINTS.get(label, ""), "$accent"))
            if value:
                yield cell(line(label, QUIET), 11), value
        yield from history_lines(self._writes)
        if metadata := list((fact.metadata or {}).items()):
            yield from (Content(), line("Metadata, as stored", "bold"))
        for key, stored in metadata[:MOST_KEYS]:
            yield Content.assemble(line(key, "$secondary"), (" = ", QUIET), line(value_text(stored, key)))
        if len(metadata) > MOST_KEYS:
            yield line(f"and {len(metadata) - MOST_KEYS} more keys", QUIET)

    def _turn_to(self, fact: Fact | None) -> None:
        if fact is self._fact:
            self.scroll_home(animate=False)
            if self._trace is None:
                self.redraw()

    def _trace_failed(self, error: TierscopeError) -> None:
        self._pending = line(f"unknown: {error}", "$error")
        self.redraw()
