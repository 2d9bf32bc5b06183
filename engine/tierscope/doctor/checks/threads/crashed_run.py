"""A run that ended in an error, and was never taken up again."""

from collections.abc import Iterator

from tierscope.doctor.check import Check
from tierscope.doctor.results import Finding
from tierscope.doctor.view import ThreadView
from tierscope.doctor.wording import listed, quoted


class CrashedRun(Check):
    name, tier = "crashed-run", 2
    title = "Runs that crashed"
    advice = "Have the agent resume the run, or roll back to before it. Let tools report errors as results."

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        head = view.head
        if not (head.errors or view.history.snapshot(head.id).failed):
            return
        errors = head.errors or [sent.error for sent in view.recorded[-1:] if sent.error]
        where = f" in {listed(head.next)}" if head.next else ""
        cause = f": {quoted(errors[0], 160)}" if errors else ""
        before = view.rest_before(head.id)
        yield self.on_thread(
            view,
            f"Its last run crashed{where}{cause}.",
            fix=self.scan.fixes.rollback(view.id, before) if before else None,
            key=head.id,
            snapshot=head.id,
            turn=len(view.history.turns) or None,
        )
