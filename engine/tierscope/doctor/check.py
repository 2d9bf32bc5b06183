"""All that a check is written with. To add one, put a subclass of `Check` in a new module under `checks/`.

class Chatty(Check):
    name, tier, severity = "chatty", 2, "info"
    title = "Very long conversations"

    class Options(CheckOptions, frozen=True, kw_only=True):
        turns: int = 500

    options: Options

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        if len(view.history.turns) > self.options.turns:
            yield self.on_thread(view, f"It has {len(view.history.turns)} turns.")
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from typing import TYPE_CHECKING, Any, ClassVar

from tierscope.doctor.results import Finding, Severity
from tierscope.doctor.thread_view import ThreadView
from tierscope.facts.facts import Facts
from tierscope.sources.stores import Stores
from tierscope.threads.threads import Threads
from tierscope.writes.fixes import Fix
from tierscope_core.facts import Fact
from tierscope_core.progress import Progress
from tierscope_core.safety.secrets import mask
from tierscope_core.settings import Section, Settings

if TYPE_CHECKING:
    from tierscope.index.index import Index
    from tierscope.ledger.ledger import Ledger
    from tierscope_core.text.likeness import Meaning

__all__ = ["Check", "CheckOptions", "Finding", "Fix", "Scan", "Severity", "ThreadView", "listed", "quoted"]


class CheckOptions(Section, frozen=True, kw_only=True):
    """What the settings can tune under the check's name. A `timedelta` is written like `30d`."""

    severity: Severity | None = None


@dataclass(frozen=True)
class Scan:
    """What the checks of one run share."""

    stores: Stores
    threads: Threads
    facts: Facts
    settings: Settings
    open_index: "Callable[[], Index]"
    open_ledger: "Callable[[], Ledger]"
    open_meaning: "Callable[[], Meaning | None]"
    now: datetime
    progress: Progress


class Check:
    """An instance lasts for one scan. It sees every thread, then every fact, and then `finish` is called.

    A hook gives at most one finding for each subject. If it raises `TierscopeError`, that becomes a finding.
    Secrets are masked afterwards, but a text must be masked before it is cut short: see `quoted`.
    """

    name: ClassVar[str]
    tier: ClassVar[int]
    reads_logged: ClassVar[bool] = False
    """Whether it is also shown the facts that are only a log's records."""
    severity: ClassVar[Severity] = "warning"
    title: ClassVar[str]
    """What it finds, as a heading."""
    advice: ClassVar[str | None] = None
    reads_invalidated: ClassVar[bool] = False
    """Whether it is also shown the facts that a store keeps only as history."""
    Options: ClassVar[Any] = CheckOptions

    def __init__(self, scan: Scan, options: CheckOptions) -> None:
        self.scan = scan
        self.options = options

    def thread(self, view: ThreadView) -> Iterable[Finding]:
        return ()

    def fact(self, fact: Fact) -> Iterable[Finding]:
        return ()

    def finish(self) -> Iterable[Finding]:
        return ()

    def fix_all(self, findings: Sequence[Finding]) -> Fix | None:
        """One fix for all of this check's findings. Silenced findings are not among them."""
        return None

    def on_thread(self, view: ThreadView, message: str, **details: Any) -> Finding:
        """`details` are those of `finding`."""
        return self.finding(view.id, message, **{"thread": view.id, "source": view.thread.source, **details})

    def on_fact(self, fact: Fact, message: str, **details: Any) -> Finding:
        """`details` are those of `finding`."""
        place = {"fact": fact.id, "collection": fact.collection, "source": fact.source}
        return self.finding(fact.id, message, **{**place, **details})

    def finding(
        self,
        subject: str,
        message: str,
        *,
        severity: Severity | None = None,
        fix: Fix | None = None,
        key: object = None,
        **place: Any,
    ) -> Finding:
        """`place` holds fields of `Finding`.

        `key` tells this fault from a later one of the same subject, which a baseline must not excuse.
        Make it of ids, never of stored text.
        """
        identity = ascii((self.name, place.get("collection"), subject, key))
        return Finding(
            check=self.name,
            tier=place.pop("tier", self.tier),
            severity=self.options.severity or severity or self.severity,
            subject=subject,
            message=message,
            remedy=fix,
            fingerprint=sha256(identity.encode()).hexdigest()[:20],
            **place,
        )


def quoted(text: str, limit: int = 80) -> str:
    """Mask before cutting, since half of a secret can no longer be recognised."""
    words = " ".join(mask(text).split())
    return f'"{words}"' if len(words) <= limit else f'"{words[: limit - 1]}…"'


def listed(items: Iterable[str], most: int = 5) -> str:
    """`a, b and c`, or `a, b and 7 more`. Each is named once."""
    names = list(dict.fromkeys(items))
    if len(names) > most:
        names[most:] = [f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
