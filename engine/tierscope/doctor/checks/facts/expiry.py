"""Expiries that have no effect."""

from collections.abc import Iterator, Sequence

from tierscope.doctor.check import Check, CheckOptions, Finding, Fix, Scan, quoted
from tierscope.doctor.checks.facts.common import delete_all
from tierscope_core.facts import Fact, FactQuery


class Expired(Check):
    """Facts past their expiry."""

    name, tier = "expired", 3
    reads_logged = True
    title = "Expired facts that are still served"
    advice = "Filter by expiry when the agent retrieves, or run an `expire` rule on a schedule."

    def __init__(self, scan: Scan, options: CheckOptions) -> None:
        super().__init__(scan, options)
        self._found: list[Fact] = []
        self._spares_some = False

    def fact(self, fact: Fact) -> Iterator[Finding]:
        if fact.expires_at is None or not fact.expired(self.scan.now):
            return
        if self.scan.stores.fact_readers[fact.source].hides_when_expired(fact):
            self._spares_some = True
            return
        said = f"{quoted(fact.text or '')} expired on {fact.expires_at:%Y-%m-%d}"
        if fact.pinned:
            message = f"{said}, and is kept because it is pinned. An agent that filters by expiry misses it."
            yield self.on_fact(
                fact, message, severity="info", fix=Fix("facts.ttl", fact, {"duration": "none"})
            )
        elif fact.expiry_assumed:
            message = (
                f"{said}, if its TTL counts from when the store inserted it. It has no time of creation."
            )
            yield self.on_fact(fact, message, severity="info")
        else:
            self._found.append(fact)
            fix = Fix("facts.delete", (fact,))
            yield self.on_fact(fact, f"{said}, and a search still returns it.", fix=fix)

    def fix_all(self, findings: Sequence[Finding]) -> Fix | None:
        """Delete by filter, unless that would also delete hidden or silenced facts. Then name the ids."""
        if self._spares_some or len(findings) < len(self._found):
            return delete_all(self._found, findings)
        collections = {fact.collection for fact in self._found}
        only = collections.pop() if len(collections) == 1 else None
        return Fix(
            "facts.delete_where", None, {"query": FactQuery(collection=only, expired_at=self.scan.now)}
        )


class UnreadableExpiry(Check):
    """Facts that were meant to expire, and never will."""

    name, tier = "unreadable-expiry", 3
    reads_logged = True
    title = "Expiries that cannot be read"
    advice = "Write an expiry in ISO 8601 or as epoch seconds. `tierscope facts ttl ID DURATION` sets one."

    def fact(self, fact: Fact) -> Iterator[Finding]:
        if not fact.expiry_unreadable:
            return
        metadata = fact.metadata or {}
        expiry = self.scan.facts.conventions.expiry(metadata, None)
        message = f"{quoted(fact.text or '')} never expires: {expiry.fault or 'its expiry cannot be read.'}"
        if expiry.key:
            message += f" It is {quoted(str(metadata[expiry.key]), 40)}."
        if fault := self.scan.stores.fact_readers[fact.source].expiry_fault(fact):
            message = f"{quoted(fact.text or '')}: {fault}"
        yield self.on_fact(fact, message)
