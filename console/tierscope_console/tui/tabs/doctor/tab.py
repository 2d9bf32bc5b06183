"""The Doctor tab."""

from collections import Counter
from collections.abc import Hashable

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Horizontal, Vertical
from textual.widgets import Static

from tierscope import Finding, TierscopeError
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.tabs.base import Tab
from tierscope_console.tui.tabs.doctor import widgets
from tierscope_console.tui.tabs.doctor.widgets import FilteredGroup, FindingList, GroupList, ScanResult
from tierscope_console.tui.text import block, line, remedy, stacked
from tierscope_console.tui.widgets.choices import Choices
from tierscope_console.tui.widgets.progress import ProgressLoader
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.tui.widgets.screens import ScrollPane
from tierscope_console.views.text import QUIET

_SEVERITIES = (None, *widgets.SEVERITY_MARKS)
_SEVERITY_FILTERS = ("All", "Errors", "Warnings", "Info")
_TIER_FILTERS = ("Any tier", "Context", "Threads", "Facts")


class DoctorTab(Tab):
    LABEL = "Doctor"
    ABOUT = "Faults in every tier, grouped by check, each with its evidence and its fix."
    LEADS_BACK = True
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
        super().__init__(classes="-empty -unscanned")
        self.scan: ScanResult | None = None
        self.groups = self.main = GroupList(classes="pane main")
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
        self._due, self._edition = True, 0
        self._scanned: Hashable = None
        self._scans = ProgressLoader(self, self.groups, self._failed)
        self._pulses = Loader(self, self._failed)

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

    def reload(self) -> None:
        if self._due:
            self._due = False
            self.show_notice("")
            self._scans.start("Scanning…")
            self._scans.load(self._edition, self._scan, self._show)
        elif self.scan:
            self._pulses.load(self._edition, self._versions, self._show_age)

    def offers(self, action: str) -> bool:
        if action in ("severity", "tier"):
            return bool(self.scan and self.scan.report.findings)
        return super().offers(action) and (action == "scan" or self.findings.current is not None)

    def written(self) -> None:
        self.action_scan()

    def focus_content(self) -> None:
        if self.has_class("-well"):
            self._well_pane.focus()
        else:
            (self.findings if self._left_from_findings and self.findings.total else self.groups).focus()
        self._left_from_findings = False

    def back(self) -> None:
        if self._scans.ticker:
            self._scans.cancel()
            self.show_notice("Stopped. l scans again.")
        elif self.groups.has_focus and self.scan:
            self._filter(0, 0)
        super().back()

    def action_scan(self) -> None:
        self._scans.cancel()
        self._due, self._edition = True, self._edition + 1
        self.invalidate()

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

    def _versions(self) -> Hashable:
        pulse = self.workspace.pulse()
        return pulse.threads, pulse.facts

    def _scan(self) -> ScanResult:
        self._scanned, away = self._versions(), self.workspace.away
        report = self.workspace.doctor(progress=self._scans.progress)
        return ScanResult(report, self.workspace.doctor_checks(), away)

    def _failed(self, error: TierscopeError) -> None:
        self.show_notice(f"{error}\n\nl scans again.", "$error")

    def show_notice(self, text: str, style: str = "") -> None:
        self._scans.stop()
        self._pulses.cancel()
        self.scan = None
        self.add_class("-unscanned").remove_class("-well")
        super().show_notice(text, style)
        self.findings.show(())
        self._take_focus()

    def _show(self, scan: ScanResult) -> None:
        self._scans.stop()
        self.scan = scan
        self.remove_class("-unscanned").set_class(not scan.report.findings, "-well")
        self._well.update(widgets.all_clear(scan))
        self.groups.border_title = scan.scope
        self._filter(self._severity, self._tier)
        self._take_focus()
        self.reload()

    def _take_focus(self) -> None:
        if self.display:
            self.focus_content()

    def _show_age(self, versions: Hashable) -> None:
        behind = line("stores changed · l scans again", "$warning") if versions != self._scanned else ""
        self.groups.border_subtitle = self._well_pane.border_subtitle = behind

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
