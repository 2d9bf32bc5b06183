"""A history that is paid for again at every turn, and keeps growing."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated

from msgspec import Meta

from tierscope.doctor.check import Check, CheckOptions, Finding, ThreadView
from tierscope.doctor.checks.context.compaction_fix import compact_for_size
from tierscope.doctor.request_size import RequestSize, max_tokens

_STILL_GROWING = 1.4
"""How many times larger the last requests are than the one halfway. An uncut history gives 2."""
_CUT = 0.75
"""A request that is this much of the one before it, or less, has been cut."""
_MOSTLY_HISTORY = 0.7


class CompoundingCost(Check):
    name, tier = "compounding-cost", 1
    title = "Cost that compounds"
    advice = "Bound the history with a window or a summary, so that each turn costs about the same."

    class Options(CheckOptions, frozen=True, kw_only=True):
        turns: Annotated[int, Meta(ge=2)] = 10
        info_tokens: Annotated[int, Meta(gt=0)] = 100_000
        warning_tokens: Annotated[int, Meta(gt=0)] = 250_000

    options: Options

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        least = min(self.options.info_tokens, self.options.warning_tokens)
        if len(view.history.turns) < self.options.turns or view.request is None:
            return
        most = _max_history_tokens(view, view.request)
        # Counting is slow, so skip it for mere advice unless tokens of two bytes each would reach the limit.
        if most < min(self.options.warning_tokens, 2 * self.options.info_tokens):
            return
        usage = self.scan.threads.usage(view.thread)
        sizes = [turn.reported_tokens or turn.tokens for turn in usage.turns]
        is_costly = usage.history_tokens >= max(least, usage.input_tokens * _MOSTLY_HISTORY)
        if not (is_costly and _keeps_growing(sizes, view.request.tokens)):
            return
        price = f" (${usage.history_cost:,.2f} at the list price)" if usage.history_cost else ""
        yield self.on_thread(
            view,
            f"{usage.history_tokens:,} of {usage.input_tokens:,} input tokens{price} went on sending earlier "
            f"turns again. A request now has {view.request.tokens:,}, and grows at each turn.",
            severity="warning" if usage.history_tokens >= self.options.warning_tokens else "info",
            fix=compact_for_size(view, view.request, 4, view.request.tokens * _CUT),
            snapshot=view.request.snapshot,
            turn=len(view.history.turns),
        )


def _keeps_growing(sizes: list[int], now: int) -> bool:
    """True if requests keep growing: not just in the last turn, nor only back to where the agent cuts."""
    halfway = sizes[(len(sizes) - 1) // 2]
    cut_at = [before for before, after in pairwise(sizes) if after <= before * _CUT]
    return min([now, *sizes[-2:]]) >= max([halfway, *cut_at]) * _STILL_GROWING


def _max_history_tokens(view: ThreadView, request: RequestSize) -> int:
    """An upper bound on the tokens spent on resending history. It needs no tokenizer."""
    if view.recorded:
        # While the history grows, no request is larger than the last.
        return request.max_tokens * len(view.recorded)
    said: Counter[int | None] = Counter()
    for life in view.history.lives:
        said[life.turn] += max_tokens(life.message.full_text)
    carried, earlier = 0, said[0]
    for turn in view.history.turns:
        summaries = sum(map(max_tokens, view.history.summaries_at(turn.last).values()))
        carried += (earlier + summaries) * len(turn.replies)
        earlier += said[turn.number]
    return carried
