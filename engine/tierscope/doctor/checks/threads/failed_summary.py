"""A summariser's error, stored as if it were the summary. The model has lost all that it replaced."""

from collections.abc import Iterator

from tierscope.doctor.check import Check, Finding, ThreadView, quoted
from tierscope.threads.summaries import body_of


class FailedSummary(Check):
    name, tier = "failed-summary", 2
    title = "Summaries that failed"
    advice = "When the call for a summary fails, keep the messages and try again later."

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        failures = ((each, summary) for each in view.conversations for summary in each.failed_summaries)
        if first := next(failures, None):
            found, summary = first
            said, can_redo = body_of(summary.text), bool(found.replaced_by(summary))
            place = view.place(found.messages[summary.place]) if isinstance(summary.place, int) else {}
            yield self.on_thread(
                view,
                f"{found.title} has {quoted(said, 120) if said else 'nothing'} in place of a summary. "
                f"What it replaced is {'still in the' if can_redo else 'in none of the'} snapshots.",
                fix=view.repair() if can_redo else None,
                key=place.get("message_id"),
                **{"snapshot": found.history.head, **place},
            )
