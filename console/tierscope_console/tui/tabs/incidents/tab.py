"""The Incidents tab."""

from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from tierscope_console.tui.links import ToAnswer
from tierscope_console.tui.marks import Scanned, Scanning
from tierscope_console.tui.tabs.base import attach_hint
from tierscope_console.tui.tabs.incidents import widgets
from tierscope_console.tui.tabs.scanning import ScanningTab
from tierscope_console.tui.text import dotted, line
from tierscope_console.views.incidents import SIGNAL_WORDS, headline, scope
from tierscope_core.progress import Progress

if TYPE_CHECKING:
    from tierscope import IncidentReport

_NONE = (
    "No turn shows a failure that the stores bear out.\n\n"
    "If someone has complained, press 6, find them and press w."
)


class IncidentsTab(ScanningTab["IncidentReport"]):
    LABEL = "Incidents"
    ABOUT = "The turns in which memory failed, grouped by what went wrong."
    KEYS = (
        Binding("o", "go", "Evidence", tooltip="Show the verdict and its evidence; enter does too"),
        Binding("f", "fix", "Fix", tooltip="Open the incident's fix as a plan"),
        Binding("O", "owner", "Owner", tooltip="Open the page of the incident's owner"),
        Binding("l", "scan", "Scan", tooltip="Scan again now"),
        Binding("y", "copy", "Copy the fix", tooltip="Copy the incident's fix as a command"),
    )
    WRITES = frozenset({"fix"})

    def __init__(self) -> None:
        self.rows = widgets.IncidentList(classes="pane main")
        super().__init__(self.rows)
        self._headline = Static(id="headline")
        self._detail = Static(id="incident", classes="pane")

    def compose(self) -> ComposeResult:
        yield self._headline
        yield self.rows
        yield self._detail

    def unavailable(self, action: str) -> str | None:
        if action != "scan" and self.rows.item is None:
            return "The cursor is on no incident."
        return super().unavailable(action)

    def reload(self) -> None:
        self.rows.workspace = self.workspace
        if self.workspace.threads.attached or self.workspace.away:
            super().reload()
        else:
            hint = attach_hint("a store of threads", "checkpoints.db chroma/")
            self.show_notice(f"{self.ABOUT}\n\nNo attached source holds threads. {hint}")

    def scan_started(self) -> None:
        self.post_message(Scanning())

    def read_scan(self, progress: Progress) -> "IncidentReport":
        return self.workspace.incidents(progress=progress)

    def show_scan(self, scan: "IncidentReport") -> None:
        self.post_message(Scanned(scan))
        self.remove_class("-empty").set_class(not scan.incidents, "-well")
        self._headline.update(line(headline(scan), "bold" if scan.incidents else "bold $success"))
        self.rows.border_title = dotted(*scope(scan))
        self.rows.show_sections([*map(widgets.group_section, scan.groups)], empty=_NONE)

    def on_row_list_moved(self) -> None:
        self.refresh_bindings()
        incident = self.rows.item
        self._detail.update(widgets.detail(incident) if incident else "")
        self._detail.border_title = SIGNAL_WORDS[incident.signal].capitalize() if incident else ""
        self._detail.border_subtitle = dotted(
            "enter shows the evidence" if incident else None,
            line("f fixes it", "$accent") if incident and incident.remedy and self.offers("fix") else None,
        )

    def on_row_list_chosen(self) -> None:
        self.action_go()

    def action_go(self) -> None:
        if incident := self.rows.item:
            self.post_message(ToAnswer(incident.diagnosis))

    def action_fix(self) -> None:
        if incident := self.rows.item:
            self.plan_fix(incident.remedy)

    def action_owner(self) -> None:
        if incident := self.rows.item:
            self.open_owner(incident.owner)

    def action_copy(self) -> None:
        self.copy(self.rows.item.diagnosis.fix if self.rows.item else None)
