"""A fact's history in its pane, and the dialog that picks a version to restore."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from tierscope import MemoryOperation, Version
from tierscope_console.tui.text import cell, dotted, line
from tierscope_console.tui.widgets.entries import Entry, EntryList
from tierscope_console.tui.widgets.fields import Line
from tierscope_console.tui.widgets.screens import Dialog
from tierscope_console.views.memory import history_rows, operation_place, version_state
from tierscope_console.views.text import QUIET, Phrase, Span
from tierscope_console.views.units import timestamp

MOST_WRITES = 20
_LABEL_WIDTH = 11


def history_summary(writes: Sequence[MemoryOperation], *, can_restore: bool) -> list[Phrase]:
    """The history itself may be out of sight, at the foot of the pane."""
    count = max((row.version or 0 for row in history_rows(writes)), default=0)
    hint = Span("R restores one", "$accent") if can_restore else None
    return [f"{count:,} versions, listed below", hint] if count > 1 else []


def history_lines(writes: Sequence[MemoryOperation]) -> Iterator[Line]:
    """The newest first. Nothing, if all that is known is that the fact exists."""
    rows = history_rows(writes)
    if len(rows) < 2 and not any(write.tool for write in writes):
        return
    yield from (Content(), line("History", "bold"))
    for row in reversed(rows[-MOST_WRITES:]):
        label = Content.assemble((f"{row.version or '':<2} ", "bold"), line(*row.what))
        yield cell(label, _LABEL_WIDTH), line(row.text, "" if row.version else QUIET)
        if write := row.operation:
            place = dotted(*operation_place(write), timestamp(write.at) if write.at else None)
            yield Content(" " * _LABEL_WIDTH), place.stylize(QUIET)
    if len(rows) > MOST_WRITES:
        yield line(f"and {len(rows) - MOST_WRITES:,} earlier writes", QUIET)


class VersionsDialog(Dialog[int | None]):
    """Answers with the number of a version."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "dismiss(None)", "Close")]

    def __init__(self, versions: Sequence[Version]) -> None:
        super().__init__()
        self._versions = versions
        self.entries = EntryList(classes="dialog")
        self.entries.styles.height = 3 * len(versions) + 3
        self.entries.border_title = "Restore which version?"
        self.entries.border_subtitle = "enter shows the plan · esc closes"

    def compose(self) -> ComposeResult:
        yield self.entries

    def on_mount(self) -> None:
        width = len(str(len(self._versions)))
        entries = [_entry(str(at).rjust(width), each) for at, each in enumerate(self._versions, 1)]
        last_lost = max((at for at, each in enumerate(self._versions) if not each.is_current), default=0)
        self.entries.show(entries, last_lost)

    def on_row_list_chosen(self) -> None:
        self.dismiss(self.entries.cursor + 1)


def _entry(number: str, version: Version) -> Entry:
    label, style = version_state(version)
    since = timestamp(version.since) if version.since else ""
    return Entry(margin=number, label=label, style=style, lead=since, text=version.text)
