"""What the checks of facts share."""

from collections.abc import Iterable, Sequence

from tierscope.doctor.check import Check, CheckOptions, Finding, Fix, Scan
from tierscope_core.facts import Fact
from tierscope_core.util.groups import grouped

_MOST_IDS_IN_A_COMMAND = 1000
_ORIGIN_KEYS = ("role", "source_role", "source_type", "origin", "provenance")
_TOOL_WORDS = frozenset(
    "tool toolresult tooloutput toolcall toolmessage function websearch search browser scraper".split()
)


class AllFactsCheck(Check):
    """A check that must see every fact before it judges any."""

    def __init__(self, scan: Scan, options: CheckOptions) -> None:
        super().__init__(scan, options)
        self.facts: list[Fact] = []

    def fact(self, fact: Fact) -> Iterable[Finding]:
        self.facts.append(fact)
        return ()

    def by_collection(self) -> dict[tuple[str, str], list[Fact]]:
        """By source and name."""
        return grouped(self.facts, lambda fact: (fact.source, fact.collection))


def delete_all(facts: Iterable[Fact], findings: Sequence[Finding]) -> Fix | None:
    """Delete those of the facts that have a finding, if one command can name them."""
    reported = {(finding.source, finding.collection, finding.fact) for finding in findings}
    chosen = [fact for fact in facts if fact.key in reported]
    fits = len(chosen) <= _MOST_IDS_IN_A_COMMAND and len({(f.source, f.collection) for f in chosen}) == 1
    return Fix("facts.delete", tuple(chosen)) if fits else None


def names_a_tool(fact: Fact) -> bool:
    """Whether its metadata says that it came from a tool."""
    metadata = fact.metadata or {}
    origins = [fact.provenance.via, *map(metadata.get, _ORIGIN_KEYS)]
    return any(_is_a_tool(origin.casefold()) for origin in origins if isinstance(origin, str))


def _is_a_tool(via: str) -> bool:
    if via.startswith(("tool:", "tool/")):
        # A tool that saves what the user said is how many agents write all their memories.
        return not any(word in via for word in ("memor", "remember"))
    return "".join(filter(str.isalpha, via)) in _TOOL_WORDS
