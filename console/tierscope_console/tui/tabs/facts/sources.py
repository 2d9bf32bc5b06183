"""Where a fact came from, and the requests that carried it."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from tierscope import Fact, Workspace
from tierscope_console.tui.links import Link, ToSnapshot, ToTurn
from tierscope_console.tui.widgets.dialogs import Dialog
from tierscope_console.tui.widgets.entries import Entry, EntryList
from tierscope_console.views.facts import origin, use_text
from tierscope_console.views.text import colour
from tierscope_core.context import FactUse
from tierscope_core.facts import FactEvent
from tierscope_core.progress import Progress


class FactTrace(NamedTuple):
    fact: Fact
    """With its provenance filled in."""
    uses: Sequence[FactUse]
    history: Sequence[FactEvent] = ()


def trace(workspace: Workspace, fact: Fact, progress: Progress) -> FactTrace:
    traced = workspace.facts.traced(fact, progress=progress)
    return FactTrace(traced, workspace.threads.requests_with(fact), workspace.facts.history(fact))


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
