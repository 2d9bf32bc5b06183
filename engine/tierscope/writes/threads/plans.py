"""`workspace.plan.threads`: plans that roll back, fork, edit, compact, prune and delete threads."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from operator import itemgetter

from msgspec import structs

from tierscope.sources.stores import Stores
from tierscope.state.operations import OperationLog
from tierscope.threads.conversations import Conversation, conversations_of
from tierscope.threads.threads import ThreadRef, Threads
from tierscope.writes.preparer import Preparer
from tierscope.writes.threads import rewrite
from tierscope.writes.threads.compact import compaction
from tierscope.writes.threads.effects import message_effects, rewrite_effects
from tierscope.writes.threads.repair import repaired
from tierscope.writes.threads.rewrite import Rewrites
from tierscope.writes.threads.state_text import holder_of, text_path, with_state_text
from tierscope.writes.writers import THREADS, Writers, assemble
from tierscope_core.bookmarks import path_name, value_at
from tierscope_core.errors import InvalidInput, NotFound, Refused
from tierscope_core.messages import MessageDiff, diff_messages
from tierscope_core.plans import Plan, Target
from tierscope_core.progress import Progress, silent
from tierscope_core.requests import DeleteThread, Fork, Prune, Rollback
from tierscope_core.threads import Thread, ThreadState, keeps_history
from tierscope_core.util.ids import pick, short_snapshot
from tierscope_core.util.plurals import counted
from tierscope_core.util.times import Clock, short_span

MID_RUN_WITHIN = timedelta(minutes=10)
_HISTORY_KEEPS_IT = "Earlier snapshots still hold the old text. To erase a text, use forget."
_JOURNAL_KEEPS_IT = "The journal keeps the old text for undo. To erase a text, use forget."


def looks_mid_run(head: ThreadState, now: datetime) -> bool:
    """True if the head is recent and has more to run, without waiting for a person or having failed."""
    recent = head.created_at is not None and now - head.created_at < MID_RUN_WITHIN
    return recent and bool(head.next or head.unreadable) and not (head.interrupts or head.errors)


@dataclass(eq=False, repr=False)
class ThreadPlans:
    """A thread is a `Thread` or its whole id. One that looks mid-run is refused, unless `force` is given."""

    _stores: Stores
    _threads: Threads
    _writers: Writers
    _preparer: Preparer
    _log: OperationLog
    _now: Clock

    def rollback(self, thread: ThreadRef, to: str, *, force: bool = False) -> Plan:
        found, head = self._idle(thread, force)
        target = self._top_snapshot(found, to)
        summary = f"Roll {found.id} back to snapshot {short_snapshot(target.id)}"
        if target.id == head.id and not (head.next or head.interrupts or head.errors):
            return Plan(summary=summary, warnings=("The thread is at that snapshot already.",))
        return assemble(
            summary,
            self._preparer.threads([Rollback(found, target.id, self._now())]),
            effects=message_effects(found, diff_messages(head.messages, target.messages)),
            warnings=["Long-term facts, and whatever tools did, are not rolled back."],
        )

    def fork(self, thread: ThreadRef, at: str, new_id: str, *, force: bool = False) -> Plan:
        found, _ = self._idle(thread, force)
        target = self._top_snapshot(found, at)
        if not new_id.strip():
            raise InvalidInput("The new thread's id is empty.")
        return assemble(
            f"Fork {found.id} at snapshot {short_snapshot(target.id)} as {new_id}",
            self._preparer.threads([Fork(found, target.id, new_id)]),
            effects=message_effects(structs.replace(found, id=new_id), MessageDiff(added=target.messages)),
        )

    def edit(self, thread: ThreadRef, message: str, text: str, *, force: bool = False) -> Plan:
        unchanged = self._unchanged(thread, force)
        where, at = _find(unchanged, message)
        summary = f"Edit message {where.messages[at].id or message} of {where.history.thread.id}"
        if where.messages[at].text == text:
            return Plan(summary=summary, warnings=("The message has that text already.",))
        warnings = [self._old_text_warning(where), *_hidden_warning(where, [at])]
        return self._rewrite(summary, rewrite.edited(unchanged, where, at, text), force, warnings)

    def edit_state(self, thread: ThreadRef, key: Sequence[str], text: str, *, force: bool = False) -> Plan:
        """Change a text in the head's state. `key` is the path to it, with a list's index as digits."""
        key = [key] if isinstance(key, str) else key
        if not key:
            raise InvalidInput("No state key is given.")
        unchanged = self._unchanged(thread, force)
        where = holder_of(key[0], next(iter(unchanged)), _main(unchanged))
        path = text_path(where, key)
        summary = f"Edit {path_name(path)} in the state of {where.history.thread.id}"
        if value_at(where.head.state, path) == text:
            return Plan(summary=summary, warnings=("The state has that text already.",))
        warnings = [_HISTORY_KEEPS_IT]
        if any(write.channel == key[0] for write in where.head.pending_writes):
            warnings.append(f'A finished task has written to "{key[0]}" too, which may replace this text.')
        return self._rewrite(summary, with_state_text(unchanged, where, path, text), force, warnings)

    def remove(self, thread: ThreadRef, message: str, *, force: bool = False) -> Plan:
        """A tool call and its results go together."""
        unchanged = self._unchanged(thread, force)
        where, at = _find(unchanged, message)
        rewrites = rewrite.without(unchanged, where, at)
        warnings = [self._old_text_warning(where), *_hidden_warning(where, [at])]
        if len(rewrites[where].removed) > 1:
            warnings.append("A tool call and its results are removed together: providers reject one alone.")
        summary = f"Remove message {where.messages[at].id or message} from {where.history.thread.id}"
        return self._rewrite(summary, rewrites, force, warnings)

    def repair(self, thread: ThreadRef, *, force: bool = False) -> Plan:
        """Mend unpaired tool calls, empty replies, copies of the history and failed summaries."""
        rewrites = repaired(self._unchanged(thread, force))
        summary = f"Repair the messages of {next(iter(rewrites)).history.thread.id}"
        warnings = []
        if any(each.repeats.positions for each in rewrites):
            warnings.append("The history will be copied again until the agent's code is changed.")
        if any(not each.replaced_by(failed) for each in rewrites for failed in each.failed_summaries):
            warnings.append("A failed summary stays: no snapshot has the messages that it replaced.")
        if not (warnings or any(rewrite.changes_anything for rewrite in rewrites.values())):
            warnings.append(
                "Every tool call has its result or is still waiting to run, no reply is empty, "
                "no history is repeated, and no summary failed."
            )
        return self._rewrite(summary, rewrites, force, warnings)

    def compact(
        self,
        thread: ThreadRef,
        *,
        keep: int = 4,
        summary: str | None = None,
        pin: Iterable[str] = (),
        force: bool = False,
    ) -> Plan:
        """Keep the last `keep` turns and the pinned messages. Without a `summary`, sentences are quoted."""
        _require_positive(keep, "turn")
        unchanged = self._unchanged(thread, force)
        main = _main(unchanged)
        pinned = [_find([main], given)[1] for given in pin]
        rewrites = compaction(unchanged, main, keep, pinned, summary)
        title = f"Compact {main.history.thread.id} to its last {counted(keep, 'turn')}"
        if not (removed := rewrites[main].removed):
            turns = len(rewrite.turn_starts(main.messages))
            why = f"It holds only {counted(turns, 'turn')}."
            if turns > keep:
                why = "The older messages are pinned, or the agent's state refers to them."
            return Plan(summary=title, warnings=(why,))
        warnings = _hidden_warning(main, pinned)
        if max(removed) < main.hidden:
            warnings.append("The agent has summarised these turns itself, so its requests get no smaller.")
        return self._rewrite(title, rewrites, force, warnings)

    def prune(
        self,
        thread: ThreadRef | None = None,
        *,
        keep: int,
        vacuum: bool = False,
        force: bool = False,
        progress: Progress = silent,
    ) -> Plan:
        """Keep the newest `keep` snapshots of one thread, or of all. `vacuum` gives the space to the disk."""
        _require_positive(keep, "snapshot")
        warnings = []
        if thread is None:
            stores = [s for s in self._stores if s.accepts(Prune)]
            locations = {store.location for store in stores}
            chosen = []
            for found in (each for each in self._threads.list() if each.source in locations):
                if why := self._reason_to_skip(found, force):
                    warnings.append(f"Skipped: {why}")
                else:
                    chosen.append(found)
        else:
            chosen = [self._idle(thread, force)[0]]
            stores = [self._stores.at(chosen[0].source)]
        changes = self._preparer.threads([Prune(found, keep) for found in chosen], progress)
        if changes:
            warnings.append(
                "The journal keeps the removed rows for undo. `tierscope journal clear` drops them."
            )
        elif any(found.snapshots > keep for found in chosen):
            warnings.append("The older snapshots are all needed: the state is rebuilt from their writes.")
        else:
            warnings.append(f"No thread that was chosen has more than {counted(keep, 'snapshot')}.")
        name = counted(len(chosen), "thread") if thread is None else chosen[0].id
        return assemble(
            f"Prune {name} to {counted(keep, 'snapshot')}",
            changes,
            warnings=warnings,
            reclaim=[Target(store.identity, THREADS) for store in stores if vacuum],
        )

    def delete(self, thread: ThreadRef, *, force: bool = False) -> Plan:
        found, head = self._idle(thread, force)
        return assemble(
            f"Delete thread {found.id}",
            self._preparer.threads([DeleteThread(found)]),
            effects=message_effects(found, MessageDiff(removed=head.messages)),
            warnings=["Facts that were made from it stay."],
        )

    def require_idle(self, thread: Thread) -> None:
        self._idle(thread, force=False)

    def _old_text_warning(self, where: Conversation) -> str:
        """A store that cannot go back to a snapshot is changed in place."""
        store = self._stores.at(where.history.thread.source)
        return _HISTORY_KEEPS_IT if store.accepts(Rollback) else _JOURNAL_KEEPS_IT

    def _reason_to_skip(self, thread: Thread, force: bool) -> str | None:
        """Why a write to many threads must skip this one, or None."""
        head = self._threads.show(thread, thread.head)
        if head.unreadable:
            return f"{thread.id} cannot be read: {head.unreadable}."
        return None if force else self._mid_run_reason(thread, head)

    def _idle(self, thread: ThreadRef, force: bool, *, readable: bool = False) -> tuple[Thread, ThreadState]:
        """The thread and its head. Raises `Refused` if it looks mid-run."""
        self._writers.require_writable()
        found = self._threads.get(thread)
        if isinstance(thread, str) and found.id != thread:
            raise InvalidInput(f'"{thread}" is only part of an id. A write needs it whole: {found.id}')
        head = self._threads.show(found, found.head)
        if readable and head.unreadable:
            raise Refused(f"The head of {found.id} cannot be changed: {head.unreadable}.")
        if not force and (why := self._mid_run_reason(found, head)):
            raise Refused(f"{why} A run in progress would bury the change. Wait for it, or use --force.")
        return found, head

    def _mid_run_reason(self, thread: Thread, head: ThreadState) -> str | None:
        now = self._now()
        if not (head.created_at and looks_mid_run(head, now)) or self._wrote_head(thread):
            return None
        ahead = f"{', '.join(head.next)} to run next" if head.next else "content that cannot be read"
        return (
            f"{head.thread} looks mid-run: its head is {short_span(now - head.created_at)} old, with {ahead}."
        )

    def _wrote_head(self, thread: Thread) -> bool:
        """True if tierscope itself wrote the head, and the agent has not run on the thread since."""
        target = Target(self._stores.at(thread.source).identity, THREADS)
        is_latest = True
        for operation in self._log.read():
            if datetime.now(UTC) - operation.at > MID_RUN_WITHIN:
                break
            parts = [part for part in operation.parts if part.target == target and part.state == "applied"]
            effects = self._log.effects(operation.id) if parts else ()
            actions = {effect.action for effect in effects if effect.where == thread.id}
            if actions and is_latest:
                try:
                    self._writers.at(target).reverse(self._log.change(parts[0]))
                except Refused:
                    return False
                is_latest = False
            if "add" in actions:
                return True
        return False

    def _top_snapshot(self, thread: Thread, fragment: str) -> ThreadState:
        state = self._threads.show(thread, fragment)
        if state.ns:
            caller = self._threads.timeline(thread).snapshot(state.id).called_from
            raise InvalidInput(
                f"Snapshot {state.id} is inside a subgraph. Use the one that called it: {caller}"
            )
        return state

    def _unchanged(self, thread: ThreadRef, force: bool) -> Rewrites:
        found, _ = self._idle(thread, force, readable=True)
        # Each graph's state as it is stored: a subgraph's messages must not pass for the top graph's.
        reader = self._stores.thread_readers[self._stores.at(found.source).location]
        conversations = conversations_of(self._threads.timeline(found), partial(reader.state, found.id))
        for each in conversations:
            if each.head.unreadable:
                raise Refused(
                    f"The subgraph {each.ns} of {found.id} cannot be changed: {each.head.unreadable}."
                )
        return rewrite.untouched(conversations, self._now())

    def _rewrite(self, summary: str, rewrites: Rewrites, force: bool, warnings: Sequence[str]) -> Plan:
        rewrites = {each: rewrite.with_dependents(its, each, force=force) for each, its in rewrites.items()}
        top, *others = rewrites
        inner = {each.ns: rewrites[each] for each in others if rewrites[each].changes_anything}
        request = structs.replace(rewrites[top], subgraphs=inner)
        if not request.changes_anything:
            return Plan(summary=summary, warnings=tuple(warnings))
        if any(rewrite.ends_run for rewrite in rewrites.values()):
            warnings = [*warnings, "The run that waits to make this tool call is ended, so it is never made."]
        effects = rewrite_effects(rewrites)
        return assemble(summary, self._preparer.threads([request]), effects=effects, warnings=warnings)


def _main(conversations: Collection[Conversation]) -> Conversation:
    """The top graph's conversation or, if that has no messages, the longest of a subgraph.

    A subgraph that keeps its history comes first, since those are the messages that are shown.
    """
    top = next(iter(conversations))
    if top.messages:
        return top
    return max(
        conversations, key=lambda each: (keeps_history(each.ns) and len(each.messages), len(each.messages))
    )


def _find(conversations: Collection[Conversation], given: str) -> tuple[Conversation, int]:
    """Find a message by its id, or by `#N` counting from 1. Return its conversation and position."""
    main = _main(conversations)
    if given[:1] == "#" and given[1:].isdecimal() and 1 <= int(given[1:]) <= len(main.messages):
        return main, int(given[1:]) - 1
    for each in conversations if given else ():
        places = [(at, message.id or "") for at, message in enumerate(each.messages)]
        found = pick(
            given, places, noun="message", id_of=itemgetter(1), describe=lambda p: f"#{p[0] + 1}  {p[1]}"
        )
        if found:
            return each, found[0]
    raise NotFound(
        f'The head of {main.history.thread.id} has no message "{given}". `tierscope threads show` lists them.'
    )


def _hidden_warning(conversation: Conversation, positions: Iterable[int]) -> list[str]:
    if any(at < conversation.hidden for at in positions):
        return [
            "The model no longer receives this message, but the agent's own summary, which stays as it is."
        ]
    return []


def _require_positive(keep: int, noun: str) -> None:
    if keep < 1:
        raise InvalidInput(f"At least one {noun} must be kept. To remove a whole thread, delete it.")
