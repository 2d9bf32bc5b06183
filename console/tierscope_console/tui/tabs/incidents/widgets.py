"""An incident as a row, and a report as a list."""

from datetime import datetime
from typing import TYPE_CHECKING

from textual.content import Content

from tierscope import Workspace
from tierscope_console.tui.tabs.ask_why import exchange, labelled
from tierscope_console.tui.text import cell, dotted, line, spread, stacked
from tierscope_console.tui.widgets.sections import Section, SectionList
from tierscope_console.views.incidents import SIGNAL_WORDS
from tierscope_console.views.text import QUIET
from tierscope_console.views.units import age
from tierscope_console.views.why import verdict_colour

if TYPE_CHECKING:
    from tierscope import Incident, IncidentGroup


def incident_lines(incident: "Incident", lead: Content, now: datetime, width: int) -> list[Content]:
    """`lead` is what the list around it does not say already."""
    place = dotted(lead, incident.thread, f"turn {incident.turn}")
    signalled = dotted(place, line(SIGNAL_WORDS[incident.signal], QUIET))
    when = line(age(incident.at, now), QUIET)
    fits = signalled.cell_length + when.cell_length + 3 <= width
    head = Content.styled("✕ ", verdict_colour(incident.diagnosis)) + (signalled if fits else place)
    label = Content.styled("  wrong: " if incident.diagnosis.wrong else "  missed: ", QUIET)
    return [spread(head, when, width), cell(label + line(incident.knowledge, "italic"), width)]


def group_section(group: "IncidentGroup") -> "Section[Incident]":
    heading = dotted(
        Content.styled(f"{group.count:,} ", "bold $error") + line(group.title, "bold"),
        line(group.cause or group.verdict, QUIET),
        line(f"tier {group.tier}", QUIET) if group.tier else None,
    )
    return Section((group.verdict, group.cause), heading, group.incidents, line(group.advice, "$teal"))


def detail(incident: "Incident") -> Content:
    fix = line(incident.fix, "$teal") if incident.fix else None
    if incident.remedy is None:
        fix = line("No write to the stores would mend this.", QUIET)
    return stacked(*exchange(incident.question, incident.reply), fix and labelled("fix", "$accent", fix))


class IncidentList(SectionList["Incident"]):
    workspace: Workspace

    def draw_item(self, item: "Incident", previous: "Incident | None", width: int) -> list[Content]:
        return incident_lines(item, line(item.owner or "", "$primary"), self.workspace.now(), width)
