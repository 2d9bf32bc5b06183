"""Facts of one owner that do not go together."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from tierscope.doctor.check import CheckOptions, Finding, Fix, Scan, quoted
from tierscope.doctor.checks.facts.common import AllFactsCheck, delete_all
from tierscope.facts.consistency.conflicts import find_conflicts
from tierscope.facts.consistency.duplicates import find_duplicates
from tierscope.facts.consistency.results import FactGroup
from tierscope_core.facts import Fact

_MOST_RELATED = 20


class GroupCheck(AllFactsCheck, ABC):
    """A check of groups of facts. It reports each fact of a group except the one to keep."""

    def __init__(self, scan: Scan, options: CheckOptions) -> None:
        super().__init__(scan, options)
        self._removable: list[Fact] = []

    @abstractmethod
    def groups(self) -> list[FactGroup]: ...

    @abstractmethod
    def message(self, group: FactGroup, fact: Fact) -> str: ...

    def finish(self) -> Iterator[Finding]:
        for group in self.groups():
            kept, removable = group.facts[0], set(group.removable)
            for fact in group.facts[1:]:
                self._removable += [fact] * (fact.id in removable)
                yield self.on_fact(
                    fact,
                    self.message(group, fact),
                    severity=None if group.sure else "info",
                    fix=Fix("facts.delete", (fact,)) if fact.id in removable else None,
                    related=tuple(other.id for other in group.facts[:_MOST_RELATED] if other is not fact),
                    key=kept.id,
                )

    def fix_all(self, findings: Sequence[Finding]) -> Fix | None:
        return delete_all(self._removable, findings)


class Conflicts(GroupCheck):
    """Facts that a newer one contradicts or replaces."""

    name, tier = "conflict", 3
    title = "Facts that contradict or replace each other"
    advice = "Give such facts a `slot` in their metadata, and keep the newest with a `supersede` rule."

    def groups(self) -> list[FactGroup]:
        return find_conflicts(self.facts, self.scan.now, self.scan.progress, self.scan.open_meaning)

    def message(self, group: FactGroup, fact: Fact) -> str:
        newest = group.facts[0]
        is_settled = fact.id in group.removable
        verb = "is superseded by" if is_settled else "may conflict with"
        said = (
            f"{quoted(fact.text or '')} {verb} fact {newest.id}, {quoted(newest.text or '')}. {group.reason}."
        )
        return said if is_settled else f"{said} Both may be true: delete one only if you know it is not."


class Duplicates(GroupCheck):
    """Facts that one owner has twice."""

    name, tier = "duplicate", 3
    title = "Facts that are stored more than once"
    advice = (
        "Copies crowd other facts out of a search. Look for a fact before saving it, or upsert by a fixed id."
    )

    def groups(self) -> list[FactGroup]:
        return find_duplicates(self.facts, self.scan.now, self.scan.progress)

    def message(self, group: FactGroup, fact: Fact) -> str:
        verb = "repeats" if group.sure else "may repeat"
        return f"{quoted(fact.text or '')} {verb} fact {group.facts[0].id}. {group.reason}."
