"""The planner's `Memory`: the attached stores, and the tombstones of what was removed or rejected."""

from tierscope.sources.stores import Stores
from tierscope.state.tombstones import Graveyard, evidence_tombstone, fact_tombstone, forgotten_tombstone
from tierscope.threads.threads import Threads
from tierscope_core.forgetting import BLANK, Forgetting
from tierscope_core.threads import Thread, ThreadState
from tierscope_rules.decisions import Candidate, Evidence


class StoredMemory:
    def __init__(self, stores: Stores, threads: Threads, graveyard: Graveyard) -> None:
        self.facts = stores.facts
        self.threads = threads.scan
        self.history = threads.timeline
        self._show = threads.show
        self._graveyard = graveyard

    def head(self, thread: Thread) -> ThreadState:
        return self._show(thread, thread.head)

    def declined(self, owner: str, text: str) -> bool:
        return (
            BLANK in text
            or fact_tombstone(owner, text) in self._graveyard
            or forgotten_tombstone(Forgetting(owner=owner)) in self._graveyard
            or self._graveyard.holds_forgotten(text)
        )

    def used(self, evidence: Evidence) -> bool:
        return evidence_tombstone(evidence) in self._graveyard

    def retired(self, candidate: Candidate) -> bool:
        """True if it was a fact once, and no new evidence has come since it was removed."""
        if candidate.action != "promote":
            return all(map(self.used, candidate.evidence))
        wordings = {candidate.text, *(each.text for each in candidate.evidence)}
        retirements = (self._graveyard.retired_at(candidate.owner, text) for text in wordings)
        last = max(filter(None, retirements), default=None)
        return last is not None and all(each.at is None or each.at <= last for each in candidate.evidence)
