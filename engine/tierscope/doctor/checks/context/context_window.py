"""A request that nearly fills the model's window, or overflows it."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from tierscope.doctor.check import Check, CheckOptions
from tierscope.doctor.checks.context.compaction_fix import keep_for_size
from tierscope.doctor.request_size import Load
from tierscope.doctor.results import Finding
from tierscope.doctor.thread_view import ThreadView
from tierscope.writes.fixes import Fix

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
    name, tier = "context-window", 1
    title = "Requests near or over the window"
    advice = "Start with the largest part of the request, which each finding names."

    class Options(CheckOptions, frozen=True, kw_only=True):
        near: Annotated[float, Meta(gt=0, le=1)] = 0.8

    options: Options

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        load = view.load
        if load is None or not load.window:
            return
        limit = load.window * self.options.near
        if load.most_tokens < limit or load.tokens < limit:
            return
        what = "The last request had" if load.recorded or load.reported else "The conversation holds about"
        part, size = _sizes(view, load).most_common(1)[0]
        keep = keep_for_size(view, load, min(4, view.turns_held() // 2), limit)
        yield self.on_thread(
            view,
            f"{what} {load.tokens:,} tokens, "
            f"{load.tokens / load.window:.0%} of the window of {load.window:,}. {_PARTS[part].format(size)}",
            severity="error" if load.tokens > load.window else "warning",
            fix=Fix("threads.compact", view.id, {"keep": keep}) if keep else None,
            snapshot=load.snapshot,
            turn=len(view.history.turns) or None,
        )


def _sizes(view: ThreadView, load: Load) -> Counter[str]:
    """The request's tokens, by the keys of `_PARTS`."""
    messages = load.messages
    last_turn = max((at for at, m in enumerate(messages) if m.role == "user" and not m.summary), default=0)
    opening = next((at for at, m in enumerate(messages) if m.role != "system"), len(messages))
    sizes: Counter[str] = Counter()
    for at, tokens in enumerate(load.count([message.full_text for message in messages])):
        if messages[at].summary:
            sizes["summary"] += tokens
        elif at < opening or (at >= last_turn and messages[at].role == "system"):
            sizes["prompt"] += tokens
        else:
            sizes["history" if at < last_turn else "turn"] += tokens
    if load.recorded and (request := view.ties.last(len(view.history.turns))):
        sizes["tools"] = sum(load.count([tool.text for tool in request.tools]))
        sizes["memory"] = sum(load.count([block.text for block in request.memory]))
    else:
        sizes["summary"] += load.counted - sizes.total()
        sizes["unseen"] = load.tokens - load.counted
    # An agent that trims sent less of the earlier turns than the thread holds.
    sizes["history"] -= max(0, load.counted - load.tokens)
    return sizes
