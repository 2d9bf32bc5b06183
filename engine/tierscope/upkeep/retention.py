"""Which of the threads that `retain` names may be touched, and would really change."""

from datetime import UTC, datetime

from msgspec import structs

from tierscope.writes.threads.plans import looks_mid_run
from tierscope.writes.writers import Writers
from tierscope_core.errors import NotFound, Refused
from tierscope_core.progress import Progress, silent
from tierscope_core.requests import DeleteThread, Prune
from tierscope_core.util.groups import grouped
from tierscope_rules.decisions import Decisions, Memory, Retention, Skipped

_MOST_IDS = 100


def thread_request(retention: Retention) -> Prune | DeleteThread:
    if retention.then == "delete":
        return DeleteThread(retention.thread)
    return Prune(retention.thread, retention.keep, retention.older_than)


def vetted(
    decisions: Decisions, memory: Memory, writers: Writers, progress: Progress, busy_since: datetime | None
) -> Decisions:
    kept, passed_by = [], []
    for done, retention in enumerate(decisions.retentions):
        progress("Checking threads", done, len(decisions.retentions))
        try:
            if _would_change(retention, memory, writers, busy_since):
                kept.append(retention)
        except (Refused, NotFound) as error:
            passed_by.append((retention, error.reason))
    skipped = [
        Skipped(rule=rule, reason=why, count=len(found), ids=tuple(r.thread.id for r, _ in found[:_MOST_IDS]))
        for (rule, why), found in grouped(passed_by, lambda pair: (pair[0].rule, pair[1])).items()
    ]
    return structs.replace(decisions, retentions=kept, skipped=decisions.skipped + skipped)


def _would_change(
    retention: Retention, memory: Memory, writers: Writers, busy_since: datetime | None
) -> bool:
    """Raises `Refused` for a thread that must be left alone."""
    thread, request = retention.thread, thread_request(retention)
    if isinstance(request, Prune) and thread.snapshots <= request.keep:
        return False
    if busy_since and thread.updated_at and thread.updated_at >= busy_since:
        raise Refused("the agent is using the thread")
    head = memory.head(thread)
    if head.unreadable:
        raise Refused("the thread's head cannot be read")
    # A run is in progress or not today, whatever time the rules are asked about.
    if looks_mid_run(head, datetime.now(UTC)):
        raise Refused("the thread looks mid-run")
    if isinstance(request, DeleteThread) and writers.is_only_recorded(thread.source):
        return True
    writer = writers.for_threads(writers.stores.at(thread.source))
    if type(request) not in writer.accepts:
        raise Refused(f"{thread.source} cannot {retention.then} threads")
    # Only the writer knows which old snapshots the newer ones still need.
    return isinstance(request, DeleteThread) or writer.prepare([request], silent) is not None
