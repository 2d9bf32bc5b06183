"""The user's messages that led to an incident, in the order in which they were said."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby

from tierscope.facts.provenance import source_of
from tierscope.index.index import Index
from tierscope.ledger.ledger import Ledger
from tierscope.ledger.results import Version
from tierscope.threads.threads import Threads
from tierscope.why.results import Clue, Diagnosis
from tierscope_core.errors import AmbiguousId, InvalidInput, NotFound
from tierscope_core.history import History
from tierscope_core.text.likeness import Meaning
from tierscope_core.threads import ThreadQuery
from tierscope_core.util.times import seconds

_SHORT_THREAD, _NEARBY = 10, 2
"""A short thread is replayed whole. Of a longer one, so many turns on each side of one that matters."""
_MOST_OTHERS = 50
"""How many of the owner's other facts, or of their turns, are replayed in case they caused the loss."""
_BY_LENGTH = frozenset({"compacted", "buried", "bad-summary"})
"""These depend on all that the thread held, also before the knowledge came."""
_BY_OTHER_FACTS = frozenset({"not-retrieved", "overwritten", "stale", "buried", "bleed", "lost-in-handoff"})
_MADE_BY_THE_AGENT = frozenset({"poisoned", "bad-extraction"})
"""Telling the agent such a fact would make it the user's own word."""


@dataclass(frozen=True)
class Line:
    text: str
    owner: str | None
    thread: str | int
    """A number stands for a thread that is made up, to tell facts that no message is behind."""
    at: float
    turn: int | None = None
    is_key: bool = False
    """The evidence rests on it, so it is the last to be left out."""


class Replay:
    """`verdicts` are all that the diagnosis leaves open."""

    def __init__(
        self,
        diagnosis: Diagnosis,
        verdicts: frozenset[str],
        threads: Threads,
        index: Index,
        ledger: Ledger,
        meaning: Meaning | None,
    ) -> None:
        self._diagnosis, self._verdicts = diagnosis, verdicts
        self._threads, self._index, self._ledger, self._meaning = threads, index, ledger, meaning
        self._memory = ledger.memory(diagnosis.owner, diagnosis.thread)
        history = self._history(diagnosis.thread)
        if history is None or not 0 < diagnosis.turn <= len(history.turns):
            raise InvalidInput(f"Thread {diagnosis.thread} has no user message in turn {diagnosis.turn}.")
        self._failed, turn = history, history.turns[diagnosis.turn - 1]
        self._moment = history.snapshot(turn.first).created_at
        *before, self.question = self._lines_of(history)[: diagnosis.turn]
        self.reply = next((reply.text for _, reply in reversed(turn.replies) if reply.text), "")
        self.had_expired = False
        """A fact of the evidence was past its expiry."""
        self._spoken = {diagnosis.thread: before}
        self._is_traced = any(clue.step in ("said", "stored") for clue in diagnosis.evidence)
        self._chosen: dict[Line, bool] = {}
        self.lines = self._choose()
        """What is said before the question."""

    def _choose(self) -> list[Line]:
        for clue in self._diagnosis.evidence:
            self._take_clue(clue)
        if self._verdicts & {"bleed", "wrong-owner"}:
            self._take_other_owners()
        if self._diagnosis.candidates and not self._is_traced and "never-said" not in self._verdicts:
            self._take_latest(self._diagnosis.owner, self._moment, _SHORT_THREAD)
        self._take_failed_thread()
        if self._verdicts & _BY_OTHER_FACTS:
            self._take_other_facts()
        # Where times are missing or equal, the order of the evidence decides, and the failed thread is last.
        place = {thread: at for at, thread in enumerate(dict.fromkeys(line.thread for line in self._chosen))}
        place[self._diagnosis.thread] = len(place)
        ordered = sorted(self._chosen, key=lambda line: (line.at, place[line.thread], line.turn or 0))
        runs = groupby(ordered, lambda line: (line.thread, line.owner))
        return [
            replace(line, is_key=self._chosen[line], thread=number if line.thread == 0 else line.thread)
            for number, (_, run) in enumerate(runs)
            for line in run
        ]

    def _take(self, lines: Iterable[Line], *, is_key: bool = False) -> None:
        for line in lines:
            self._chosen[line] = is_key or self._chosen.get(line, False)

    def _take_turn(self, thread: str, turn: int | None, *, is_key: bool) -> bool:
        """False if the thread is gone."""
        spoken = self._said_in(thread)
        at = len(spoken) if turn is None else turn
        self._take(spoken[at - 1 : at] if at else (), is_key=is_key)
        if is_key and thread != self._diagnosis.thread:
            nearby = spoken[max(0, at - 1 - _NEARBY) : at + _NEARBY]
            self._take(spoken if len(spoken) <= _SHORT_THREAD else nearby)
        return bool(spoken) or thread == self._diagnosis.thread

    def _take_clue(self, clue: Clue) -> None:
        is_placed = False
        if clue.thread and (clue.turn or clue.step == "said") and clue.step != "absent":
            is_placed = self._take_turn(clue.thread, clue.turn, is_key=True)
        versions = self._versions(clue)
        self.had_expired |= any(self._moment and each.fact.expired(self._moment) for each in versions)
        # `why` has looked for the source of the fact that it judged, and knows best.
        is_told = clue.match is not None and any(each.step == "said" for each in self._diagnosis.evidence)
        for version in versions:
            is_quoted = bool(clue.text and version.text.startswith(clue.text))
            if not self._take_source(version, is_key=is_quoted) and is_quoted and not is_told:
                self._tell_fact(version.text, version.fact.owner, version.since, is_key=True)
        if clue.step == "stored" and not (versions or is_placed or is_told):
            self._tell_fact(clue.text or "", None, clue.at, is_key=True)
        if clue.step == "lost" and not is_placed and "overwritten" in self._verdicts:
            # Nothing shows which turn dropped the fact, so it may have been any.
            self._take_latest(self._diagnosis.owner, self._moment, _MOST_OTHERS)

    def _versions(self, clue: Clue) -> list[Version]:
        """The texts that the clue's fact had had by then."""
        if clue.step not in ("stored", "lost") or not clue.fact:
            return []
        key = (clue.source, clue.collection, clue.fact)
        found = [each for each in self._memory.versions if each.fact.key == key]
        for fact in () if found else self._index.facts_with_id(clue.fact):
            if fact.key == key:
                found = self._ledger.memory_of(fact).of(fact) or [Version(fact=fact, since=fact.created_at)]
        return [each for each in found if each.existed(self._moment)][-_MOST_OTHERS:]

    def _take_source(self, version: Version, *, is_key: bool) -> bool:
        """Take the turns that wrote and that ended a fact. False if it came from no turn."""
        made, ended = version.made, version.ended
        if ended and ended.thread and ended.turn:
            self._take_turn(ended.thread, ended.turn, is_key=is_key)
        if made and made.thread and made.turn:
            return self._take_turn(made.thread, made.turn, is_key=is_key)
        said = source_of(version.fact, self._index, self._memory, self._meaning).said
        return bool(said and said.turn and self._take_turn(said.thread, said.turn, is_key=is_key))

    def _tell_fact(self, text: str, owner: str | None, since: datetime | None, *, is_key: bool) -> None:
        if text.strip() and not self._verdicts & _MADE_BY_THE_AGENT:
            at = since.timestamp() if since else 0
            told = Line(f"Please remember this about me. {text}", owner or self._diagnosis.owner, 0, at)
            self._take([told], is_key=is_key)

    def _take_other_owners(self) -> None:
        """An agent that mixes owners up often takes the one who spoke before, so each gets a turn there."""
        said = next((clue for clue in self._diagnosis.evidence if clue.step == "said"), None)
        filed_under = (each.fact.owner for clue in self._diagnosis.evidence for each in self._versions(clue))
        others = {*filed_under, *(line.owner for line in self._chosen)} - {self._diagnosis.owner, None}
        if said:
            speakers = {line.owner for line in self._chosen if line.thread == said.thread}
            for owner in {self._diagnosis.owner, *others} - speakers:
                self._take_latest(owner, said.at, 1)
        for owner in others:
            self._take_latest(owner, self._moment, 1)

    def _take_latest(self, owner: str | None, before: datetime | None, limit: int) -> None:
        found = self._index.newest_said(roles=["user"], owners=[owner], before=before, limit=limit)
        for said in found if owner else ():
            self._take_turn(said.thread, said.turn or 0, is_key=False)

    def _take_failed_thread(self) -> None:
        thread = self._diagnosis.thread
        turns = [line.turn for line in self._chosen if line.thread == thread and line.turn]
        first = 0 if self._verdicts & _BY_LENGTH else min(turns, default=self._diagnosis.turn)
        self._take(self._spoken[thread][max(0, first - 1 - _SHORT_THREAD) :])
        for life in self._failed.lives if "abandoned-branch" in self._verdicts else ():
            at = life.came.created_at.timestamp() if life.came.created_at else 0
            if life.status == "abandoned" and life.message.starts_turn and at <= self.question.at:
                self._take([Line(life.message.text, self.question.owner, thread, at, life.turn)], is_key=True)

    def _take_other_facts(self) -> None:
        """They may have come first in a search, or pushed the fact out, or hold what no clue traces."""
        competes = self._diagnosis.cause == "ranked-out" or "buried" in self._verdicts or not self._is_traced
        held = [each for each in self._memory.versions if each.existed(self._moment)]
        judged = {clue.fact for clue in self._diagnosis.evidence if clue.step == "stored" and clue.fact}
        carried = set(self._carried()) if competes else set()
        held.sort(key=lambda each: (each.fact.id in carried, seconds(each.since)))
        for version in [each for each in held if each.fact.id not in judged][-_MOST_OTHERS:]:
            is_live = not version.had_ended(self._moment)
            if not self._take_source(version, is_key=False) and competes and is_live:
                self._tell_fact(version.text, version.fact.owner, version.since, is_key=False)

    def _carried(self) -> Iterator[str | None]:
        context = self._threads.context(self._failed.thread, self._diagnosis.turn)
        yield from (part.fact for part in context.parts)
        for call in self._memory.read_calls:
            if (call.thread, call.turn) == (self._diagnosis.thread, self._diagnosis.turn):
                yield from (each.fact.id for each in self._memory.shown_by(call))

    def _said_in(self, thread: str) -> list[Line]:
        """A thread's turns before the question."""
        if thread not in self._spoken:
            history = self._history(thread)
            lines = self._lines_of(history) if history else []
            self._spoken[thread] = [line for line in lines if not self._moment or line.at <= self.question.at]
        return self._spoken[thread]

    def _lines_of(self, history: History) -> list[Line]:
        lines, at = [], 0.0
        for turn in history.turns:
            snapshot = history.snapshot(turn.first)
            # A clock that was set back must not reorder a thread.
            at = max(at, snapshot.created_at.timestamp() if snapshot.created_at else 0)
            owner = history.owner_at(snapshot) or self._diagnosis.owner
            lines.append(
                Line(turn.message.text if turn.message else "", owner, history.thread.id, at, turn.number)
            )
        return lines

    def _history(self, thread: str) -> History | None:
        try:
            found = [self._threads.get(thread)]
        except AmbiguousId:
            found = [*self._threads.scan(ThreadQuery(text=thread))]
        except NotFound:
            return None
        found.sort(key=lambda each: each.source != self._diagnosis.source)
        return next((self._threads.timeline(each) for each in found if each.id == thread), None)
