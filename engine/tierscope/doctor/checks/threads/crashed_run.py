"""A run that ended in an error, and was never taken up again."""

from collections.abc import Iterator

from tierscope.doctor.check import Check
from tierscope.doctor.quotes import listed, quoted
from tierscope.doctor.results import Finding
from tierscope.doctor.thread_view import ThreadView


class CrashedRun(Check):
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
        yield self.on_thread(
            view,
            f"Its last run crashed{where}{cause}.",
            fix=view.rollback_of_last_run(),
            key=head.id,
            snapshot=head.id,
            turn=len(view.history.turns) or None,
        )
