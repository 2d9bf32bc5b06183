"""One fact in full, where it came from, and where it was used."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from tierscope import Fact, TierscopeError, Workspace
from tierscope_console.tui.links import Link, ToSnapshot, ToTurn
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.tabs.facts.deleted import DeletedFact
from tierscope_console.tui.tabs.facts.history import (
    LABEL_WIDTH,
    FactHistory,
    history_lines,
    history_summary,
    last_change,
    read_history,
    to_turn,
)
from tierscope_console.tui.tabs.facts.table import fact_key
from tierscope_console.tui.text import cell, dotted, line, set_titles
from tierscope_console.tui.widgets.entries import Entry, EntryList
from tierscope_console.tui.widgets.fields import FieldList, Line
from tierscope_console.tui.widgets.screens import Dialog, ScrollPane, long_text
from tierscope_console.views.facts import fact_fields, origin, provenance_fields, use_text
from tierscope_console.views.text import NO_TEXT, QUIET, Field, Phrase, Span, colour, value_text
from tierscope_console.views.units import timestamp
from tierscope_core.context import FactUse
from tierscope_core.progress import Progress
from tierscope_core.util.plurals import counted

DETAIL_LIMIT = 6000
MOST_KEYS = 60
_CHANGE_ROOM = 100
_KEY_HINTS = {
    "history": "h shows",
    "provenance": "p goes there",
    "used in": "u lists",
    "entities": "n follows",
}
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


def read_links(history: FactHistory) -> list[tuple[Entry, Link]]:
    found: list[tuple[Entry, Link]] = []
    for row in history.reads:
        if (read := row.operation) and (link := to_turn(row)):
            place = filter(None, [read.thread, f"turn {read.turn}" if read.turn else "", timestamp(read.at)])
            found.append((Entry(label="read in", style=colour("read"), text=" · ".join(place)), link))
    return found


class SourcesDialog(Dialog[Link | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,u", "dismiss(None)", "Close")]

    def __init__(self, workspace: Workspace, traced: FactTrace) -> None:
        super().__init__()
        self._workspace, self._fact, self._found = workspace, traced.fact, source_links(traced)
        self.entries = EntryList(classes="dialog")
        self.entries.border_title = "Where it came from, and where it was used"

    def compose(self) -> ComposeResult:
        yield self.entries

    def on_mount(self) -> None:
        self._show("looking for reads…", "Reading…")
        # The reads come last, since the ledger must first index every thread.
        loader = Loader(self, lambda error: self._show("reads unknown", str(error)))
        loader.load(
            None, partial(read_history, self._workspace, self._fact, loader.progress), self._add_reads
        )

    def _add_reads(self, history: FactHistory) -> None:
        self._found += read_links(history)
        self._show(
            "enter goes there", "No source of this fact is known, and no turn is known to have used it."
        )

    def _show(self, hint: str, empty: str) -> None:
        self.entries.border_subtitle = f"{hint} · esc closes"
        self.entries.show([entry for entry, _ in self._found], self.entries.cursor, empty=empty)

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
        self._history = FactHistory()
        self._no_history: Span | None = None
        self._histories = Loader(
            self, lambda error: self._show_history(FactHistory(), Span(f"unknown: {error}", "$error"))
        )

    def show(self, fact: Fact | None) -> None:
        if fact != self._fact:
            self._fact, self._trace, self._pending = fact, None, line("looking…", QUIET)
            self._history, self._no_history = FactHistory(), None
            self._histories.cancel()
            self.retrace()
            # Let the list paint its cursor first. A quick trace is done by then, which saves a layout.
            self.call_after_refresh(self._turn_to, fact)

    def redraw(self) -> None:
        if (fact := self._fact) is None:
            self.text.show(())
            return
        kind, style = (
            ("deleted fact", "$error") if isinstance(fact, DeletedFact) else (fact.kind, colour(fact.kind))
        )
        set_titles(self, line(kind or "fact", f"bold {style}"))
        self.text.show([*self._lines(self._trace or FactTrace(fact, ()))])

    def with_trace(self, then: Callable[[FactTrace], object]) -> None:
        if self._trace:
            then(self._trace)
        else:
            self.retrace(then)

    def retrace(self, then: Callable[[FactTrace], object] | None = None) -> None:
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
            fact_key(fact), partial(read_history, self.workspace, fact, progress), self._show_history
        )

    def _show_history(self, history: FactHistory, problem: Span | None = None) -> None:
        self._history, self._no_history = history, problem
        self.redraw()

    def _lines(self, traced: FactTrace) -> Iterator[Line]:
        fact, uses = traced
        restores = Span("R restores", "$accent") if self._can_restore() else None
        stored: Sequence[Field] = fact_fields(fact, self.workspace.now())
        deleted: list[Phrase] = []
        if isinstance(fact, DeletedFact):
            when = timestamp(fact.deleted_at) if fact.deleted_at else "time unknown"
            deleted = [fact.deleted_by and f"by {fact.deleted_by}", when, restores]
            stored = [("owner", [fact.owner or "unknown"]), ("collection", [fact.collection])]
        fields: list[Field] = [
            ("rule", [self._rule_verdict(fact)]),
            ("deleted", deleted),
            ("history", [self._no_history, *history_summary(self._history)]),
            ("changed", []),
            *provenance_fields(fact.provenance),
            ("used in", [counted(len(uses), "recorded request") if uses else None]),
            *stored,
            ("id", [fact.id]),
        ]
        yield long_text(fact.text, code_language(fact), DETAIL_LIMIT) if fact.text else line(NO_TEXT, QUIET)
        yield Content()
        for label, phrases in fields:
            if label == "provenance" and not fact.provenance.thread:
                value = self._pending or dotted(*phrases)
            elif label == "changed":
                change = last_change(self._history, _CHANGE_ROOM)
                value = dotted(change.rstrip(), None if deleted else restores) if change else Content()
            elif value := dotted(*phrases):
                value = dotted(value, line(_KEY_HINTS.get(label, ""), "$accent"))
            if value:
                yield cell(line(label, QUIET), LABEL_WIDTH), value
        yield from history_lines(self._history, fact)
        if metadata := list((fact.metadata or {}).items()):
            yield from (Content(), line("Metadata, as stored", "bold"))
        for key, held in metadata[:MOST_KEYS]:
            yield Content.assemble(line(key, "$secondary"), (" = ", QUIET), line(value_text(held, key)))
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
