"""A system prompt that is added again at every turn, where it should be sent once."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from tierscope.doctor.check import Check, CheckOptions
from tierscope.doctor.checks.context.compaction_fix import compact_for_pile
from tierscope.doctor.checks.context.piled_retrieval import is_retrieved
from tierscope.doctor.quotes import quoted
from tierscope.doctor.results import Finding
from tierscope.doctor.thread_view import ThreadView
from tierscope_core.messages import Message

_OPENING = 40


class PiledPrompts(Check):
    name, tier = "piled-prompts", 1
    title = "System prompts pile up"
    advice = "Build the prompt afresh for each request. One that is kept in the thread needs a fixed id."

    class Options(CheckOptions, frozen=True, kw_only=True):
        copies: Annotated[int, Meta(ge=2)] = 3

    options: Options

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        if view.request is None:
            return
        alike: dict[str, list[Message]] = {}
        for message in view.request.messages:
            # One that has a name is an event, such as a heartbeat.
            if message.role == "system" and message.text.strip() and not (message.summary or message.name):
                alike.setdefault(_opening(message.text), []).append(message)
        piles = [pile for pile in alike.values() if len(pile) == 1 or not all(map(is_retrieved, pile))]
        if not piles:
            return
        pile = max(piles, key=_copies)
        if _copies(pile) >= self.options.copies:
            # No compaction helps a prompt that repeats itself within one message.
            repeats = _copies(pile[-1:]) >= self.options.copies
            yield self.on_thread(
                view,
                f"The request holds {_copies(pile):,} copies of the system prompt "
                f"{quoted(pile[0].text, 60)}.",
                fix=None if repeats else compact_for_pile(view, pile, 2, self.options.copies),
                **view.place(pile[-1]),
            )


def _opening(text: str) -> str:
    """The start of a prompt without its digits, since prompts often hold the time."""
    return re.sub(r"[\d\s]+", " ", text[: _OPENING * 4]).strip()[:_OPENING]


def _copies(pile: list[Message]) -> int:
    """An agent may also append the prompt to itself, so that most lines of one message repeat."""
    lines = Counter(line for line in pile[0].text.splitlines() if line.strip())
    first, repeats = next(iter(lines.items()))
    mostly_repeats = len(first) >= _OPENING / 2 and lines.total() >= 2 * len(lines)
    return max(len(pile), repeats if mostly_repeats else 1)
