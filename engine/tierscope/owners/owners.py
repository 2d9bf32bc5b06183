"""`workspace.owners`: memory by person, across threads and stores."""

import builtins
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from tierscope.facts.facts import Facts
from tierscope.ledger.ledger import Ledger
from tierscope.owners.export import owner_json, owner_markdown
from tierscope.owners.results import Owner, OwnerEvent, OwnerRecord
from tierscope.threads.threads import Threads
from tierscope_core.errors import InvalidInput, NotFound
from tierscope_core.progress import Progress, silent
from tierscope_core.threads import Thread, ThreadQuery
from tierscope_core.util.times import seconds


@dataclass(eq=False, repr=False)
class Owners:
    _threads: Threads
    _facts: Facts
    _ledger: Ledger

    def list(self) -> builtins.list[Owner]:
        """The most recently seen first."""
        found: dict[str, Owner] = {}
        for thread in self._threads.scan(ThreadQuery()):
            if thread.owner:
                owner = found.setdefault(thread.owner, Owner(id=thread.owner, last_seen=thread.updated_at))
                owner.threads += 1
        for fact in self._facts.scan():
            if fact.owner and not fact.logged:
                owner = found.setdefault(fact.owner, Owner(id=fact.owner))
                owner.facts += 1
                if not owner.threads:
                    owner.last_seen = max(owner.last_seen, fact.created_at, fact.updated_at, key=seconds)
        return sorted(found.values(), key=lambda owner: (-seconds(owner.last_seen), owner.id))

    def show(self, owner: str, *, progress: Progress = silent) -> OwnerRecord:
        """Raises `NotFound` for someone who has neither a thread nor a fact."""
        threads = self._threads.list(owner=owner)
        facts = [fact for fact in self._facts.list(owner=owner) if not fact.logged]
        if not (threads or facts):
            raise self._unknown(owner)
        events = [event for thread in threads for event in self._said_in(thread)]
        events += (
            OwnerEvent(
                at=op.at,
                what=op.op,
                thread=op.thread,
                turn=op.turn,
                text=op.text or op.before or op.query,
                operation=op,
            )
            for op in self._ledger.of_owner(owner, progress).operations
        )
        timeline = sorted(events, key=lambda event: seconds(event.at))
        return OwnerRecord(id=owner, threads=tuple(threads), facts=tuple(facts), timeline=tuple(timeline))

    def threads(self, owner: str) -> builtins.list[Thread]:
        """The newest first. Raises `NotFound` for someone who has neither a thread nor a fact."""
        threads = self._threads.list(owner=owner)
        if not (threads or self._facts.list(owner=owner, limit=1)):
            raise self._unknown(owner)
        return threads

    def export(
        self, owner: str, format: Literal["json", "markdown"] = "json", *, progress: Progress = silent
    ) -> str:
        """All that is held on one person: each conversation whole, each fact, and what memory did."""
        if format not in ("json", "markdown"):
            raise InvalidInput(f'"{format}" is not a format of this export. Use json or markdown.')
        record = self.show(owner, progress=progress)
        conversations = [self._threads.export(thread, format) for thread in record.threads]
        return (owner_json if format == "json" else owner_markdown)(record, conversations)

    def _unknown(self, owner: str) -> NotFound:
        close = get_close_matches(owner, [each.id for each in self.list()], 1)
        hint = f'Did you mean "{close[0]}"?' if close else "`tierscope owners list` shows who is known."
        return NotFound(f'Nothing is known to belong to "{owner}". {hint}')

    def _said_in(self, thread: Thread) -> Iterator[OwnerEvent]:
        history = self._threads.timeline(thread)
        for turn in history.turns:
            first = history.snapshot(turn.first)
            if turn.message and history.owner_at(first) == thread.owner:
                yield OwnerEvent(
                    at=first.created_at,
                    what="said",
                    thread=thread.id,
                    turn=turn.number,
                    text=turn.message.text,
                )
