"""One tool result that crowds out the rest of a request."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from tierscope.doctor.check import Check, CheckOptions
from tierscope.doctor.request_size import most_tokens
from tierscope.doctor.results import Finding
from tierscope.doctor.thread_view import ThreadView
from tierscope.writes.fixes import Fix


class LargeToolResult(Check):
    name, tier = "large-tool-result", 1
    title = "One tool result dominates the request"
    advice = "Have the tool return a page or an extract, and keep the rest outside the conversation."

    class Options(CheckOptions, frozen=True, kw_only=True):
        share: Annotated[float, Meta(gt=0, le=1)] = 0.5
        tokens: Annotated[int, Meta(gt=0)] = 4000

    options: Options

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        if (load := view.load) is None or not (results := [m for m in load.messages if m.role == "tool"]):
            return
        # In a small window, less is already too much.
        least = min(self.options.tokens, load.window // 3) if load.window else self.options.tokens
        if not (results := [result for result in results if most_tokens(result.text) >= least]):
            return
        counts = load.count([result.text for result in results])
        tokens, result = max(zip(counts, results, strict=True), key=lambda pair: pair[0])
        if not load.recorded and load.reported and load.reported < tokens / 2:
            return  # The agent cuts it before it is sent.
        share = tokens / max(load.counted, load.reported or 0, 1)
        if tokens >= least and share >= self.options.share:
            yield self.on_thread(
                view,
                f"One result of {result.name or 'a tool'} takes {tokens:,} tokens, "
                f"{share:.0%} of the request.",
                fix=Fix("threads.remove", view.id, {"message": held})
                if (held := view.held(result))
                else None,
                key=result.id,
                **view.place(result),
            )
