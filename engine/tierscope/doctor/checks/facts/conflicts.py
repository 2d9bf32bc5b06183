"""Facts that a newer one contradicts or replaces."""

from tierscope.doctor.checks.facts.common import GroupCheck
from tierscope.doctor.quotes import quoted
from tierscope.facts.consistency.conflicts import find_conflicts
from tierscope.facts.consistency.results import FactGroup
from tierscope_core.facts import Fact


class Conflicts(GroupCheck):
    name, tier = "conflict", 3
    title = "Facts that contradict or replace each other"
    advice = "Give such facts a `slot` in their metadata, and keep the newest with a `supersede` rule."

    def groups(self) -> list[FactGroup]:
        return find_conflicts(self.facts, self.scan.now, self.scan.progress)

    def message(self, group: FactGroup, fact: Fact) -> str:
        newest = group.facts[0]
        is_settled = fact.id in group.removable
        verb = "is superseded by" if is_settled else "may conflict with"
        said = (
            f"{quoted(fact.text or '')} {verb} fact {newest.id}, {quoted(newest.text or '')}. {group.reason}."
        )
        return said if is_settled else f"{said} Both may be true: delete one only if you know it is not."
