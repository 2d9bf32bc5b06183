"""What `incidents` answers."""

from datetime import datetime
from typing import ClassVar

from msgspec import Struct

from tierscope.why.results import Diagnosis, Signal
from tierscope.writes.fixes import Fix


class Incident(Struct, frozen=True, kw_only=True):
    """One turn in which memory failed."""

    thread: str
    turn: int
    owner: str | None
    signal: Signal
    verdict: str
    cause: str | None
    tier: int | None
    fix: str | None
    """A command that can be run as it stands."""
    at: datetime | None
    source: str
    question: str | None
    reply: str | None
    knowledge: str
    """What the agent should have known, or the false thing that it said."""
    fingerprint: str
    """Identifies the turn for a baseline. It does not depend on where the store is."""
    known: bool = False
    """The baseline has it, so it fails no run."""
    diagnosis: Diagnosis
    """With the evidence."""
    remedy: Fix | None = None
    """`fix`, for `workspace.plan.fix`."""

    not_in_json: ClassVar[tuple[str, ...]] = ("diagnosis", "remedy")


class IncidentGroup(Struct, frozen=True, kw_only=True):
    """The incidents of one verdict and cause."""

    verdict: str
    cause: str | None
    tier: int | None
    count: int
    known: int
    """How many of them the baseline has."""
    title: str
    """What went wrong, such as "the agent never searched its memory"."""
    advice: str
    """The one change to the agent that would mend them all."""
    incidents: tuple[Incident, ...] = ()

    not_in_json: ClassVar[tuple[str, ...]] = ("incidents",)


class IncidentReport(Struct, frozen=True, kw_only=True):
    incidents: tuple[Incident, ...]
    """In the order of `groups`, and the newest of a group first."""
    groups: tuple[IncidentGroup, ...]
    """The largest first."""
    threads: int = 0
    turns: int = 0
    """How many were scanned."""
    unreadable: tuple[str, ...] = ()
    """The threads that could not be read in full, and so may hide incidents."""
    ownerless: int = 0
    """How many threads have no known owner. They are not compared with any other."""

    @property
    def failed(self) -> bool:
        """Whether any incident is not in the baseline."""
        return any(not incident.known for incident in self.incidents)

    @property
    def fingerprints(self) -> list[str]:
        return [incident.fingerprint for incident in self.incidents]
