"""One tool result that crowds out the rest of a request."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from tierscope.doctor.check import Check, CheckOptions
from tierscope.doctor.request_size import max_tokens
from tierscope.doctor.results import Finding
from tierscope.doctor.thread_view import ThreadView


class LargeToolResult(Check):
    name, tier = "large-tool-result", 1
    title = "One tool result dominates the request"
    advice = "Have the tool return a page or an extract, and keep the rest outside the conversation."

    class Options(CheckOptions, frozen=True, kw_only=True):
        share: Annotated[float, Meta(gt=0, le=1)] = 0.5
        tokens: Annotated[int, Meta(gt=0)] = 4000

    options: Options

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        if (request := view.request) is None or not (
            results := [m for m in request.messages if m.role == "tool"]
        ):
            return
        # In a small window, less is already too much.
        least = min(self.options.tokens, request.window // 3) if request.window else self.options.tokens
        if not (results := [result for result in results if max_tokens(result.text) >= least]):
            return
        counts = request.count([result.text for result in results])
        tokens, result = max(zip(counts, results, strict=True), key=lambda pair: pair[0])
        if not request.recorded and request.reported and request.reported < tokens / 2:
            return  # The agent cuts it before it is sent.
        share = tokens / max(request.counted, request.reported or 0, 1)
        if tokens >= least and share >= self.options.share:
            yield self.on_thread(
                view,
                f"One result of {result.name or 'a tool'} takes {tokens:,} tokens, "
                f"{share:.0%} of the request.",
                fix=view.removal(result),
                key=result.id,
                **view.place(result),
            )
