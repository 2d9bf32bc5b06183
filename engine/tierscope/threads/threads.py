"""`workspace.threads`: tiers 1 and 2, across every attached store."""

import builtins
import heapq
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Literal

from msgspec import structs

from tierscope.sources.passed_over import without_owner
from tierscope.sources.stores import Stores
from tierscope_core.backend import ThreadReader
from tierscope_core.errors import NotFound, Unreadable
from tierscope_core.history import History
from tierscope_core.messages import diff_messages
from tierscope_core.progress import Progress, silent
from tierscope_core.recordings import SentRequest
from tierscope_core.settings import Settings
from tierscope_core.threads import (
    SearchHit,
    Snapshot,
    Thread,
    ThreadDiff,
    ThreadQuery,
    ThreadState,
    newest_first,
)
from tierscope_core.util.ids import pick
from tierscope_core.util.times import Clock, seconds, typed_time

if TYPE_CHECKING:
    from tierscope.index.index import Index
    from tierscope.ledger.ledger import Ledger
    from tierscope.ledger.results import TurnMemory
    from tierscope.threads.beliefs import Belief
    from tierscope_core.context import Context, FactUse, ThreadUsage
    from tierscope_core.facts import Fact


ThreadRef = Thread | str
"""A thread, its id, or a unique start or end of its id."""


@dataclass(eq=False, repr=False)
class Threads:
    """Methods that take a thread raise `NotFound` or `AmbiguousId` if it names none, or several."""

    _stores: Stores
    _settings: Settings
    _now: Clock
    _warn: Callable[[str], None]
    _open_index: "Callable[[], Index]"
    _open_ledger: "Callable[[], Ledger]"
    _last: tuple[object, History] | None = None
    """The last timeline that was built, with the steps that it was built from."""
    on_reading: Progress = silent
    """Told how far the reading of a thread's history has come. It must not wait."""

    @property
    def attached(self) -> bool:
        """Whether any source holds this tier."""
        return bool(self._stores.thread_readers)

    @property
    def absence(self) -> str:
        """What to tell the user while no source holds this tier."""
        hints = (reader.messages_hint() for reader in self._stores.fact_readers.values())
        return " ".join([self._stores.none_holds("threads"), *islice(filter(None, hints), 1)])

    def list(
        self,
        *,
        owner: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        text: str | None = None,
        limit: int | None = None,
    ) -> builtins.list[Thread]:
        """The threads that were active between `since` and `until`, newest first.

        `text` is part of the id or the owner.
        """
        query = self.query(owner, since, until, text)
        found = builtins.list(islice(self.scan(query), limit))
        self._say_what_is_passed_over(query)
        return found

    def scan(self, query: ThreadQuery, *, source: str | None = None) -> Iterator[Thread]:
        """Stream the threads that match, newest first; with `source`, those of the store at that location."""
        readers = [reader for at, reader in self._stores.thread_readers.items() if source in (None, at)]
        return heapq.merge(*(reader.threads(query) for reader in readers), key=newest_first)

    def get(self, thread: ThreadRef) -> Thread:
        """The thread as it stands now."""
        if isinstance(thread, Thread):
            name, found = thread.id, self._reader(thread).with_id(thread.id)
        else:
            name, found = thread, [*self._find(thread)]
        chosen = pick(
            name,
            found,
            noun="thread",
            id_of=lambda candidate: candidate.id,
            describe=lambda candidate: f"{candidate.id}  ({candidate.source})",
            way_out="Give more of the id, or attach only one of the sources.",
        )
        if chosen is None:
            hint = "`tierscope threads list` shows the ids." if self.attached else self.absence
            if self.recorded(name):
                hint = "A recording has requests of it: attach that file alone to see them."
            raise NotFound(f'No thread has the id "{name}". {hint}')
        return chosen

    def history(self, thread: ThreadRef) -> builtins.list[Snapshot]:
        """Every snapshot, oldest first, on all branches and in all subgraphs."""
        return self.timeline(thread).snapshots

    def timeline(self, thread: ThreadRef) -> History:
        """The history as a tree, with its turns and every version of each message."""
        found = self.get(thread)
        steps = self._reader(found).steps_with_progress(found.id, self.on_reading)
        last = self._last
        # A backend that caches its steps returns the same list until the thread changes.
        if last is None or last[0] is not steps or last[1].thread != found:
            last = self._last = steps, History(found, steps)
        return last[1]

    def show(self, thread: ThreadRef, at: str | None = None) -> ThreadState:
        """What a snapshot holds; by default the head. If it cannot be decoded, `unreadable` says why."""
        found = thread if isinstance(thread, Thread) and at else self.get(thread)
        state = self._reader(found).state(found.id, found.head if at is None else self.snapshot_id(found, at))
        if state.messages or state.messages_channel or state.ns or state.unreadable:
            return state
        return self.timeline(found).with_conversation(state)

    def snapshot_id(self, thread: Thread, fragment: str) -> str:
        """The whole id of the snapshot that `fragment` names. `head` names the head."""
        if fragment.lower() == "head":
            return self.get(thread).head
        if self._is_in_cached_timeline(thread, fragment):
            return fragment
        chosen = pick(fragment, self._reader(thread).snapshot_ids(thread.id), noun="snapshot")
        if chosen is None:
            raise NotFound(
                f'Thread {thread.id} has no snapshot "{fragment}". `tierscope threads history` shows the ids.'
            )
        return chosen

    def diff(self, thread: ThreadRef, a: str | None, b: str | ThreadState) -> ThreadDiff:
        """What changed from snapshot `a` to `b`. With `a` None, from `b`'s parent. Raises `Unreadable`."""
        found = thread if isinstance(thread, Thread) else self.get(thread)
        after = b if isinstance(b, ThreadState) else self.show(found, b)
        if a is None and (
            self._is_in_cached_timeline(found, after.parent)
            or after.parent in self._reader(found).snapshot_ids(found.id)
        ):
            a = after.parent
        return _diff_states(None if a is None else self.show(found, a), after)

    def search(
        self,
        text: str,
        *,
        thread: ThreadRef | None = None,
        owner: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        limit: int | None = None,
        progress: Progress = silent,
    ) -> builtins.list[SearchHit]:
        """One hit for each message that ever held `text`, in any letter case; newest thread first."""
        found = self.search_each(
            text, thread=thread, owner=owner, since=since, until=until, limit=limit, progress=progress
        )
        return [hit for hits in found for hit in hits]

    def search_each(
        self,
        text: str,
        *,
        thread: ThreadRef | None = None,
        owner: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        limit: int | None = None,
        progress: Progress = silent,
    ) -> Generator[builtins.list[SearchHit], None, None]:
        """Like `search`, but it yields each thread's hits, or an empty list, as soon as that is searched."""
        from tierscope.threads.search import search_history, search_index

        query = self.query(owner, since, until)
        self._say_what_is_passed_over(query)
        if thread is None:
            index, threads = self._open_index(), [*self.scan(query)]
            searched = search_index(index, self._stores.thread_readers, threads, text, query, progress)
        else:
            named = filter(query.matches, [self.get(thread)])
            searched = (search_history(self.timeline(found), text, query) for found in named)
        unreadable = 0
        with closing(searched):
            for hits, its_unreadable in searched:
                unreadable += its_unreadable
                yield hits[:limit]
                if limit is not None and (limit := limit - len(hits)) <= 0:
                    break
        if unreadable:
            self._warn(
                f"{unreadable} snapshots could not be read, and were not searched. "
                "`tierscope threads history` says why."
            )

    def export(self, thread: ThreadRef, format: Literal["json", "markdown"] = "json") -> str:
        """The head's state and the whole conversation, removed messages too, with its text exact."""
        from tierscope.threads.export import thread_json, thread_markdown

        history = self.timeline(thread)
        write = thread_markdown if format == "markdown" else thread_json
        return write(history, self.show(history.thread, history.head))

    def context(
        self,
        thread: ThreadRef,
        turn: int | None = None,
        *,
        model: str | None = None,
        mark_facts: bool = True,
        progress: Progress = silent,
    ) -> "Context":
        """The last request of a turn; by default of the last turn. Raises `NotFound` or `Unreadable`.

        `mark_facts` finds the lines of a recorded request that came from facts, and may have to index those.
        """
        from tierscope.context.builder import build_context
        from tierscope.index.focus import Focus

        history = self.timeline(thread)
        recorded = self.recorded(history.thread.id)
        return build_context(
            history,
            recorded,
            turn,
            model,
            self._stores,
            self._settings,
            lambda: self._open_index().focus(Focus.on(history.thread), progress),
            lambda: self._open_ledger().within(history, progress) if history.has_calls else None,
            mark_facts=mark_facts,
        )

    def glimpse(self, thread: Thread) -> "Context | None":
        """The last request as the head alone tells it, to show while a long history is read.

        Its counts are rough, and it numbers no turn, since some may have been removed. None if it is empty.
        """
        from tierscope.context.glimpse import glimpse

        head = self._reader(thread).state(thread.id, thread.head)
        return (
            glimpse(thread, head, self._stores, self._settings, self._open_index) if head.messages else None
        )

    def turns(self, thread: ThreadRef, *, progress: Progress = silent) -> "builtins.list[TurnMemory]":
        """What was said in each turn, and what it read from and wrote to long-term memory."""
        return self._open_ledger().turns(self.timeline(thread), progress)

    def usage(self, thread: ThreadRef, *, model: str | None = None) -> "ThreadUsage":
        """Tokens by turn, and what carrying the history has cost."""
        from tierscope.context.usage import build_usage

        history = self.timeline(thread)
        return build_usage(history, self.recorded(history.thread.id), model, self._settings)

    def beliefs(self, thread: ThreadRef, channel: str | None = None) -> builtins.list["Belief"]:
        """Entropy by turn of a state key that maps options to probabilities; by default the only such key.

        Raises `NotFound` if there is none, and `InvalidInput` if there are several or `channel` is not one.
        """
        from tierscope.threads.beliefs import track_beliefs

        history = self.timeline(thread)
        read = partial(self._reader(history.thread).state, history.thread.id)
        return track_beliefs(history, read, channel, self._settings.beliefs, self._warn)

    def requests_with(self, fact: "Fact") -> "builtins.list[FactUse]":
        """The recorded requests that carried the fact as it now reads, oldest first."""
        from tierscope.context.fact_lines import threads_quoting, uses_in
        from tierscope.index.focus import Focus

        uses: builtins.list[FactUse] = []
        for name in threads_quoting(fact, self._stores.recordings):
            if found := next((thread for thread in self._find(name) if thread.id == name), None):
                history = History(found, self._reader(found).steps(name))
            else:
                deleted = Thread(
                    id=name, source="", owner=None, snapshots=0, created_at=None, updated_at=None, head=""
                )
                history = History(deleted, ())
            uses += uses_in(fact, self.recorded(name), history, self._open_index().focus(Focus.of_fact(fact)))
        return sorted(uses, key=lambda use: seconds(use.at))

    def recorded(self, thread_id: str) -> builtins.list[SentRequest]:
        """Every recorded request of the thread with this whole id, on any branch, oldest first."""
        readers = self._stores.recordings
        # A recording and its copy hold the same requests.
        found = {request.id: request for reader in readers for request in reader.requests(thread_id)}
        return sorted(found.values(), key=lambda request: seconds(request.at))

    def _say_what_is_passed_over(self, query: ThreadQuery) -> None:
        readers = self._stores.thread_readers.values() if query.owner else ()
        every, anyone = (t for r in readers for t in r.candidates(query)), structs.replace(query, owner=None)
        if unknown := sum(thread.owner is None and anyone.matches(thread) for thread in every):
            self._warn(without_owner(unknown, "thread"))

    def query(
        self,
        owner: str | None,
        since: datetime | str | None,
        until: datetime | str | None,
        text: str | None = None,
    ) -> ThreadQuery:
        start, end = (None if given is None else typed_time(given, self._now()) for given in (since, until))
        return ThreadQuery(owner=owner, since=start, until=end, text=text)

    def _is_in_cached_timeline(self, thread: Thread, snapshot: str | None) -> bool:
        """True if the cached timeline has this snapshot, which spares listing a long thread's ids again."""
        last = self._last
        return last is not None and last[1].thread == thread and snapshot in last[1]

    def _find(self, fragment: str) -> Iterator[Thread]:
        return (found for reader in self._stores.thread_readers.values() for found in reader.find(fragment))

    def _reader(self, thread: Thread) -> ThreadReader:
        return self._stores.thread_readers[self._stores.at(thread.source).location]


def _diff_states(before: ThreadState | None, after: ThreadState) -> ThreadDiff:
    for side in (before, after):
        if side and side.unreadable:
            raise Unreadable(f"Snapshot {side.id} cannot be compared: {side.unreadable}")
    messages = diff_messages(before.messages if before else (), after.messages)
    sides = {"before": before.state if before else {}, "after": after.state}
    state = {}
    for key in {**sides["before"], **sides["after"]}:
        values = {side: held[key] for side, held in sides.items() if key in held}
        if len(values) == 1 or values["before"] != values["after"]:
            state[key] = values
    return ThreadDiff(
        thread=after.thread,
        a=before.id if before else None,
        b=after.id,
        state=state,
        **structs.asdict(messages),
    )
