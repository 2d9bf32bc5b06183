"""Facts that were meant to expire, and never will."""

from collections.abc import Iterator

from tierscope.doctor.check import Check
from tierscope.doctor.results import Finding
from tierscope.doctor.wording import quoted
from tierscope_core.conventions import Conventions
from tierscope_core.facts import Fact


class UnreadableExpiry(Check):
    name, tier = "unreadable-expiry", 3
    judges_logged = True
    title = "Expiries that cannot be read"
    advice = "Write an expiry in ISO 8601 or as epoch seconds. The fix gives 30 days: adjust that."

    def fact(self, fact: Fact) -> Iterator[Finding]:
        if not fact.expiry_unreadable:
            return
        conventions, metadata = Conventions(self.scan.attached.settings.keys), fact.metadata or {}
        key = conventions.key_in("expires", metadata) or conventions.key_in("ttl", metadata)
        given = f"{key} is {quoted(str(metadata[key]), 40)}, which" if key else "its expiry"
        message = f"{quoted(fact.text or '')} never expires: {given} cannot be read as a time."
        if fault := self.scan.attached.fact_readers[fact.source].expiry_fault(fact):
            message = f"{quoted(fact.text or '')}: {fault}"
        yield self.on_fact(fact, message, fix=self.scan.fixes.set_ttl(fact, "30d"))
