"""What is added to the request at every turn, and never taken out."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Annotated

from msgspec import Meta

from tierscope.doctor.check import Check, CheckOptions, Finding, ThreadView, quoted
from tierscope.doctor.checks.context.compaction_fix import compact_for_pile
from tierscope.doctor.request_size import RequestSize
from tierscope_core.messages import Message
from tierscope_core.util.groups import grouped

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


class PiledPrompts(Check):
    """A system prompt that is added again at every turn, where it should be sent once."""

    name, tier = "piled-prompts", 1
    title = "System prompts pile up"
    advice = "Build the prompt afresh for each request. One that is kept in the thread needs a fixed id."

    class Options(CheckOptions, frozen=True, kw_only=True):
        copies: Annotated[int, Meta(ge=2)] = 3

    options: Options

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        if view.request is None:
            return
        prompts = (m for m in view.request.messages if _is_prompt(m) and m.text.strip())
        alike = grouped(prompts, lambda message: _opening(message.text))
        piles = [pile for pile in alike.values() if len(pile) == 1 or not all(map(_is_retrieved, pile))]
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


def _is_prompt(message: Message) -> bool:
    """A system message that has a name is an event, such as a heartbeat."""
    return message.role == "system" and not (message.summary or message.name)


def _is_retrieved(message: Message) -> bool:
    """True if it starts like retrieved text. A user may write "Context:", so that needs a system role."""
    start = message.text[:_LOOKED_AT]
    if message.role == "tool" or message.summary:
        return False
    return bool(_MARKED.search(start) or (message.role == "system" and _HEADED.match(start)))


class PiledRetrieval(Check):
    """What was retrieved for one turn, and is still sent at every later one."""

    name, tier = "piled-retrieval", 1
    title = "Retrieved blocks pile up"
    advice = "Send only what was retrieved for the current turn, and keep none of it for the next."

    class Options(CheckOptions, frozen=True, kw_only=True):
        blocks: Annotated[int, Meta(ge=2)] = 3

    options: Options

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        if view.request is None:
            return
        blocks = _blocks_by_turn(view.request, _is_retrieved)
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
    blocks = _blocks_by_turn(request, _is_prompt)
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
