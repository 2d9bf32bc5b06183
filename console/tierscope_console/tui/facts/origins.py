"""Where a fact came from, and the requests that carried it."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from tierscope import Fact, Workspace
from tierscope_console import wording
from tierscope_console.tui.links import Link, ToSnapshot, ToTurn
from tierscope_console.tui.text import dotted, line
from tierscope_console.tui.themes import QUIET, colour
from tierscope_console.tui.widgets.dialogs import Dialog
from tierscope_console.tui.widgets.entries import Entry, EntryList
from tierscope_core.context import FactUse
from tierscope_core.facts import FactEvent
from tierscope_core.progress import Progress


class Trace(NamedTuple):
    fact: Fact
    """With its provenance filled in."""
    uses: Sequence[FactUse]
    history: Sequence[FactEvent] = ()


def trace(workspace: Workspace, fact: Fact, progress: Progress) -> Trace:
    traced = workspace.facts.traced(fact, progress=progress)
    return Trace(traced, workspace.threads.requests_with(fact), workspace.facts.history(fact))


def origin_fields(traced: Trace, pending: Content | None) -> list[tuple[str, Content | None]]:
    """`pending` stands in for an origin that has not been looked for."""
    origin, uses = traced.fact.provenance, traced.uses
    how = line(wording.origin(origin), "$warning" if origin.origin == "inferred" else "")
    goes = line("p goes there", "$accent")
    used = dotted(wording.counted(len(uses), "recorded request"), line("u lists", "$accent"))
    return [
        ("origin", dotted(how, goes) if origin.thread else pending or how),
        *(("flag", line(wording.SOURCE_FLAGS[flag], "bold $error")) for flag in origin.flags),
        ("via", line(origin.via or "")),
        ("thread", line(origin.thread or "")),
        ("message", line(origin.message or "")),
        *(
            ("runner-up", dotted(f"{other.confidence:.2f}", other.thread, line(other.text, QUIET, limit=80)))
            for other in origin.runners_up
        ),
        ("used in", used if uses else None),
        *(("history", _event(event)) for event in traced.history),
    ]


def _event(event: FactEvent) -> Content:
    when = [wording.timestamp(event.at)] if event.at else []
    return dotted(*when, event.action, line(event.after or event.before or "", QUIET, limit=80))


def to_source(fact: Fact) -> ToSnapshot | None:
    origin = fact.provenance
    if origin.thread is None:
        return None
    return ToSnapshot(origin.thread, snapshot=origin.snapshot, message=origin.message)


def places(traced: Trace) -> list[tuple[Entry, Link]]:
    fact, origin = traced.fact, traced.fact.provenance
    found: list[tuple[Entry, Link]] = []
    if source := to_source(fact):
        entry = Entry(label="source", style=colour("user"), lead=source.thread, text=wording.origin(origin))
        found.append((entry, source))
    for other in origin.runners_up:
        entry = Entry(label="runner-up", lead=f"{other.thread} · {other.confidence:.2f}", text=other.text)
        found.append((entry, ToSnapshot(other.thread, snapshot=other.snapshot, message=other.message)))
    for use in traced.uses:
        link = ToTurn(use.thread, turn=use.turn, fact=fact.id) if use.turn else ToSnapshot(use.thread)
        found.append((Entry(label="used in", style=colour("facts"), text=wording.fact_use(use, fact)), link))
    return found


class Places(Dialog[Link | None]):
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
