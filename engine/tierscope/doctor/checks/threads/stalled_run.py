"""A run that has waited for days: for a person, or since its process died."""

from collections.abc import Iterator
from datetime import timedelta

from tierscope.doctor.check import Check, CheckOptions
from tierscope.doctor.quotes import listed
from tierscope.doctor.results import Finding
from tierscope.doctor.thread_view import ThreadView
from tierscope_core.util.times import short_span


class StalledRun(Check):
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
        yield self.on_thread(
            view,
            f"It has waited {waited} for an answer in {nodes}."
            if head.interrupts
            else f"It stopped {waited} ago before {nodes}, at a breakpoint or because its process died.",
            fix=view.rollback_of_last_run(),
            key=head.id,
            snapshot=head.id,
            turn=len(view.history.turns) or None,
        )
