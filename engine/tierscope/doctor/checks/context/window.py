"""What fills the model's window."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from tierscope.context.parts import after_system_prompt
from tierscope.doctor.check import Check, CheckOptions, Finding, ThreadView
from tierscope.doctor.checks.context.compaction_fix import compact_for_size
from tierscope.doctor.request_size import RequestSize, max_tokens
from tierscope.writes.threads.rewrite import turn_starts

_PARTS = {
    "history": "Earlier turns take {:,}: trim or summarise them before each call.",
    "turn": "The last turn alone takes {:,}: limit what one message or tool result may bring.",
    "prompt": "The system prompt takes {:,}: shorten it.",
    "summary": "The summary takes {:,}: limit its length.",
    "tools": "Tool schemas take {:,}: give the model fewer tools.",
    "memory": "Memory blocks take {:,}: shorten them.",
    "unseen": "{:,} are not in the thread, such as the system prompt and tool schemas: record to see them.",
}


class ContextWindow(Check):
    """A request that nearly fills the model's window, or overflows it."""

    name, tier = "context-window", 1
    title = "Requests near or over the window"
    advice = "Start with the largest part of the request, which each finding names."

    class Options(CheckOptions, frozen=True, kw_only=True):
        near: Annotated[float, Meta(gt=0, le=1)] = 0.8

    options: Options

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        request = view.request
        if request is None or not request.window:
            return
        limit = request.window * self.options.near
        if request.max_tokens < limit or request.tokens < limit:
            return
        was_sent = request.recorded or request.reported
        what = "The last request had" if was_sent else "The conversation holds about"
        what += " about" * bool(request.recorded and not request.reported and request.is_sampled)
        part, size = _sizes(view, request).most_common(1)[0]
        yield self.on_thread(
            view,
            f"{what} {request.tokens:,} tokens, {request.tokens / request.window:.0%} of the window of "
            f"{request.window:,}. {_PARTS[part].format(size)}",
            severity="error" if request.tokens > request.window else "warning",
            fix=compact_for_size(view, request, min(4, view.compactable_turns() // 2), limit),
            snapshot=request.snapshot,
            turn=len(view.history.turns) or None,
        )


def _sizes(view: ThreadView, request: RequestSize) -> Counter[str]:
    """The request's tokens, by the keys of `_PARTS`."""
    messages = request.messages
    last_turn, opening = max(turn_starts(messages), default=0), after_system_prompt(messages)
    sizes: Counter[str] = Counter()
    for at, tokens in enumerate(request.count([message.full_text for message in messages])):
        if messages[at].summary:
            sizes["summary"] += tokens
        elif at < opening or (at >= last_turn and messages[at].role == "system"):
            sizes["prompt"] += tokens
        else:
            sizes["history" if at < last_turn else "turn"] += tokens
    if request.recorded and (sent := view.turn_requests.last(len(view.history.turns))):
        sizes["tools"] = sum(request.count([tool.text for tool in sent.tools]))
        sizes["memory"] = sum(request.count([block.text for block in sent.memory]))
    else:
        sizes["summary"] += request.counted - sizes.total()
        sizes["unseen"] = request.tokens - request.counted
    # An agent that trims sent less of the earlier turns than the thread holds.
    sizes["history"] -= max(0, request.counted - request.tokens)
    return sizes


class LargeToolResult(Check):
    """One tool result that crowds out the rest of a request."""

    name, tier = "large-tool-result", 1
    title = "One tool result dominates the request"
    advice = "Have the tool return a page or an extract, and keep the rest outside the conversation."

    class Options(CheckOptions, frozen=True, kw_only=True):
        share: Annotated[float, Meta(gt=0, le=1)] = 0.5
        tokens: Annotated[int, Meta(gt=0)] = 4000

    options: Options

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        if (request := view.request) is None:
            return
        if not (results := [m for m in request.messages if m.role == "tool"]):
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
