"""One owner's incidents, threads, facts and timeline, as one list."""

from collections.abc import Hashable, Sequence

from textual.content import Content

from tierscope import Fact, Incident, OwnerRecord, Thread, Workspace
from tierscope.owners.results import OwnerEvent
from tierscope_console.tui.links import Link, ToAnswer, ToFact, ToTurn
from tierscope_console.tui.tabs.incidents.widgets import incident_lines
from tierscope_console.tui.text import cell, dotted, line, spread, wrapped
from tierscope_console.tui.widgets.sections import Section, SectionList
from tierscope_console.views.facts import cells
from tierscope_console.views.memory import changed_texts, operation_text
from tierscope_console.views.text import NO_TEXT, QUIET, colour
from tierscope_console.views.units import age, timestamp
from tierscope_console.views.why import verdict_colour

Item = Incident | Thread | Fact | OwnerEvent

_WHAT_WIDTH = 7
_MOST_LINES = 2


def sections(record: OwnerRecord, incidents: Sequence[Incident], note: Content | None) -> list[Section[Item]]:
    """`note` says why there are no incidents to show."""

    def section(name: str, items: Sequence[Item], note: Content | None = None) -> Section[Item]:
        count = None if note else line(f"{len(items):,}", QUIET)
        return Section(name, dotted(line(name, "bold $primary"), count), items, note, name != "Timeline")

    return [
        section("Incidents", incidents, note),
        section("Threads", record.threads),
        section("Facts", record.facts),
        section("Timeline", record.timeline),
    ]


def link_to(item: Item, record: OwnerRecord) -> Link | None:
    if isinstance(item, Incident):
        return ToAnswer(item.diagnosis)
    if isinstance(item, Thread):
        return ToTurn(item.id, item.source)
    if isinstance(item, Fact):
        return ToFact(item.id, item.collection)
    written = item.operation.fact if item.operation and item.what != "read" else None
    if fact := next((fact for fact in record.facts if fact.id == written), None):
        return ToFact(fact.id, fact.collection)
    source = next((thread.source for thread in record.threads if thread.id == item.thread), None)
    return ToTurn(item.thread, source, item.turn) if item.thread else None


class OwnerPage(SectionList[Item]):
    workspace: Workspace

    def draw_item(self, item: Item, previous: Item | None, width: int) -> list[Content]:
        now = self.workspace.now()
        if isinstance(item, Incident):
            verdict = line(item.verdict, f"bold {verdict_colour(item.diagnosis)}")
            return incident_lines(item, verdict, now, width)
        if isinstance(item, Thread):
            inferred = line("owner inferred", "$warning") if item.owner_origin == "inferred" else None
            left = dotted(item.id, inferred, line(item.preview or "", f"italic {QUIET}"))
            return [spread(left, line(age(item.updated_at, now), QUIET), width)]
        if isinstance(item, Fact):
            spans = cells(item, now)
            text = Content.styled("⚑ " * item.pinned, "$accent") + (
                line(*spans["text"]) or line(NO_TEXT, QUIET)
            )
            return [spread(text, dotted(spans.get("age")).stylize(QUIET), width)]
        return _event_lines(item, previous if isinstance(previous, OwnerEvent) else None, width)


def _sitting(event: OwnerEvent) -> Hashable:
    return event.thread, event.at and event.at.date()


def _event_lines(event: OwnerEvent, previous: OwnerEvent | None, width: int) -> list[Content]:
    lines = []
    if previous is None or _sitting(previous) != _sitting(event):
        place = line(event.thread, "bold") if event.thread else line("outside any thread", QUIET)
        lines.append(cell(dotted(place, line(timestamp(event.at), QUIET) if event.at else None), width))
    operation = event.operation
    texts = [line(operation_text(operation) if operation else event.text or "")]
    if operation and event.what == "update" and (changes := changed_texts(operation)):
        texts = [line(f"{sign} {text}", "$success" if sign == "+" else "$error") for sign, text in changes]
    turn = Content.styled(f"{event.turn or '':>2} ", QUIET)
    head = turn + cell(line(event.what, colour(event.what if operation else "user")), _WHAT_WIDTH)
    room = max(width - head.cell_length, 2)
    first, *rest = (each for text in texts for each in wrapped(text, room, _MOST_LINES))
    return [*lines, head + first, *(each.pad_left(head.cell_length) for each in rest)]
