"""A tool call with no result. Providers reject such a history, so the thread cannot go on."""

from collections.abc import Iterator

from tierscope.doctor.check import Check
from tierscope.doctor.quotes import listed
from tierscope.doctor.results import Finding
from tierscope.doctor.thread_view import ThreadView
from tierscope_core.kit.tool_pairs import dangling_calls


class DanglingToolCall(Check):
    name, tier, severity = "dangling-tool-call", 2, "error"
    title = "Tool calls with no result"
    advice = "Answer every call, with an error if need be, before the next user message is added."

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        for each in view.conversations:
            running = each.is_running or not view.checkpointed
            if calls := [call for _, call in dangling_calls(each.sent, running=running)]:
                asking = next(message for message in each.sent if calls[0] in message.tool_calls)
                count = "A call" if len(calls) == 1 else f"{len(calls):,} calls"
                yield self.on_thread(
                    view,
                    f"{count} to {listed(call.name for call in calls)} got no result"
                    f"{' in a subgraph' if each.ns else ''}. Providers reject such a history.",
                    fix=view.repair(),
                    key=[call.id for call in calls],
                    **view.place(asking),
                )
                return
