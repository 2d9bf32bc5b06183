"""The stores as they stood when one request was made."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal

from tierscope.index.calls import Call
from tierscope.index.index import Index
from tierscope.index.passages import Said
from tierscope.ledger.ledger import Ledger
from tierscope.ledger.memory import OwnerMemory
from tierscope.ledger.results import Version
from tierscope.sources.stores import Stores
from tierscope.threads.threads import Threads
from tierscope.writes.fixes import CommandLine
from tierscope_core.context import Context, Part
from tierscope_core.facts import Fact, FactQuery
from tierscope_core.history import History, Request
from tierscope_core.messages import identity
from tierscope_core.metadata.slots import SLOT_KEYS
from tierscope_core.progress import Progress
from tierscope_core.settings import Settings
from tierscope_core.text.likeness import Meaning
from tierscope_core.text.query import Query
from tierscope_core.threads import ThreadQuery
from tierscope_core.util.times import seconds

Place = Literal["state", "ancestor", "branch", "elsewhere"]
"""Where a message stood: in the turn's state, before it, on a branch that was left, or in another thread."""

_CANDIDATES = 60
_RECENT = 150
"""So many messages and facts are compared by meaning, which takes about 3 ms for each sentence."""


def is_state_value(said: Said) -> bool:
    """True for a value in a state key, such as a profile, that is not a summary."""
    return bool(said.state_key) and not said.message.summary


@dataclass(frozen=True)
class Services:
    stores: Stores
    threads: Threads
    index: Index
    ledger: Ledger
    settings: Settings
    open_meaning: Callable[[Progress], Meaning | None]
    now: datetime
    command_line: CommandLine


def memory_for(ledger: Ledger, owner: str | None, thread: str) -> tuple[str | None, OwnerMemory]:
    """A thread with no owner goes by the one whose facts it read, which is right unless that was a leak."""
    memory = ledger.memory(owner, thread)
    shown = (each for call in memory.read_calls for each in memory.shown_by(call)) if owner is None else ()
    read_of = {each.fact.owner for each in shown if each.fact.id}
    if len(read_of) == 1 and (guessed := read_of.pop()):
        return guessed, ledger.memory(guessed, thread, with_thread=True)
    return owner, memory


class TurnState:
    """What was said and stored later is hidden."""

    def __init__(
        self, services: Services, history: History, context: Context, meaning: Meaning | None
    ) -> None:
        self.stores, self.threads, self.index = services.stores, services.threads, services.index
        self.settings = services.settings
        self.meaning = meaning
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
        self.has_facts = any(store.facts for store in self.stores)
        self.has_state = any(s.threads and s.location == self.thread.source for s in self.stores)
        """False for a thread that only a recording, or a fact store's copies of messages, know."""
        asked = history.turns[context.turn - 1] if context.turn else None
        self.question = asked.message.text if asked and asked.message else ""
        self.moment = self._moment(asked.replies[-1][0] if asked and asked.replies else None)
        named = history.owner_at(history.snapshot(self.request.snapshot))
        self.owner, self.memory = memory_for(services.ledger, named, self.thread.id)
        self.owner_is_guessed = self.owner != named
        self.sees_retrieval = any(tool.reads for tool in self.memory.tools.values())
        """The agent retrieves through tools or state keys, which show even without a recording."""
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
        if not (self.has_state or self.recorded) and said.turn != self.turn:
            # A fact store's copies of messages do not show where one conversation ends.
            return "elsewhere" if (said.turn or 0) < self.turn else None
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

    def is_assumed(self, part: Part) -> bool:
        """True for a part of a recorded request that may not have been sent after all."""
        return self.context.history_assumed and part.message is not None and part.turn != self.turn

    def may_have_been_sent(self, said: Said) -> bool:
        """True for a message of which the recorded request shows neither that it was sent, nor that not."""
        is_earlier = not said.state_key and said.turn != self.turn
        return self.context.history_assumed and is_earlier and self.place(said) == "state"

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

    def may_be_sent_unseen(self, fact: Fact) -> bool:
        reader = self.stores.fact_readers.get(fact.source)
        return not self.recorded and reader is not None and reader.enters_prompts(fact)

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
        return [said for said in found if self._counts(said)]

    def own_words(self) -> list[Said]:
        """The owner's last messages and this thread's summaries, whatever words they have."""
        roles, moment = ("user", "summary"), self.moment
        found = self.index.newest_said(roles=roles, thread=self.thread.id, before=moment, limit=_RECENT)
        if self.owner is not None:
            theirs = self.index.newest_said(
                roles=roles[:1], owners=[self.owner], before=moment, limit=_RECENT
            )
            found += [said for said in theirs if said.thread != self.thread.id]
        return [said for said in found if self._counts(said)]

    def _counts(self, said: Said) -> bool:
        """What a memory tool returned is a fact's text, and is in this thread only while the state has it."""
        place = self.place(said)
        return place is not None and (place == "state" or not self.memory.is_echo(said))

    def own_facts(self, terms: Sequence[str]) -> list[Fact]:
        """As they read then: the likeliest by their words, and the newest whatever words they have."""
        memory, moment = self.memory, self.moment
        found = (
            self.index.facts(terms, owners=[self.owner], before=moment, limit=_CANDIDATES)
            if self.owner
            else []
        )
        plain = [each.stored for each in memory.versions if each.stored and not memory.is_traced(each)]
        found += [
            fact for fact in plain[-_RECENT:] if not seconds(fact.created_at) > seconds(moment) or not moment
        ]
        traced = [
            each.fact for each in self._traced if not self.is_lost(each) and not self.is_foreign(each.fact)
        ]
        return [*{fact.key: fact for fact in found if fact.key not in memory.traced}.values(), *traced]

    def lost_facts(self) -> list[Fact]:
        """The owner's facts as they read before an update or a delete, and those that are gone."""
        return [each.fact for each in self._traced if self.is_lost(each) and not self.is_foreign(each.fact)]

    def misfiled_facts(self) -> list[Fact]:
        """The facts that this owner's threads wrote under another owner."""
        return [each.fact for each in self._traced if each.made and self.is_foreign(each.fact)]

    def is_lost(self, version: Version) -> bool:
        is_gone = not (version.is_current or version.ended) and self.has_facts
        return is_gone or version.had_ended(self.moment)

    def version(self, fact: Fact) -> Version | None:
        """What the ledger knows of the fact, if that is more than its present text."""
        return self.memory.version_of(fact) if fact.key in self.memory.traced else None

    @cached_property
    def reads(self) -> list[Call]:
        """This thread's reads of memory, up to the request."""
        ancestors = {*self._ancestors, self.request.snapshot}
        calls = (call for call in self.memory.read_calls if call.thread == self.thread.id)
        return [
            call
            for call in calls
            if call.snapshot in ancestors
            or (call.turn == self.turn and seconds(call.began) <= seconds(self.moment))
        ]

    @cached_property
    def _traced(self) -> list[Version]:
        return [
            each for each in self.memory.versions if self.memory.is_traced(each) and each.existed(self.moment)
        ]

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
            and fact.key not in self.memory.traced
        ]

    def other_said(self, terms: Sequence[str]) -> list[Said]:
        found = self.index.said(terms, before=self.moment, limit=_CANDIDATES)
        return [said for said in found if self.place(said) == "elsewhere" and not self.is_own(said)]

    def other_facts(self, terms: Sequence[str]) -> list[Fact]:
        found = self.index.facts(terms, before=self.moment, limit=_CANDIDATES)
        return [fact for fact in found if not self.is_own(fact) and fact.key not in self.memory.traced]

    @cached_property
    def unreadable(self) -> list[str]:
        """The owner's threads that had begun by then, and cannot be read in full."""
        damaged = set(self.index.unreadable_threads())
        theirs = (
            self.threads.scan(ThreadQuery(owner=self.owner, until=self.moment))
            if damaged and self.owner
            else []
        )
        return sorted(damaged & {self.thread.id, *(thread.id for thread in theirs)})

    def _moment(self, answered_in: str | None) -> datetime | None:
        sent = self.context.created_at
        answered = answered_in and self.history.snapshot(answered_in).created_at
        if sent and answered and sent > answered:
            # The recorder's clock ran ahead of the one that dated the stores.
            return self.history.snapshot(self.request.snapshot).created_at
        return sent
