"""The stores as they stood when one request was made."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from typing import Literal

from tierscope.index.index import Index
from tierscope.index.passages import Said
from tierscope.sources.stores import Stores
from tierscope.threads.threads import Threads
from tierscope_core.context import Context
from tierscope_core.facts import Fact, FactQuery
from tierscope_core.history import History, Request
from tierscope_core.messages import identity
from tierscope_core.metadata.slots import SLOT_KEYS
from tierscope_core.settings import Settings
from tierscope_core.text.query import Query

Place = Literal["state", "ancestor", "branch", "elsewhere"]
"""Where a message stood: in the turn's state, before it, on a branch that was left, or in another thread."""

_CANDIDATES = 60


def is_state_value(said: Said) -> bool:
    """True for a value in a state key, such as a profile, that is not a summary."""
    return bool(said.state_key) and not said.message.summary


class TurnState:
    """What was said and stored later is hidden."""

    def __init__(
        self,
        stores: Stores,
        threads: Threads,
        index: Index,
        settings: Settings,
        history: History,
        context: Context,
    ) -> None:
        self.stores = stores
        self.threads = threads
        self.index = index
        self.settings = settings
        self.history = history
        self.context = context
        self.thread = history.thread
        self.turn = context.turn
        self.recorded = context.origin == "recorded"
        self.request = history.request(context.turn)
        self.own_reply: str | None = None
        """The id of the turn's reply, where the context is the head's and so holds it."""
        if self.recorded and context.reply is None and context.snapshot == history.head:
            # This request was rebuilt from the head, which may have been compacted since the turn's reply.
            head = history.head
            self.own_reply = self.request.reply.id if self.request.reply and context.turn else None
            self.request = Request(head, tuple(history.messages_at(head)), history.summaries_at(head), None)
        self.has_facts = any(store.facts for store in stores)
        self.has_state = any(s.threads and s.location == self.thread.source for s in stores)
        """False for a thread that only a recording knows."""
        asked = history.turns[context.turn - 1] if context.turn else None
        self.question = asked.message.text if asked and asked.message else ""
        self.moment = self._moment(asked.replies[-1][0] if asked and asked.replies else None)
        by_run = any(snapshot.owner == self.thread.owner for snapshot in history.snapshots)
        self.owner = (history.snapshot(self.request.snapshot).owner if by_run else None) or self.thread.owner
        self._state = {(identity(message), message.text) for message in self.request.messages}
        # Where a whole turn is saved at once, the request's snapshot holds the reply too.
        self._ancestors = set(history.ancestry(self.request.snapshot)[:-1])
        self._lineage = set(history.lineage)

    def query(self, text: str) -> Query:
        """Terms are weighed by how rare they were in this owner's memory then. Nothing later counts."""
        query = Query(text, self.owner, self.question)
        query.weigh(*self.index.frequencies(query.terms, owners=[self.owner], before=self.moment))
        return query

    def place(self, said: Said) -> Place | None:
        """Where the message stood at this turn. None if it had not been said yet."""
        earlier = not (said.at and self.moment) or said.at <= self.moment
        if (said.source, said.thread) != (self.thread.source, self.thread.id):
            return "elsewhere" if earlier else None
        if self.own_reply and said.message.id == self.own_reply and said.snapshot in self._lineage:
            return None
        if is_state_value(said):
            return "state" if said.snapshot == self.request.snapshot else "ancestor"
        if said.state_key:
            if self.request.summaries.get(said.state_key) == said.message.text:
                return "state"
        elif (identity(said.message), said.message.text) in self._state:
            return "state"
        if said.snapshot in self._lineage:
            return "ancestor" if said.snapshot in self._ancestors else None
        if not earlier or said.snapshot not in self.history:
            return None
        if self.history.snapshot(said.snapshot).abandoned:
            return "branch"
        if (said.turn or 0) < self.turn:
            return "ancestor"
        return "state" if said.turn == self.turn and said.message.role != "assistant" else None

    def is_own(self, item: Said | Fact) -> bool:
        """True if it belongs to this turn's owner. Where an owner is unknown, only this thread counts."""
        if self.owner is None or item.owner is None:
            return isinstance(item, Said) and (item.source, item.thread) == (
                self.thread.source,
                self.thread.id,
            )
        return item.owner == self.owner

    def is_foreign(self, item: Said | Fact) -> bool:
        return None not in (self.owner, item.owner) and item.owner != self.owner

    def changed_since(self, fact: Fact) -> bool:
        return bool(self.moment and fact.updated_at and fact.updated_at > self.moment)

    def expired(self, fact: Fact) -> bool:
        return bool(self.moment and (fact.expired(self.moment) or fact.invalidated(self.moment)))

    def own_said(self, terms: Sequence[str]) -> list[Said]:
        """The likeliest messages of this thread, and of the owner's others."""
        found = self.index.said(terms, thread=self.thread.id, limit=3 * _CANDIDATES)
        if self.owner is not None:
            theirs = self.index.said(terms, owners=[self.owner], before=self.moment, limit=2 * _CANDIDATES)
            found += [said for said in theirs if said.thread != self.thread.id]
        return [said for said in found if self.place(said)]

    def own_facts(self, terms: Sequence[str]) -> list[Fact]:
        if self.owner is None:
            return []
        return self.index.facts(terms, owners=[self.owner], before=self.moment, limit=_CANDIDATES)

    def sharing_a_slot(self, facts: Iterable[Fact]) -> list[Fact]:
        """The owner's facts whose metadata names the same subject as that of one of these."""
        slots = {
            (key, value)
            for f in facts
            for key in SLOT_KEYS
            if isinstance(value := (f.metadata or {}).get(key), str)
        }
        return [
            fact
            for slot in (slots if self.owner else ())
            for store in self.stores
            if store.facts
            for fact in store.facts.page(FactQuery(owner=self.owner, metadata=(slot,)), 0, _CANDIDATES).facts
            if not (self.moment and fact.created_at and fact.created_at > self.moment)
        ]

    def other_said(self, terms: Sequence[str]) -> list[Said]:
        found = self.index.said(terms, before=self.moment, limit=_CANDIDATES)
        return [said for said in found if self.place(said) == "elsewhere" and not self.is_own(said)]

    def other_facts(self, terms: Sequence[str]) -> list[Fact]:
        found = self.index.facts(terms, before=self.moment, limit=_CANDIDATES)
        return [fact for fact in found if not self.is_own(fact)]

    @cached_property
    def unreadable(self) -> list[str]:
        """The owner's threads that had begun by then, and cannot be read in full."""
        damaged = set(self.index.unreadable_threads())
        theirs = self.threads.list(owner=self.owner, until=self.moment) if damaged and self.owner else []
        return sorted(damaged & {self.thread.id, *(thread.id for thread in theirs)})

    def _moment(self, answered_in: str | None) -> datetime | None:
        sent = self.context.created_at
        answered = answered_in and self.history.snapshot(answered_in).created_at
        if sent and answered and sent > answered:
            # The recorder's clock ran ahead of the one that dated the stores.
            return self.history.snapshot(self.request.snapshot).created_at
        return sent
