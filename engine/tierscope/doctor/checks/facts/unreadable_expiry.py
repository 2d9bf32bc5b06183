"""Facts that were meant to expire, and never will."""

from collections.abc import Iterator

from tierscope.doctor.check import Check
from tierscope.doctor.quotes import quoted
from tierscope.doctor.results import Finding
from tierscope_core.facts import Fact
from tierscope_core.metadata.conventions import Conventions


class UnreadableExpiry(Check):
    name, tier = "unreadable-expiry", 3
    reads_logged = True
    title = "Expiries that cannot be read"
    advice = "Write an expiry in ISO 8601 or as epoch seconds. `tierscope facts ttl ID DURATION` sets one."

    def fact(self, fact: Fact) -> Iterator[Finding]:
        if not fact.expiry_unreadable:
            return
        conventions, metadata = Conventions(self.scan.settings), fact.metadata or {}
        expiry = conventions.expiry(metadata, None)
        message = f"{quoted(fact.text or '')} never expires: {expiry.fault or 'its expiry cannot be read.'}"
        if expiry.key:
            message += f" It is {quoted(str(metadata[expiry.key]), 40)}."
        if fault := self.scan.stores.fact_readers[fact.source].expiry_fault(fact):
            message = f"{quoted(fact.text or '')}: {fault}"
        yield self.on_fact(fact, message)
