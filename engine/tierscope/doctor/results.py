"""What `doctor` answers."""

from typing import ClassVar, Literal

from msgspec import Struct

from tierscope.writes.fixes import Fix

Severity = Literal["info", "warning", "error"]

SEVERITY_RANK: dict[Severity, int] = {"info": 0, "warning": 1, "error": 2}


class Finding(Struct, frozen=True, kw_only=True):
    """One fault of one subject. Its texts have their secrets masked."""

    check: str
    tier: int
    severity: Severity
    subject: str
    """The id of a thread or a fact, the name of a collection, or the location of a source."""
    message: str
    fix: str | None = None
    """A command that can be run as it stands."""
    thread: str | None = None
    snapshot: str | None = None
    message_id: str | None = None
    turn: int | None = None
    fact: str | None = None
    collection: str | None = None
    source: str | None = None
    related: tuple[str, ...] = ()
    """The ids of the other records that take part in the fault."""
    fingerprint: str = ""
    """Identifies the fault for a baseline. It does not depend on where the store is."""
    known: bool = False
    """The baseline has it, so it fails no run."""
    remedy: Fix | None = None
    """`fix`, for `workspace.plan.fix`."""

    not_in_json: ClassVar[tuple[str, ...]] = ("remedy",)

    @property
    def fails(self) -> bool:
        return self.severity != "info" and not self.known


class Group(Struct, frozen=True, kw_only=True):
    """The findings of one check."""

    check: str
    tier: int
    severity: Severity
    """That of its most severe finding."""
    title: str
    advice: str | None
    """What to change so that it does not happen again."""
    count: int
    known: int
    """How many of them the baseline has."""
    fix: str | None = None
    """One command for all of them."""
    remedy: Fix | None = None
    findings: tuple[Finding, ...] = ()

    not_in_json: ClassVar[tuple[str, ...]] = ("remedy", "findings")


class Report(Struct, frozen=True, kw_only=True):
    findings: tuple[Finding, ...]
    """In the order of `groups`."""
    groups: tuple[Group, ...]
    """The most severe first, and then those with the fewest findings."""
    checks: tuple[str, ...] = ()
    """Those that ran."""
    threads: int = 0
    facts: int = 0
    """How many were scanned."""
    silenced: int = 0
    """How many findings the settings left out."""

    @property
    def failed(self) -> bool:
        """Whether any warning or error is not in the baseline."""
        return any(finding.fails for finding in self.findings)


class CheckInfo(Struct, frozen=True, kw_only=True):
    name: str
    tier: int
    severity: Severity
    title: str
    enabled: bool
    options: dict[str, object]
    """As the settings have tuned them."""
