"""Group the failed turns by verdict and cause."""

import hashlib
from collections.abc import Collection, Sequence
from datetime import datetime

from msgspec import structs

from tierscope.incidents.results import Incident, IncidentGroup, IncidentReport
from tierscope.incidents.scan import scan
from tierscope.why.causes import CAUSES
from tierscope.why.inquiry import Inquiry
from tierscope.why.results import Diagnosis
from tierscope.why.verdicts import VERDICTS
from tierscope.writes.fixes import CommandLine
from tierscope_core.safety.secrets import mask
from tierscope_core.threads import Thread, ThreadQuery
from tierscope_core.util.groups import grouped
from tierscope_core.util.times import seconds

_UNSURE = (
    "memory failed, but the stores cannot settle which tier",
    "`why` says what each case lacks. Mostly that is a store, a recording or a trace.",
)


def report(
    inquiry: Inquiry, threads: Sequence[Thread], query: ThreadQuery, accepted: Collection[str]
) -> IncidentReport:
    """`accepted` are the fingerprints of a baseline."""
    scanned = scan(inquiry, threads)
    found = [
        _incident(at, diagnosis, accepted, inquiry.services.command_line)
        for each in scanned
        for at, diagnosis in each.failed
        if query.spans(at, at) and query.owner in (None, diagnosis.owner)
    ]
    found.sort(key=lambda each: (-seconds(each.at), each.thread))
    groups = [*map(_group, grouped(found, lambda each: (each.verdict, each.cause)).values())]
    groups.sort(key=lambda group: (group.known - group.count, group.tier is None, group.verdict))
    return IncidentReport(
        incidents=tuple(incident for group in groups for incident in group.incidents),
        groups=tuple(groups),
        threads=len(threads),
        unreadable=tuple(
            sorted({each.id for each in threads} & {*inquiry.services.index.unreadable_threads()})
        ),
        ownerless=sum(each.owner is None for each in threads),
        turns=sum(query.spans(at, at) for each in scanned for at in each.turns),
    )


def _incident(
    at: datetime | None, found: Diagnosis, accepted: Collection[str], command_line: CommandLine
) -> Incident:
    place = f"{found.thread}\n{found.turn}".encode(errors="backslashreplace")
    fingerprint = hashlib.sha256(place).hexdigest()[:16]
    # The command names the sources as they were given this time.
    fix = command_line(found.remedy) if found.remedy else None
    return Incident(
        thread=found.thread,
        turn=found.turn,
        owner=found.owner,
        signal=found.signal or "contradiction",
        verdict=found.verdict,
        cause=found.cause,
        tier=found.tier,
        fix=fix if fix and mask(fix) == fix else None,
        at=at,
        source=found.source or "",
        question=found.question and mask(found.question),
        reply=found.reply and mask(found.reply),
        knowledge=mask(found.expect or found.wrong or ""),
        fingerprint=fingerprint,
        known=fingerprint in accepted,
        diagnosis=structs.replace(found, fix=fix),
        remedy=found.remedy,
    )


def _group(incidents: Sequence[Incident]) -> IncidentGroup:
    first = incidents[0]
    blamed = CAUSES.get(first.cause or "") or VERDICTS.get(first.verdict)
    title, advice = (blamed.title, blamed.advice) if blamed else _UNSURE
    return IncidentGroup(
        verdict=first.verdict,
        cause=first.cause,
        tier=first.tier,
        count=len(incidents),
        known=sum(each.known for each in incidents),
        title=title,
        advice=advice,
        incidents=tuple(sorted(incidents, key=lambda each: each.known)),
    )
