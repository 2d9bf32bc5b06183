"""`workspace.plan.threads`."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from msgspec import structs

from tierscope.attached import Attached
from tierscope.state.operations import OperationLog
from tierscope.threads import ThreadRef, Threads
from tierscope.writes import rewriting
from tierscope.writes.changes import Preparer
from tierscope.writes.targets import THREADS, assemble
from tierscope_core.errors import InvalidInput, NotFound, Refused
from tierscope_core.ids import pick, short_snapshot
from tierscope_core.messages import Message, MessageDiff, diff_messages
from tierscope_core.plans import Effect, Plan, Target
from tierscope_core.progress import Progress, silent
from tierscope_core.requests import DeleteThread, Fork, Prune, Rewrite, Rollback
from tierscope_core.threads import Thread, ThreadState
from tierscope_core.times import short_span
from tierscope_core.tool_pairs import exchange_of, orphaned_results
from tierscope_core.wording import counted

MID_RUN_WITHIN = timedelta(minutes=10)
_HISTORY_KEEPS_IT = "Earlier snapshots still hold the old text. To erase a text, use forget."


def looks_mid_run(head: ThreadState, now: datetime) -> bool:
    """A recent head that has more to do, and that neither waits for a person nor failed."""
    recent = head.created_at is not None and now - head.created_at < MID_RUN_WITHIN
    return recent and bool(head.next or head.unreadable) and not (head.interrupts or head.errors)


class ThreadPlans:
    """A thread is a `Thread` or its whole id. One that looks mid-run is refused, unless `force` is given."""

    def __init__(self, attached: Attached, threads: Threads, preparer: Preparer, log: OperationLog) -> None:
        self._log = log
        self._attached = attached
        self._threads = threads
        self._preparer = preparer

    def rollback(self, thread: ThreadRef, to: str, *, force: bool = False) -> Plan:
        found, head = self._idle(thread, force)
        target = self._top_snapshot(found, to)
        return assemble(
            f"Roll {found.id} back to snapshot {short_snapshot(target.id)}",
            self._preparer.threads([Rollback(found, target.id, self._attached.now())]),
            effects=_effects(found, diff_messages(head.messages, target.messages)),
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
            effects=_effects(structs.replace(found, id=new_id), MessageDiff(added=target.messages)),
        )

    def edit(self, thread: ThreadRef, message: str, text: str, *, force: bool = False) -> Plan:
        found, head = self._idle(thread, force, readable=True)
        at = _position(head, message)
        texts = {} if head.messages[at].text == text else {at: text}
        summary = f"Edit message {head.messages[at].id or message} of {found.id}"
        return self._rewrite(summary, found, head, texts=texts, warnings=[_HISTORY_KEEPS_IT])

    def remove(self, thread: ThreadRef, message: str, *, force: bool = False) -> Plan:
        """A tool call and its results go together."""
        found, head = self._idle(thread, force, readable=True)
        at = _position(head, message)
        removed = [at] if at in orphaned_results(head.messages) else exchange_of(head.messages, at)
        warnings = [_HISTORY_KEEPS_IT]
        if len(removed) > 1:
            warnings.append("A tool call and its results are removed together: providers reject one alone.")
        summary = f"Remove message {head.messages[at].id or message} from {found.id}"
        return self._rewrite(summary, found, head, removed=removed, warnings=warnings)

    def repair(self, thread: ThreadRef, *, force: bool = False) -> Plan:
        """Give each dangling tool call an error result, and remove each result that follows no call."""
        found, head = self._idle(thread, force, readable=True)
        inserted = rewriting.missing_results(head.messages, running=bool(head.next))
        strays = {head.messages[at].tool_call_id: at for at in orphaned_results(head.messages)}
        # A result that merely stands in the wrong place is moved, not replaced by an error.
        inserted = [
            (at, structs.replace(head.messages[strays[made.tool_call_id]], id=made.id))
            if made.tool_call_id in strays
            else (at, made)
            for at, made in inserted
        ]
        removed = list(orphaned_results(head.messages))
        return self._rewrite(
            f"Repair the tool calls of {found.id}", found, head, inserted=inserted, removed=removed
        )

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
        found, head = self._idle(thread, force, readable=True)
        removed = sorted(rewriting.compacted(head.messages, keep, [_position(head, given) for given in pin]))
        made = rewriting.summary_message([head.messages[at] for at in removed], summary)
        opening = next((at for at, m in enumerate(head.messages) if m.role != "system" or m.summary), 0)
        inserted = [(opening, made)] if removed else []
        title = f"Compact {found.id} to its last {counted(keep, 'turn')}"
        return self._rewrite(title, found, head, removed=removed, inserted=inserted)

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
        writers, warnings = self._preparer.writers, []
        if thread is None:
            stores = [
                s for s in self._attached.stores if s.thread_writer and Prune in s.thread_writer.accepts
            ]
            locations = {store.location for store in stores}
            chosen = []
            for found in self._threads.list():
                if found.source in locations and (why := self.obstacle(found, force=force)):
                    warnings.append(f"Skipped: {why}")
                elif found.source in locations:
                    chosen.append(found)
        else:
            chosen = [self._idle(thread, force)[0]]
            stores = [writers.store_at(chosen[0].source)]
        changes = self._preparer.threads([Prune(found, keep) for found in chosen], progress)
        if changes:
            warnings.append(
                "The journal keeps the removed rows for undo. `tierscope journal clear` drops them."
            )
        name = counted(len(chosen), "thread") if thread is None else chosen[0].id
        return assemble(
            f"Prune {name} to {counted(keep, 'snapshot')}",
            changes,
            warnings=warnings,
            reclaim=[Target(store.identity, THREADS) for store in stores if vacuum],
        )

    def delete(self, thread: ThreadRef, *, force: bool = False) -> Plan:
        found, head = self._idle(thread, force)
        warnings = ["Facts that were made from it stay."]
        if self._threads.recorded(found.id):
            warnings.append("Its recorded requests stay. `tierscope forget` erases from recordings.")
        return assemble(
            f"Delete thread {found.id}",
            self._preparer.threads([DeleteThread(found)]),
            effects=_effects(found, MessageDiff(removed=head.messages)),
            warnings=warnings,
        )

    def obstacle(self, thread: Thread, *, force: bool = False) -> str | None:
        """Why a write to many threads must pass this one by, or None."""
        head = self._threads.show(thread, thread.head)
        if head.unreadable:
            return f"{thread.id} cannot be read: {head.unreadable}."
        return None if force else self._mid_run(thread, head)

    def require_idle(self, thread: Thread) -> None:
        self._idle(thread, force=False)

    def _idle(self, thread: ThreadRef, force: bool, *, readable: bool = False) -> tuple[Thread, ThreadState]:
        self._preparer.writers.require_writable()
        found = self._threads.get(thread)
        if isinstance(thread, str) and found.id != thread:
            raise InvalidInput(f'"{thread}" is only part of an id. A write needs it whole: {found.id}')
        head = self._threads.show(found, found.head)
        if readable and head.unreadable:
            raise Refused(f"The head of {found.id} cannot be changed: {head.unreadable}.")
        if not force and (why := self._mid_run(found, head)):
            raise Refused(f"{why} A run in progress would bury the change. Wait for it, or use --force.")
        return found, head

    def _mid_run(self, thread: Thread, head: ThreadState) -> str | None:
        now = self._attached.now()
        if not (head.created_at and looks_mid_run(head, now)) or self._wrote_head(thread):
            return None
        ahead = f"{', '.join(head.next)} to run next" if head.next else "content that cannot be read"
        return (
            f"{head.thread} looks mid-run: its head is {short_span(now - head.created_at)} old, with {ahead}."
        )

    def _wrote_head(self, thread: Thread) -> bool:
        """Whether a rollback, a fork or an edit made the head, and nothing has run on the thread since."""
        writers = self._preparer.writers
        target = Target(writers.store_at(thread.source).identity, THREADS)
        for operation in self._log.read([target.store]):
            if datetime.now(UTC) - operation.at > MID_RUN_WITHIN:
                break
            parts = [part for part in operation.parts if part.target == target and part.state == "applied"]
            effects = self._log.effects(operation.id) if parts else ()
            if any(effect.action == "add" and effect.where == thread.id for effect in effects):
                try:
                    writers.at(target).reverse(self._log.change(parts[0]))
                except Refused:
                    return False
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

    def _rewrite(
        self,
        summary: str,
        thread: Thread,
        head: ThreadState,
        *,
        texts: dict[int, str] | None = None,
        removed: Iterable[int] = (),
        inserted: Sequence[tuple[int, Message]] = (),
        warnings: Iterable[str] = (),
    ) -> Plan:
        request = Rewrite(
            thread=thread,
            at=self._attached.now(),
            seen=head.messages,
            texts=texts or {},
            removed=frozenset(removed),
            inserted=tuple(inserted),
        )
        if not (request.texts or request.removed or request.inserted):
            return Plan(summary=summary)
        diff = MessageDiff(
            added=tuple(message for _, message in inserted),
            removed=tuple(head.messages[at] for at in sorted(request.removed)),
            changed=tuple(
                structs.replace(head.messages[at], text=text) for at, text in request.texts.items()
            ),
            changed_from=tuple(head.messages[at] for at in request.texts),
        )
        changes = self._preparer.threads([request])
        return assemble(summary, changes, effects=_effects(thread, diff), warnings=warnings)


def _position(head: ThreadState, given: str) -> int:
    """A message's place in the head: by its id, or as `#N` from 1 where messages have none."""
    if given[:1] == "#" and given[1:].isdecimal() and 1 <= int(given[1:]) <= len(head.messages):
        return int(given[1:]) - 1
    ids = [message.id or "" for message in head.messages]
    at = pick(
        given,
        range(len(ids)),
        noun="message",
        id_of=ids.__getitem__,
        describe=lambda n: f"#{n + 1}  {ids[n]}",
    )
    if at is None or not given:
        raise NotFound(
            f'The head of {head.thread} has no message "{given}". `tierscope threads show` lists them.'
        )
    return at


def _effects(thread: Thread, diff: MessageDiff) -> list[Effect]:
    pairs: list[tuple[Message | None, Message | None]] = [(message, None) for message in diff.removed]
    pairs += zip(diff.changed_from, diff.changed, strict=True)
    pairs += [(None, message) for message in diff.added]
    return [
        Effect(
            action="change" if before and after else "remove" if before else "add",
            what="message",
            id=message.id,
            where=thread.id,
            owner=thread.owner,
            before=before.full_text if before else None,
            after=after.full_text if after else None,
            detail=message.role,
        )
        for before, after in pairs
        if (message := after or before)
    ]


def _require_positive(keep: int, noun: str) -> None:
    if keep < 1:
        raise InvalidInput(f"At least one {noun} must be kept. To remove a whole thread, delete it.")
