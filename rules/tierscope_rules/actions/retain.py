"""`retain`: prune old snapshots, and delete idle threads."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from tierscope_core.errors import Unreadable
from tierscope_core.progress import Progress
from tierscope_core.requests import DeleteThread, Prune
from tierscope_core.threads import Thread, ThreadQuery
from tierscope_core.util.times import EARLIEST, exact_span, short_span
from tierscope_rules.decisions import Memory, ThreadAction
from tierscope_rules.describe import pruned_snapshots
from tierscope_rules.schema import Retain, Rule
from tierscope_rules.skips import NO_OWNER, Skips


def thread_actions(
    rules: Sequence[Rule], memory: Memory, now: datetime, skips: Skips, progress: Progress
) -> Iterator[ThreadAction]:
    """Any rule may delete a thread, but only the first rule that covers it may prune it.

    If the next rule took over once the first had nothing to prune, a second run would not be a no-op.
    """
    retaining = [(rule, rule.retain) for rule in rules if rule.retain]
    if not retaining:
        return
    threads = list(memory.threads(ThreadQuery()))
    for done, thread in enumerate(threads):
        progress("Judging threads", done, len(threads))
        covering = [(rule, retain) for rule, retain in retaining if _covers(rule, retain, thread, skips)]
        pruning = [(rule, retain) for rule, retain in covering if retain.older_than or retain.keep_last]
        wanted = [_deletion(rule, retain, thread, now) for rule, retain in covering]
        wanted += [_pruning(rule, retain, thread, now) for rule, retain in pruning[:1]]
        if action := next(filter(None, wanted), None):
            if obstacle := _obstacle(thread, memory):
                skips.add(action.rule, obstacle, thread.id)
            else:
                yield action


def _covers(rule: Rule, retain: Retain, thread: Thread, skips: Skips) -> bool:
    if rule.where.thread and not rule.where.thread.search(thread.id):
        return False
    if rule.where.owner not in (None, thread.owner):
        if thread.owner is None:
            skips.add(rule.name, NO_OWNER, thread.id)
        return False
    if (retain.older_than or retain.delete_idle_after) and not (
        thread.updated_at and thread.updated_at >= EARLIEST
    ):
        skips.add(rule.name, "the time of its last snapshot is missing or garbled", thread.id)
        return False
    return True


def _deletion(rule: Rule, retain: Retain, thread: Thread, now: datetime) -> ThreadAction | None:
    limit = retain.delete_idle_after
    if not (limit and thread.updated_at and now - thread.updated_at >= limit):
        return None
    idle = short_span(now - thread.updated_at)
    reason = f"it has been idle for {idle}, and the limit is {exact_span(limit)}"
    return ThreadAction(rule.name, thread.id, "delete", reason, DeleteThread(thread), retain.vacuum)


def _pruning(rule: Rule, retain: Retain, thread: Thread, now: datetime) -> ThreadAction | None:
    keep = retain.keep_last or 1
    cutoff = now - min(retain.older_than, now - EARLIEST) if retain.older_than else None
    if thread.snapshots <= keep or (cutoff and thread.created_at and thread.created_at >= cutoff):
        return None
    reason = f"it has {pruned_snapshots(retain)}"
    return ThreadAction(rule.name, thread.id, "prune", reason, Prune(thread, keep, cutoff), retain.vacuum)


def _obstacle(thread: Thread, memory: Memory) -> str | None:
    try:
        head = memory.head(thread)
    except Unreadable:
        head = None
    if head is None or head.unreadable:
        return "its last snapshot cannot be read"
    if head.interrupts:
        return "it waits on an interrupt"
    return "it waits on an interrupt, or has a step still to run" if head.next else None
