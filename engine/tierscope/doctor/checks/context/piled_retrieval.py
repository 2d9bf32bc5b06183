"""What was retrieved for one turn, and is still sent at every later one."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Annotated

from msgspec import Meta

from tierscope.doctor.check import Check, CheckOptions
from tierscope.doctor.checks.context.compaction_fix import compact_for_pile
from tierscope.doctor.request_size import RequestSize
from tierscope.doctor.results import Finding
from tierscope.doctor.thread_view import ThreadView
from tierscope_core.messages import Message

_THINGS = r"(?:memor(?:y|ies)|facts|context|documents?|docs|passages|information|knowledge|notes|chunks)"
_MARKED = re.compile(
    rf"^\W{{0,4}}(?:(?:here (?:is|are)|use) (?:\w+ ){{0,2}})?"
    r"(?:relevant|retrieved|recalled|related|long-term)"
    rf" (?:\w+ )?{_THINGS}\b[^\n:.?]{{0,60}}(?::|\]|$)"
    rf"|<(?:\w+_)?{_THINGS}>|^\W{{0,4}}what (?:you|I|we) (?:know|remember) about\b[^\n?]{{0,40}}:"
    r"|^\W{0,4}(?:user )?memories\W{0,2}(?::|$)",
    re.IGNORECASE | re.MULTILINE,
)
_HEADED = re.compile(
    rf"^\W{{0,4}}(?:\w+ ){{0,3}}(?:{_THINGS}|search results)\b[^\n:.]{{0,30}}[:\]]",
    re.IGNORECASE | re.MULTILINE,
)
_LOOKED_AT = 400
_OPENING = 40
_TURNS_OF_GROWTH = 6
_LEAST_GROWTH = 1000
"""In characters. A profile that gains a few short lines is fine."""


def is_retrieved(message: Message) -> bool:
    """True if it starts like retrieved text. A user may write "Context:", so that needs a system role."""
    start = message.text[:_LOOKED_AT]
    if message.role == "tool" or message.summary:
        return False
    return bool(_MARKED.search(start) or (message.role == "system" and _HEADED.match(start)))


class PiledRetrieval(Check):
    name, tier = "piled-retrieval", 1
    title = "Retrieved blocks pile up"
    advice = "Send only what was retrieved for the current turn, and keep none of it for the next."

    class Options(CheckOptions, frozen=True, kw_only=True):
        blocks: Annotated[int, Meta(ge=2)] = 3

    options: Options

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        if view.request is None:
            return
        blocks = _blocks_by_turn(view.request, is_retrieved)
        if len(blocks) < self.options.blocks:
            blocks = _unheaded_blocks(view.request, 2 * self.options.blocks - 1)
        if len(blocks) >= self.options.blocks:
            yield self.on_thread(
                view,
                f"The request still holds what was retrieved for {len(blocks):,} turns, "
                f"{sum(view.request.count([block.text for block in blocks])):,} tokens in all.",
                fix=compact_for_pile(view, blocks, 1, self.options.blocks),
                **view.place(blocks[-1]),
            )
        elif growth := _growth(view):
            yield self.on_thread(
                view,
                f"The system prompt has kept every line and gained more at each of the last "
                f"{_TURNS_OF_GROWTH} turns, {growth:,} characters in all.",
                snapshot=view.request.snapshot,
                turn=len(view.history.turns),
            )


def _unheaded_blocks(request: RequestSize, at_least: int) -> list[Message]:
    """Blocks with no heading: a different system message in each turn. `piled-prompts` finds copies."""
    blocks = _blocks_by_turn(request, lambda m: m.role == "system" and not (m.summary or m.name))
    openings = {re.sub(r"[\d\s]+", " ", block.text[:_LOOKED_AT])[:_OPENING] for block in blocks}
    return blocks if len(openings) >= at_least else []


def _blocks_by_turn(request: RequestSize, is_block: Callable[[Message], bool]) -> list[Message]:
    """One block for each turn, since several documents for one question are fine."""
    blocks: dict[int, Message] = {}
    replies = 0
    for message in request.messages:
        if is_block(message):
            blocks[replies] = message
        elif message.role == "assistant" and not message.tool_calls:
            replies += 1
    return list(blocks.values())


def _growth(view: ThreadView) -> int:
    """By how much the recorded prompt has grown, if it only ever grows."""
    last = len(view.history.turns)
    if last < _TURNS_OF_GROWTH or not view.recorded or any(view.history.summaries_at(view.history.head)):
        return 0
    requests = [view.turn_requests.last(turn) for turn in range(last - _TURNS_OF_GROWTH + 1, last + 1)]
    prompts = [
        request.messages[0].text
        for request in requests
        if request and request.messages and request.messages[0].role == "system"
    ]
    only_grows = len(prompts) == len(requests) and all(
        len(old) < len(new) and set(old.splitlines()) <= set(new.splitlines())
        for old, new in pairwise(prompts)
    )
    growth = len(prompts[-1]) - len(prompts[0]) if only_grows else 0
    return growth if growth >= _LEAST_GROWTH else 0
