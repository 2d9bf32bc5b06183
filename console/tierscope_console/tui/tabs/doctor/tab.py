"""The Doctor tab."""

from collections import Counter

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Horizontal, Vertical
from textual.content import Content
from textual.widgets import Static

from tierscope import Finding
from tierscope_console.tui.tabs.doctor import widgets
from tierscope_console.tui.tabs.doctor.widgets import FilteredGroup, FindingList, GroupList, ScanResult
from tierscope_console.tui.tabs.scanning import ScanningTab
from tierscope_console.tui.text import block, line, remedy, stacked
from tierscope_console.tui.widgets.choices import Choices
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.tui.widgets.screens import ScrollPane
from tierscope_console.views.text import QUIET
from tierscope_core.progress import Progress

_SEVERITIES = (None, *widgets.SEVERITY_MARKS)
_SEVERITY_FILTERS = ("All", "Errors", "Warnings", "Info")
_TIER_FILTERS = ("Any tier", "Context", "Threads", "Facts")


class DoctorTab(ScanningTab[ScanResult]):
    LABEL = "Doctor"
    ABOUT = "Faults in every tier, grouped by check, each with its evidence and its fix."
    KEYS = (
        Binding("f", "fix", "Fix", tooltip="Open the finding's fix as a plan"),
        Binding("A", "fix_all", "Fix group", tooltip="Open the fix for the whole group as a plan"),
        Binding("s", "severity", "Severity", tooltip="Filter by severity"),
        Binding("t", "tier", "Tier", tooltip="Filter by tier"),
        Binding("l", "scan", "Scan", tooltip="Scan again now"),
        Binding("o", "go", "Evidence", tooltip="Go to the evidence; enter does too, esc comes back"),
        Binding("y", "copy", "Copy the fix", tooltip="Copy the finding's fix as a command"),
    )
    WRITES = frozenset({"fix", "fix_all"})

    def __init__(self) -> None:
        self.groups = GroupList(classes="pane main")
        super().__init__(self.groups, classes="-empty -unscanned")
        self.findings = FindingList(classes="pane")
        self._severity = self._tier = 0
        self._severities = Choices(_SEVERITY_FILTERS, id="severities")
        self._tiers = Choices(_TIER_FILTERS, id="finding-tiers")
        self._detail, self._well = Static(), Static()
        self._detail_pane = ScrollPane(self._detail, id="finding", classes="pane")
        self._well_pane = ScrollPane(self._well, id="all-well", classes="pane")
        self.groups.border_title = self._well_pane.border_title = self.LABEL
        self._check: str | None = None
        self._row = 0
        """`_check` and `_row` keep the user's place across scans."""
        self._left_from_findings = False

    def compose(self) -> ComposeResult:
        with Horizontal(id="doctor-bar"):
            yield self._severities
            yield Static(id="doctor-gap")
            yield self._tiers
        with Container(id="doctor-body"):
            yield self.groups
            with Vertical(id="doctor-findings"):
                yield self.findings
                yield self._detail_pane
        yield self._well_pane

    def offers(self, action: str) -> bool:
        if action in ("severity", "tier"):
            return bool(self.scan and self.scan.report.findings)
        return super().offers(action) and (action == "scan" or self.findings.current is not None)

    def focus_content(self) -> None:
        if self.has_class("-well"):
            self._well_pane.focus()
        else:
            (self.findings if self._left_from_findings and self.findings.total else self.groups).focus()
        self._left_from_findings = False

    def back(self) -> None:
        if self.groups.has_focus and self.scan:
            self._filter(0, 0)
        super().back()

    def action_severity(self) -> None:
        self._filter((self._severity + 1) % len(_SEVERITIES), self._tier)

    def action_tier(self) -> None:
        self._filter(self._severity, (self._tier + 1) % len(_TIER_FILTERS))

    def action_go(self) -> None:
        if finding := self.findings.current:
            if link := widgets.evidence_link(finding):
                self._left_from_findings = self.findings.has_focus
                self.post_message(link)
            else:
                self.read(finding.subject, finding.message)

    def action_fix(self) -> None:
        if finding := self.findings.current:
            self.plan_fix(finding.remedy)

    def action_fix_all(self) -> None:
        if shown := self.groups.current:
            group = shown.group
            fix = group.findings[0].remedy if group.count == 1 else group.remedy
            self.plan_fix(fix, "No one write mends this whole group. f fixes a finding that has a fix.")

    def action_copy(self) -> None:
        self.copy(self.findings.current.fix if self.findings.current else None)

    @on(Choices.Picked)
    def _picked(self, event: Choices.Picked) -> None:
        if event.choices is self._tiers:
            self._filter(self._severity, event.index)
        else:
            self._filter(event.index, self._tier)

    @on(RowList.Moved, "GroupList")
    def _group_moved(self) -> None:
        if (shown := self.groups.current) is None:
            self.findings.show(())
            return
        if shown.group.check != self._check:
            self._check, self._row = shown.group.check, 0
        self.findings.border_title = line(shown.group.title)
        self.findings.show(shown.findings, self._row)

    @on(RowList.Moved, "FindingList")
    def _finding_moved(self) -> None:
        self.refresh_bindings()
        if (finding := self.findings.current) and (shown := self.groups.current):
            self._row = self.findings.cursor
            self.findings.border_subtitle = self.findings.position
            fix = remedy(finding.fix, shown.group.advice, QUIET)
            self._detail.update(stacked(block(finding.message), fix or None))
            self._detail_pane.border_title = widgets.heading(finding)
            self._detail_pane.border_subtitle = widgets.offers(finding, shown.group)
            self._detail_pane.scroll_home(animate=False)

    @on(RowList.Chosen)
    def _chosen(self, event: RowList.Chosen) -> None:
        if event.rows is self.groups and self.findings.total > 1:
            self.findings.focus()
        else:
            self.action_go()

    def read_scan(self, progress: Progress) -> ScanResult:
        away = self.workspace.away
        return ScanResult(self.workspace.doctor(progress=progress), self.workspace.doctor_checks(), away)

    def show_notice(self, text: str, style: str = "") -> None:
        self.add_class("-unscanned").remove_class("-well")
        super().show_notice(text, style)
        self.findings.show(())
        self._take_focus()

    def show_scan(self, scan: ScanResult) -> None:
        self.remove_class("-unscanned").set_class(not scan.report.findings, "-well")
        self._well.update(widgets.all_clear(scan))
        self.groups.border_title = scan.scope
        self._filter(self._severity, self._tier)
        self._take_focus()

    def show_age(self, behind: Content | str) -> None:
        self.groups.border_subtitle = self._well_pane.border_subtitle = behind

    def _take_focus(self) -> None:
        if self.display:
            self.focus_content()

    def _passes(self, finding: Finding) -> bool:
        return self._tier in (0, finding.tier) and _SEVERITIES[self._severity] in (None, finding.severity)

    def _filter(self, severity: int, tier: int) -> None:
        if self.scan is None:
            return
        report = self.scan.report
        # With no findings the filters are hidden. Reset them, or they could hide the next scan's findings.
        self._severity, self._tier = (severity, tier) if report.findings else (0, 0)
        rows = [
            FilteredGroup(group, passing)
            for group in report.groups
            if (passing := [finding for finding in group.findings if self._passes(finding)])
        ]
        cursor = next((at for at, row in enumerate(rows) if row.group.check == self._check), 0)
        self.set_class(not rows, "-empty")
        self.groups.show(rows, cursor, empty="No finding fits the filters. esc clears them.")
        if not rows:
            self._take_focus()
        tally = Counter(finding.severity for finding in report.findings if tier in (0, finding.tier))
        counts = [tally.total(), tally["error"], tally["warning"], tally["info"]]
        self._severities.relabel([f"{name} {n:,}" for name, n in zip(_SEVERITY_FILTERS, counts, strict=True)])
        self._severities.activate(severity)
        self._tiers.activate(tier)
