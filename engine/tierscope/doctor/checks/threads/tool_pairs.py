"""Tool calls and results that lack each other."""

from collections.abc import Iterator

from tierscope.doctor.check import Check, Finding, ThreadView, listed
from tierscope_core.kit.tool_pairs import dangling_calls, orphaned_results


class DanglingToolCall(Check):
    """A tool call with no result. Providers reject such a history, so the thread cannot go on."""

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


class OrphanedToolResult(Check):
    """A tool result that follows no call, as is left when trimming cuts between the two."""

    name, tier, severity = "orphaned-tool-result", 2, "error"
    title = "Tool results with no call"
    advice = "Cut the history only at user messages, so that a call and its results go together."

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        stored = [
            each.messages[at]
            for each in view.conversations
            for at in orphaned_results(each.messages)
            if at >= each.hidden
        ]
        stored = list({result.tool_call_id: result for result in stored}.values())
        sent = view.request.messages if view.request and view.request.recorded else ()
        if results := stored or [sent[at] for at in orphaned_results(sent)]:
            count = "a result" if len(results) == 1 else f"{len(results):,} results"
            yield self.on_thread(
                view,
                f"The {'conversation holds' if stored else 'last request held'} {count} of "
                f"{listed(result.name or 'a tool' for result in results)} with no call. "
                "Providers reject such a history.",
                fix=view.repair() if stored else None,
                key=[result.tool_call_id for result in results],
                **view.place(results[0]),
            )
