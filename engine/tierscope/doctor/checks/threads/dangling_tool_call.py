"""A tool call with no result. Providers reject such a history, so the thread cannot go on."""

from collections.abc import Iterator

from tierscope.doctor.check import Check
from tierscope.doctor.results import Finding
from tierscope.doctor.view import ThreadView
from tierscope.doctor.wording import listed
from tierscope_core.tool_pairs import dangling_calls


class DanglingToolCall(Check):
    name, tier, severity = "dangling-tool-call", 2, "error"
    title = "Tool calls with no result"
    advice = "Answer every call, with an error if need be, before the next user message is added."

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        messages = view.messages
        running = bool(view.head.next or view.head.unreadable) or not view.checkpointed
        if calls := [call for _, call in dangling_calls(messages, running=running)]:
            asking = next(message for message in messages if calls[0] in message.tool_calls)
            count = "A call" if len(calls) == 1 else f"{len(calls):,} calls"
            yield self.on_thread(
                view,
                f"{count} to {listed(call.name for call in calls)} got no result. "
                "Providers reject such a history.",
                fix=self.scan.fixes.repair(view.id) if view.checkpointed else None,
                key=[call.id for call in calls],
                **view.place(asking),
            )
