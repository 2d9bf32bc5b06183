"""The turns in which memory failed."""

from typing import TYPE_CHECKING

from tierscope_core.util.plurals import counted

if TYPE_CHECKING:
    from tierscope import IncidentReport

SIGNAL_WORDS = {
    "admission": "the agent said that it did not know",
    "dodge": "the agent dodged the question",
    "repeat": "the user had to say it again",
    "correction": "the user corrected the agent",
    "complaint": "the user complained",
    "contradiction": "the reply is at odds with memory",
}


def headline(report: "IncidentReport") -> str:
    """The largest group of those that no baseline has, as in "31 of 44: the agent never searched…"."""
    if not report.failed:
        return "Nothing new" if report.incidents else "No incidents"
    first, new = report.groups[0], sum(group.count - group.known for group in report.groups)
    return f"{first.count - first.known:,} of {new:,}: {first.title}"


def scope(report: "IncidentReport") -> list[str | None]:
    known = sum(group.known for group in report.groups)
    scanned = f"{counted(report.turns, 'turn')} in {counted(report.threads, 'thread')}"
    return [
        scanned,
        f"{known:,} in the baseline" if known else None,
        f"{len(report.unreadable):,} not read in full" if report.unreadable else None,
        f"{report.ownerless:,} with no known owner" if report.ownerless else None,
    ]
