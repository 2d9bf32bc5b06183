"""The doctor's report."""

from typing import TYPE_CHECKING

from tierscope_console.views.text import Phrase
from tierscope_core.util.plurals import counted

if TYPE_CHECKING:
    from tierscope import Finding, Report


def scope(report: "Report") -> list[Phrase]:
    """What was checked, and how many findings were set aside."""
    known = sum(finding.known for finding in report.findings)
    records = f"{counted(report.threads, 'thread')} and {counted(report.facts, 'fact')}"
    return [
        f"{counted(len(report.checks), 'check')} on {records}",
        f"{known:,} in the baseline" if known else None,
        f"{report.silenced:,} silenced" if report.silenced else None,
    ]


def finding_place(finding: "Finding") -> list[Phrase]:
    return [
        finding.collection if finding.collection != finding.subject else None,
        f"turn {finding.turn}" if finding.turn else None,
        "in the baseline" if finding.known else None,
    ]
