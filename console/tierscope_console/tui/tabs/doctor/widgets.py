"""The parts of a report: its groups, their findings, one finding in full, and the all-clear."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual.content import Content

from tierscope import CheckInfo, Finding, Group, Report
from tierscope_console.tui.links import Link, ToFact, ToSnapshot, ToTurn
from tierscope_console.tui.text import cell, dotted, line, spread, stacked
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.views.doctor import finding_place, scope
from tierscope_console.views.text import QUIET, colour
from tierscope_console.views.units import TIER_NAMES
from tierscope_core.util.plurals import counted

_ROOMY_WIDTH = 56
SEVERITY_MARKS = {"error": "✕", "warning": "▲", "info": "·"}


@dataclass(frozen=True)
class ScanResult:
    report: Report
    checks: Sequence[CheckInfo]
    away: Sequence[str]
    """The servers that could not be scanned."""

    @property
    def scope(self) -> Content:
        left_out = line(f"{counted(len(self.away), 'source')} left out", "$error") if self.away else None
        return dotted(*scope(self.report), left_out)


@dataclass(frozen=True)
class FilteredGroup:
    """A group, and those of its findings that pass the filters. The gravest comes first."""

    group: Group
    findings: Sequence[Finding]


class GroupList(RowList[FilteredGroup]):
    def draw(self, row: FilteredGroup, width: int) -> list[Content]:
        first = row.findings[0]
        mark, style = SEVERITY_MARKS[first.severity], colour(first.severity)
        roomy = width >= _ROOMY_WIDTH
        left = cell(line(f"{mark} {first.severity}" if roomy else mark, style), 10 if roomy else 2)
        left += line(row.group.title)
        right = Content.assemble((f"{len(row.findings):,}", "bold"), (f"  tier {first.tier}" * roomy, QUIET))
        return [spread(left, right, width)]


class FindingList(RowList[Finding]):
    def fit(self) -> None:
        # Keep a short list short, so that the pane below it does not sit at the foot of a tall screen.
        self.styles.max_height = max(self.total, 1) + self.gutter.height

    def draw(self, row: Finding, width: int) -> list[Content]:
        mark, style = SEVERITY_MARKS[row.severity], colour(row.severity)
        subject = cell(line(row.subject, "bold"), min(20, width // 4))
        return [cell(Content.assemble(line(mark, style), " ", subject, " ", line(row.message)), width)]


def evidence_link(finding: Finding) -> Link | None:
    """Where its evidence can be seen."""
    if finding.fact:
        return ToFact(finding.fact, finding.collection)
    if finding.thread is None:
        return None
    if finding.tier == 1 and (finding.message_id or not finding.snapshot):
        return ToTurn(finding.thread, finding.source, finding.turn, finding.message_id)
    return ToSnapshot(finding.thread, finding.source, finding.snapshot, finding.message_id, later=True)


def heading(finding: Finding) -> Content:
    return dotted(line(finding.subject, "bold"), *finding_place(finding), finding.check)


def offers(finding: Finding, group: Group) -> Content:
    return dotted(
        line("enter shows the evidence", QUIET) if evidence_link(finding) else None,
        line("f fixes it", "$accent") if finding.remedy else None,
        line("A fixes the group", "$accent") if group.remedy and group.count > 1 else None,
    )


def all_clear(scan: ScanResult) -> Content:
    report = scan.report
    if scan.away:
        verdict = line("No faults in the sources that could be reached", "bold $warning")
    elif report.threads or report.facts:
        verdict = line("✓ All is well", "bold $success")
    else:
        verdict = line("There is nothing to check yet", "bold")
    lines = [Content(), verdict, scan.scope]
    lines += [line(f"Not checked: {location}", "$error") for location in scan.away]
    for tier, name in TIER_NAMES.items():
        title = line(f"Tier {tier}: {name}", "bold")
        if not (report.facts if tier == 3 else report.threads):
            lines += [Content(), dotted(title, line("nothing here to check", QUIET))]
            continue
        lines += [Content(), title]
        for check in scan.checks:
            if check.tier == tier and check.name in report.checks:
                lines.append(Content.assemble(("✓ ", "$success"), check.title, (": none", QUIET)))
            elif check.tier == tier:
                lines.append(line(f"- {check.title}: turned off", QUIET))
    return stacked(*lines)
