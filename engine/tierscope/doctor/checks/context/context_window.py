"""A request that nearly fills the model's window, or overflows it."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from tierscope.doctor.check import Check, CheckOptions
from tierscope.doctor.results import Finding
from tierscope.doctor.view import ThreadView


class ContextWindow(Check):
    name, tier = "context-window", 1
    title = "Requests near or over the window"
    advice = "Trim or summarise the history before each call to the model."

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
        turns = view.turns_held()
        yield self.on_thread(
            view,
            f"{what} {load.tokens:,} tokens, "
            f"{load.tokens / load.window:.0%} of the window of {load.window:,}.",
            severity="error" if load.tokens > load.window else "warning",
            fix=self.scan.fixes.compact(view.id, min(4, turns // 2)) if turns > 1 else None,
            snapshot=load.snapshot,
            turn=len(view.history.turns) or None,
        )
