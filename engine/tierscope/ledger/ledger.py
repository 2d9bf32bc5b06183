"""`workspace.ledger`: what memory did, worked out from the index."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import chain, islice, starmap
from typing import NamedTuple

from tierscope.index.calls import Call, calls_in
from tierscope.index.focus import Focus
from tierscope.index.index import Index
from tierscope.ledger import texts
from tierscope.ledger.lookup import FactLookup
from tierscope.ledger.memory import OwnerMemory, lines_of
from tierscope.ledger.replay import Replay, is_routed
from tierscope.ledger.results import MemoryOperation, TurnMemory, Version
from tierscope.ledger.tools import SAMPLED_CALLS, MemoryTool, memory_tools
from tierscope.ledger.trails import Edit, Trail
from tierscope.sources.stores import Stores
from tierscope_core.backend import FactReader
from tierscope_core.errors import NotFound
from tierscope_core.facts import Fact, FactKey, FactQuery
from tierscope_core.history import History
from tierscope_core.plans import Effect
from tierscope_core.progress import Progress, silent
from tierscope_core.recordings import ContextReader
from tierscope_core.settings import Settings
from tierscope_core.text.terms import folded
from tierscope_core.threads import Thread, ThreadQuery
from tierscope_core.util.groups import grouped
from tierscope_core.util.ids import fits, pick
from tierscope_core.util.times import seconds

MOST_CALLS = 2000
"""Of each tool and owner. Older calls are left out."""
MOST_FACTS = 2000
"""Of one owner in one store. An older fact is known only if a call names it."""
_THREADS_SAMPLED = 40
_OTHER_READERS = 20

OwnWrites = Callable[[], Sequence[tuple[datetime, Effect]]]
"""What the journal holds of tierscope's own changes to facts."""


class Scope(NamedTuple):
    """An owner or, where none is known, one thread."""

    owner: str | None
    thread: str | None = None


@dataclass(eq=False, repr=False)
class Ledger:
    """`tools` and `memory` go by the index's last update or focus. The rest see to that themselves."""

    _stores: Stores
    _settings: Settings
    _index: Index
    _own_writes: OwnWrites
    _cache: tuple[Hashable, dict[str, MemoryTool], dict[Scope, OwnerMemory]] | None = None
    _journal: tuple[Hashable, dict[tuple[str, str | None], list[tuple[datetime, Effect]]]] | None = None
    _with_requests: tuple[Hashable, dict[str, dict[str | None, list[Thread]]]] | None = None
    _sources: dict[str, str | None] = field(default_factory=dict)
    _last_within: tuple[History, Hashable, OwnerMemory | None] | None = None

    def tools(self) -> dict[str, MemoryTool]:
        return self._current()[0]

    def memory(
        self, owner: str | None, thread: str | None = None, *, with_thread: bool = False
    ) -> OwnerMemory:
        """One owner's operations and versions. Without an owner, or `with_thread`, the thread's as well."""
        scope = Scope(owner, thread if with_thread or not owner else None)
        tools, memories = self._current()
        if scope not in memories:
            if len(memories) > _THREADS_SAMPLED:
                memories.clear()
            calls = self._index.calls(of_each_tool=MOST_CALLS, owners=[owner]) if tools and owner else []
            if tools and scope.thread:
                calls += self._index.calls(of_each_tool=MOST_CALLS, owners=[None], thread=scope.thread)
            memories[scope] = self._replayed(
                scope, tools, sorted(calls, key=lambda call: seconds(call.began))
            )
        return memories[scope]

    def within(self, history: History, progress: Progress = silent) -> OwnerMemory | None:
        """As much as one thread shows by itself, for which no thread is indexed. None if that is nothing."""
        last, thread = self._last_within, history.thread
        self._index.focus(Focus.on(thread), progress)
        if last is None or last[0] is not history or last[1] != self._index.state():
            memory, calls = None, calls_in(history)
            if calls:
                by_tool = grouped(calls, lambda call: call.tool).values()
                sample = sorted(
                    (c for same in by_tool for c in same[-SAMPLED_CALLS:]), key=lambda c: seconds(c.began)
                )
                if tools := memory_tools(sample, self._lookup(sample), self._settings.memory_tools):
                    memory = self._replayed(Scope(thread.owner, thread.id), tools, calls[-MOST_CALLS:])
            last = self._last_within = history, self._index.state(), memory
        return last[2]

    def around(self, thread: Thread, progress: Progress = silent) -> OwnerMemory:
        """The memory of a thread's owner."""
        self._index.focus(Focus.on(thread), progress)
        return self.memory(thread.owner, thread.id)

    def of_owner(self, owner: str, progress: Progress = silent) -> OwnerMemory:
        self._index.focus(Focus((owner,)), progress)
        return self.memory(owner)

    def sampled_tools(self, progress: Progress = silent) -> list[MemoryTool]:
        """The memory tools that the newest threads show."""
        self._index.focus(Focus(), progress)
        return [*self.tools().values()]

    def turns(self, history: History, progress: Progress = silent) -> list[TurnMemory]:
        thread = history.thread
        done = [each for each in self.around(thread, progress).operations if each.thread == thread.id]
        on_lineage = (
            each
            for each in done
            if each.snapshot in history and not history.snapshot(each.snapshot or "").abandoned
        )
        by_turn = grouped(on_lineage, lambda each: each.turn)
        return [
            TurnMemory(
                turn=turn.number,
                at=history.snapshot(turn.first).created_at,
                user=turn.message.text if turn.message else "",
                reply=next((reply.text for _, reply in reversed(turn.replies) if reply.text), None),
                memory=tuple(by_turn.get(turn.number, ())),
            )
            for turn in history.turns
        ]

    def history(
        self, fact: Fact | str, *, collection: str | None = None, progress: Progress = silent
    ) -> list[MemoryOperation]:
        """A fact's writes, oldest first. It may have been deleted."""
        versions = self.versions(fact, collection=collection, progress=progress)
        key = versions[0].fact
        memory = self.memory(key.owner, next((v.made.thread for v in versions if v.made), None))
        found = [
            each for each in memory.writes if (each.collection or "", each.fact) == (key.collection, key.id)
        ]
        return found or [*dict.fromkeys(op for each in versions for op in (each.made, each.ended) if op)]

    def versions(
        self, fact: Fact | str, *, collection: str | None = None, progress: Progress = silent
    ) -> list[Version]:
        """Every text that a fact has had, oldest first. Raises `NotFound` or `AmbiguousId`."""
        name = fact if isinstance(fact, str) else fact.id
        readers = self._stores.fact_readers.values()
        stored = (
            [fact] if isinstance(fact, Fact) else [each for reader in readers for each in reader.find(name)]
        )
        found: dict[FactKey, Fact | list[Version]]
        found = {each.key: each for each in stored if collection in (None, each.collection)}
        if not any(key[2] == name for key in found):
            self._index.update(progress)
            gone = (v for v in self.all_versions() if v.fact.id and fits(v.fact.id, name) and not v.stored)
            found |= grouped(
                (v for v in gone if collection in (None, v.fact.collection)), lambda v: v.fact.key
            )
        chosen = pick(
            name,
            found,
            noun="fact",
            id_of=lambda key: key[2],
            describe=lambda key: f"{key[2]}  in {key[1]}  ({key[0]})",
            way_out="Give more of the id, or choose with --collection or --source.",
        )
        if chosen is None:
            raise NotFound(
                f'No fact has or had the id "{name}". `tierscope facts search --history` finds ids.'
            )
        known = found[chosen]
        if not isinstance(known, Fact):
            return known
        self._index.focus(Focus.of_fact(known), progress)
        return self._versions_of(known)

    def reads(self, fact: Fact, *, progress: Progress = silent) -> list[MemoryOperation]:
        """The reads that returned a version of a fact, oldest first. It may have been deleted.

        Of those made for other owners, only the last few owners' are found.
        """
        self._index.update(progress)
        own = self.memory_of(fact)
        lines = [line for each in own.of(fact) for line in sorted(lines_of(each), key=len)[-1:]]
        others = self._others_shown([*lines, max(texts.values_of(fact), key=len)], fact.owner, progress)
        memories = chain([own, self.memory(fact.owner)], starmap(self.memory, islice(others, _OTHER_READERS)))
        found = {
            (each.thread, each.snapshot, each.tool, each.call.id): each
            for memory in memories
            for each in memory.operations
            if each.op == "read" and each.call
            if any(version.fact.key == fact.key for version in memory.shown_by(each.call))
        }
        return sorted(found.values(), key=lambda each: seconds(each.at))

    def past(
        self,
        text: str,
        *,
        collection: str | None = None,
        owner: str | None = None,
        progress: Progress = silent,
    ) -> list[Version]:
        """The earlier versions and deleted facts that hold a text in any letter case, the newest first."""
        if owner is None:
            self._index.update(progress)
        versions = self.of_owner(owner, progress).versions if owner else self.all_versions()
        found = [
            each
            for each in versions
            if not each.is_current
            and folded(text) in folded(each.text)
            and collection in (None, each.fact.collection)
        ]
        return sorted(found, key=lambda each: -seconds(each.since))

    def scopes(self) -> list[Scope]:
        """Every owner, and every thread without one, that memory may have a past for."""
        found = [*map(_scope_of, self._memory_calls(2**31))]
        found += (Scope(effect.owner) for same in self._journalled().values() for _, effect in same)
        found += (Scope(owner) for by_owner in self._recorded().values() for owner in by_owner if owner)
        keeping = self._keeping_history().values()
        found += (
            Scope(fact.owner) for reader in keeping for fact in (*reader.removed(), *reader.scan(FactQuery()))
        )
        return [*dict.fromkeys(found)]

    def all_versions(self) -> Iterator[Version]:
        seen: set[tuple[object, ...]] = set()
        for version in (each for scope in self.scopes() for each in self.memory(*scope).versions):
            # A fact that was filed under another owner is in the memory of both.
            if (key := (version.fact.key, version.text, version.is_current or version.since)) not in seen:
                seen.add(key)
                yield version

    def memory_of(self, fact: Fact) -> OwnerMemory:
        """A fact with no owner, or with the wrong one, is known to the thread that wrote it."""
        own = self.memory(fact.owner)
        if fact.key in own.traced:
            return own
        scopes = {
            _scope_of(call): None
            for call in self._memory_calls(MOST_CALLS)
            if fact.id in f"{call.args} {call.result}"
            or any(map(partial(_is_in, fact), texts.leaves(call.args)))
        }
        memories = (self.memory(*scope) for scope in scopes)
        return next((each for each in memories if any(v.made and v.made.call for v in each.of(fact))), own)

    def _memory_calls(self, of_each_tool: int) -> list[Call]:
        tools = self.tools()
        calls = self._index.calls(of_each_tool=of_each_tool) if tools else []
        return [call for call in calls if call.tool in tools]

    def _others_shown(self, lines: Sequence[str], owner: str | None, progress: Progress) -> Iterator[Scope]:
        """The scopes, other than the owner's, in which a read returned one of these. The latest first."""
        wanted = {phrase for line in lines if (phrase := texts.phrase(line)).strip()}
        tools, calls, seen = self.tools(), self._memory_calls(MOST_CALLS), {Scope(owner)}
        for done, call in enumerate(reversed(calls)):
            progress("Finding reads", done, len(calls))
            if tools[call.tool].reads and (scope := _scope_of(call)) not in seen:
                shown = texts.phrase(texts.plain_result(call))
                if any(each in shown for each in wanted):
                    seen.add(scope)
                    yield scope

    def _versions_of(self, fact: Fact) -> list[Version]:
        if found := self.memory_of(fact).of(fact):
            return found
        keeper, own_writes = (
            self._keeping_history().get(fact.source),
            self._journalled().get(fact.key[1:], ()),
        )
        return Trail(fact, True, recorded=[*_recorded_edits(fact, keeper, own_writes)]).played()[0]

    def _journalled(self) -> dict[tuple[str, str | None], list[tuple[datetime, Effect]]]:
        """By collection and id. It is read again only when a store has changed."""
        state, known = self._index.stores_state(), self._journal
        if known is None or known[0] != state:
            known = self._journal = (
                state,
                grouped(self._own_writes(), lambda each: (each[1].where, each[1].id)),
            )
        return known[1]

    def _current(self) -> tuple[dict[str, MemoryTool], dict[Scope, OwnerMemory]]:
        state, cache = self._index.state(), self._cache
        if cache is None or cache[0] != state:
            calls = self._index.calls(of_each_tool=SAMPLED_CALLS)
            cache = self._cache = (
                state,
                memory_tools(calls, self._lookup(calls), self._settings.memory_tools),
                {},
            )
        return cache[1], cache[2]

    def _replayed(self, scope: Scope, tools: dict[str, MemoryTool], calls: Sequence[Call]) -> OwnerMemory:
        owner, index = scope.owner, self._lookup(calls)
        stored = self._index.newest_facts(owners=[owner], limit=MOST_FACTS) if owner else []
        replay = Replay(owner, stored, tools, index)
        self._add_journalled(replay, owner)
        reads: list[Call] = []
        writes: list[Call] = []
        recorded = {(call.thread, call.snapshot) for call in calls if call.saved}
        for call in calls:
            tool = tools.get(call.tool)
            if tool is None or tool.state_key != call.in_state:
                continue
            # Where the store records what a tool's call wrote, there is nothing to infer.
            is_recorded = (call.thread, call.snapshot) in recorded and tool.source in (None, call.source)
            if (is_recorded and not call.saved and (tool.writes or tool.deletes)) or replay.add(call):
                writes.append(call)
            elif tool.reads and call.result is not None and (tool.folders is None or is_routed(tool, call)):
                reads.append(call)
        if self._stores.fact_readers:
            for call in reads:
                if not texts.has_failed(call):
                    replay.observe(call)
        if scope.thread is None:
            for at, lines in self._prompts(owner) if owner and replay.trails and not reads else ():
                replay.observe_prompt(lines, at)
            self._add_histories(replay, owner)
        return OwnerMemory(tools, replay.finished(), reads, writes, index)

    def _prompts(self, owner: str | None) -> Iterator[tuple[datetime | None, list[str]]]:
        """The list items in the owner's recorded system prompts, less those that another owner got too."""
        for store in self._stores:
            if (reader := store.contexts) is None:
                continue
            if store.threads:
                newest = islice(store.threads.threads(ThreadQuery()), _THREADS_SAMPLED)
                theirs = islice(store.threads.threads(ThreadQuery(owner=owner)), _THREADS_SAMPLED)
                others = [thread for thread in newest if thread.owner != owner]
            else:
                by_owner = self._recorded()[store.location]
                theirs = islice(by_owner.get(owner, ()), _THREADS_SAMPLED)
                others = [*islice((t for its, same in by_owner.items() if its != owner for t in same), 2)]

            def items(
                thread: Thread, reader: ContextReader = reader
            ) -> Iterator[tuple[datetime | None, list[str]]]:
                for request in reader.requests(thread.id):
                    prompts = (message.text for message in request.messages[:2] if message.role == "system")
                    yield request.at, texts.bullets("\n".join(prompts))

            common = {line for thread in others[:2] for _, lines in items(thread) for line in lines}
            for thread in reversed([*theirs]):
                for at, lines in items(thread):
                    yield at, [line for line in lines if line not in common]
                    common.update(lines)

    def _recorded(self) -> dict[str, dict[str | None, list[Thread]]]:
        """The threads that have recorded requests, by store and owner."""
        state = self._index.stores_state()
        if self._with_requests is None or self._with_requests[0] != state:
            found = {
                store.location: grouped((each.thread for each in store.contexts.threads()), lambda t: t.owner)
                for store in self._stores
                if store.contexts
            }
            self._with_requests = state, found
        return self._with_requests[1]

    def _add_journalled(self, replay: Replay, owner: str | None) -> None:
        keeping = self._keeping_history()
        for changes in self._journalled().values():
            fact = self._fact_of(changes[-1][1]) if changes[-1][1].owner == owner else None
            if (
                fact is not None and fact.source not in keeping
            ):  # Such a store's history has these writes too.
                stored = [each for each in self._index.facts_with_id(fact.id) if each.key == fact.key]
                trail = replay.trail_of(stored[0] if stored else fact, is_stored=bool(stored))
                trail.recorded += _recorded_edits(fact, None, changes)

    def _add_histories(self, replay: Replay, owner: str | None) -> None:
        """The writes that a store's own history has, and no call explains."""
        keeping = self._keeping_history()
        for reader in keeping.values() if owner is None else ():
            for fact in reader.removed():
                replay.trail_of(fact, is_stored=False)
        for trail in (each for each in replay.trails if each.fact.source in keeping):
            known = {(edit.kind == "delete", texts.phrase(edit.text)) for edit in trail.edits if edit.call}
            for edit in _recorded_edits(trail.fact, keeping[trail.fact.source], ()):
                if edit.by == "tierscope" or (edit.kind == "delete", texts.phrase(edit.text)) not in known:
                    trail.recorded.append(edit)

    def _lookup(self, calls: Sequence[Call]) -> FactLookup:
        effects = (effect for same in self._journalled().values() for _, effect in same if effect.before)
        replaced = [*filter(None, map(self._fact_of, islice(effects, MOST_FACTS)))]
        return FactLookup(self._index, replaced, [*dict.fromkeys(call.owner for call in calls)])

    def _fact_of(self, effect: Effect) -> Fact | None:
        """The fact as it read before one of tierscope's writes."""
        source = self._source_of(effect.where)
        if not (source and effect.id):
            return None
        return Fact(
            id=effect.id, collection=effect.where, source=source, text=effect.before, owner=effect.owner
        )

    def _keeping_history(self) -> dict[str, FactReader]:
        return {at: reader for at, reader in self._stores.fact_readers.items() if reader.keeps_history()}

    def _source_of(self, collection: str) -> str | None:
        """A collection that has been emptied may be gone, and is then taken to be in the only store."""
        readers = self._stores.fact_readers
        if len(readers) == 1:
            return min(readers)
        if collection not in self._sources:
            self._sources |= {
                each.name: at for at, reader in readers.items() for each in reader.collections()
            }
        return self._sources.setdefault(collection, None)


def _scope_of(call: Call) -> Scope:
    return Scope(call.owner, None if call.owner else call.thread)


def _recorded_edits(
    fact: Fact, keeper: FactReader | None, own_writes: Sequence[tuple[datetime, Effect]]
) -> Iterator[Edit]:
    """A store that keeps a history has tierscope's writes in it too."""
    events = keeper.history(fact) if keeper else []
    changes = [(event.at, event.actor, event.before, event.after) for event in events] or [
        (at, "tierscope", effect.before, effect.after)
        for at, effect in own_writes
        if effect.before != effect.after
    ]
    last = None
    for at, by, before, after in changes:
        last = at or last
        parts = {"": after} if after else {}
        yield Edit(kind="set" if after else "delete", at=last, parts=parts, old=before, by=by, recorded=True)


def _is_in(fact: Fact, argument: texts.Leaf) -> bool:
    return argument.text in (fact.text or "")
