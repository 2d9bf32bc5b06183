"""Facts that one owner has twice."""

from tierscope.doctor.checks.facts.common import GroupCheck
from tierscope.doctor.quotes import quoted
from tierscope.facts.consistency.duplicates import find_duplicates
from tierscope.facts.consistency.results import FactGroup
from tierscope_core.facts import Fact


class Duplicates(GroupCheck):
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
