"""What memory did for one owner: the operations, and every version of their facts."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property

from tierscope.index.calls import Call
from tierscope.index.passages import Said
from tierscope.ledger import texts
from tierscope.ledger.lookup import FactLookup
from tierscope.ledger.results import MemoryOperation, Retrieved, Version
from tierscope.ledger.shown import is_shown, stored_in
from tierscope.ledger.texts import leaves, phrase
from tierscope.ledger.tools import MemoryTool
from tierscope.ledger.trails import Trail
from tierscope_core.facts import Fact, FactKey
from tierscope_core.util.groups import grouped
from tierscope_core.util.times import seconds


class OwnerMemory:
    def __init__(
        self,
        tools: dict[str, MemoryTool],
        trails: Iterable[Trail],
        reads: Sequence[Call],
        writes: Sequence[Call],
        index: FactLookup,
    ) -> None:
        self.tools = tools
        self._index = index
        self.versions: list[Version] = []
        self.writes: list[MemoryOperation] = []
        self.traced: set[FactKey] = set()
        """The stored facts of which more is known than their present text."""
        for trail in trails:
            versions, operations = trail.played()
            self.versions += versions
            self.writes += operations
            self.traced.update([trail.fact.key] if trail.edits or trail.recorded else ())
        self.read_calls, self._write_calls = reads, writes
        self._calls = {(call.thread, call.id): call for call in (*reads, *writes) if call.id}
        self._reads = set(map(id, reads))
        self._shown: dict[int, list[Version]] = {}

    @cached_property
    def operations(self) -> list[MemoryOperation]:
        """Oldest first."""
        return sorted([*self.writes, *map(self._read, self.read_calls)], key=lambda each: seconds(each.at))

    def call(self, thread: str, call_id: str | None) -> Call | None:
        """The call with this id, if it reads or writes memory."""
        return self._calls.get((thread, call_id or ""))

    def calls_of(self, thread: str) -> list[Call]:
        """The thread's calls that read or write memory, oldest first."""
        found = (call for call in (*self.read_calls, *self._write_calls) if call.thread == thread)
        return sorted(found, key=lambda call: seconds(call.began))

    def is_read(self, call: Call) -> bool:
        return id(call) in self._reads

    def is_echo(self, said: Said) -> bool:
        """True for a memory tool's result, which repeats memory and is the source of nothing."""
        return said.message.role == "tool" and self.call(said.thread, said.message.tool_call_id) is not None

    def of(self, fact: Fact) -> list[Version]:
        """The versions of a fact, oldest first."""
        return self._by_fact.get(fact.key, [])

    def shown_by(self, call: Call) -> list[Version]:
        """The versions that a read returned, in its order."""
        if id(call) not in self._shown:
            asked = [leaf.text for leaf in leaves(call.args)]
            self._shown[id(call)] = self.shown_in(texts.plain_result(call), call.ended, asked)
        return self._shown[id(call)]

    def shown_in(self, text: str, moment: datetime | None, asked: Sequence[str] = ()) -> list[Version]:
        """The versions that stand in a text. Of one fact's, that is the one of that moment, if it fits."""
        whole, found = phrase(text), list[Version]()
        fitting = (each for each in self.versions if each.existed(moment) and _stands_in(each, text, asked))
        for same in grouped(fitting, lambda each: each.fact.key if each.fact.id else id(each)).values():
            found.append(max(same, key=lambda each: (len(phrase(each.text)), seconds(each.since))))
        known = {phrase(each.text) for each in found}
        for fact in stored_in(text, self._index, moment):
            other = Version(
                fact=fact, since=fact.created_at, stored=fact, is_current=True, values=texts.values_of(fact)
            )
            if phrase(other.text) not in known and not self.of(fact) and _stands_in(other, text, asked):
                found.append(other)
                known.add(phrase(other.text))
        # "Likes tea" also stands in "Likes tea with milk", and a text that ended may be another fact's now.
        found = [each for each in found if not any(_hides(other, each, whole, moment) for other in found)]
        return sorted(found, key=lambda each: whole.find(phrase(max(each.values, key=len))))

    def version_with(self, shown: str, fact_id: str | None, moment: datetime | None) -> Version | None:
        """The version that some lines of a request came from: the one of that moment, if it fits as well."""

        def fit(version: Version) -> tuple[int, bool, float]:
            lines = sum(phrase(line) in phrase(shown) for line in lines_of(version))
            return lines, not version.had_ended(moment), seconds(version.since)

        same = (each for each in self.versions if each.fact.id == (fact_id or "") and self.is_traced(each))
        return max((each for each in same if each.existed(moment) and fit(each)[0]), key=fit, default=None)

    def version_of(self, fact: Fact) -> Version | None:
        """For a fact as it is stored, or as one of the versions has it."""
        found = self.of(fact) if fact.id else self.versions
        return next((each for each in found if each.fact is fact), None) or next(
            (each for each in found if each.is_current and each.text == fact.text), None
        )

    def is_traced(self, version: Version) -> bool:
        return version.fact.key in self.traced

    @cached_property
    def _by_fact(self) -> dict[FactKey, list[Version]]:
        return grouped((each for each in self.versions if each.fact.id), lambda each: each.fact.key)

    def _read(self, call: Call) -> MemoryOperation:
        shown = self.shown_by(call)
        asked = [leaf.text for leaf in leaves(call.args) if not leaf.text.isdigit()]
        is_named = all(each.fact.id and each.fact.id in f"{call.args} {call.result}" for each in shown)
        return MemoryOperation(
            op="read",
            query=", ".join(asked) or None,
            results=[Retrieved(each.fact.id or None, each.text) for each in shown],
            thread=call.thread,
            turn=call.turn,
            snapshot=call.snapshot,
            tool=call.tool,
            at=call.ended,
            origin="recorded" if shown and is_named else "inferred",
            call=call,
        )


def lines_of(version: Version) -> list[str]:
    return [line for value in version.values for line in texts.items(value) if phrase(line).strip()]


def _stands_in(version: Version, text: str, asked: Sequence[str]) -> bool:
    """A reader may number the lines of a file, and leave out a fact's short labels."""
    lines = lines_of(version)
    longest = max(lines, key=len, default="")
    if not is_shown(longest, {version.fact.id} - {""}, text, asked):
        return False
    return all(phrase(line) in phrase(text) for line in lines if len(phrase(line).split()) > 1)


def _hides(other: Version, version: Version, whole: str, moment: datetime | None) -> bool:
    ours, theirs = phrase(version.text), phrase(other.text)
    if ours == theirs:
        return version.had_ended(moment) and not other.had_ended(moment)
    return ours in theirs and whole.count(ours) <= whole.count(theirs)
