"""Runs that never reached their end."""

from collections.abc import Iterator
from datetime import timedelta

from tierscope.doctor.check import Check, CheckOptions, Finding, ThreadView, listed, quoted
from tierscope_core.util.times import short_span


class CrashedRun(Check):
    """A run that ended in an error, and was never taken up again."""

    name, tier = "crashed-run", 2
    title = "Runs that crashed"
    advice = "Once the cause is gone, have the agent resume the run or start a new turn."

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        head = view.head
        if not (head.errors or view.history.snapshot(head.id).failed):
            return
        errors = head.errors or [sent.error for sent in view.recorded[-1:] if sent.error]
        where = f" in {listed(head.next)}" if head.next else ""
        cause = f": {quoted(errors[0], 160)}" if errors else ""
        yield _at_head(self, view, f"Its last run crashed{where}{cause}.")


class StalledRun(Check):
    """A run that has waited for days: for a person, or since its process died."""

    name, tier = "stalled-run", 2
    title = "Runs that have waited for days"
    advice = "Answer or resume the run. If nobody will, roll back to before it, or start a new turn."

    class Options(CheckOptions, frozen=True, kw_only=True):
        after: timedelta = timedelta(days=2)

    options: Options

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        head = view.head
        if head.errors or not (head.next or head.interrupts):
            return
        # A subgraph may have moved on while the top graph stood still.
        moved = max((s.created_at for s in view.history.snapshots if s.created_at), default=None)
        if moved is None or self.scan.now - moved < self.options.after:
            return
        waited, nodes = short_span(self.scan.now - moved), listed(head.next) or "a node"
        if head.interrupts:
            message = f"It has waited {waited} for an answer in {nodes}."
        else:
            message = f"It stopped {waited} ago before {nodes}, at a breakpoint or because its process died."
        yield _at_head(self, view, message)


def _at_head(check: Check, view: ThreadView, message: str) -> Finding:
    head, turn = view.head.id, len(view.history.turns) or None
    return check.on_thread(view, message, fix=view.rollback_of_last_run(), key=head, snapshot=head, turn=turn)
