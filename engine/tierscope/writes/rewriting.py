"""Which messages an edit, a repair or a compaction touches. A tool call is never parted from its result."""

import re
import uuid
from collections.abc import Collection, Sequence

from tierscope_core.messages import Message
from tierscope_core.tool_pairs import dangling_calls, exchange_of

MISSING_RESULT = "Error: this tool call was never run, so it has no result."
SUMMARY_OPENING = "Summary of the earlier conversation:"
_SUMMARY_CHARACTERS = 2000
_LINE_CHARACTERS = 300
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_SPECIFIC = re.compile(r"\d|@|(?<=\w )[A-Z][a-z]+")


def missing_results(messages: Sequence[Message], *, running: bool) -> list[tuple[int, Message]]:
    """An error result for each dangling call, and the position that it goes in front of."""
    return [
        (
            at,
            Message(
                id=_new_id(),
                role="tool",
                text=MISSING_RESULT,
                name=call.name,
                tool_call_id=call.id,
                failed=True,
            ),
        )
        for at, call in dangling_calls(messages, running=running)
    ]


def compacted(messages: Sequence[Message], keep: int, pinned: Collection[int]) -> frozenset[int]:
    """The positions before the last `keep` turns, except opening instructions and what is pinned."""
    turns = [at for at, message in enumerate(messages) if message.role == "user" and not message.summary]
    if len(turns) <= keep:
        return frozenset()
    opening = next(at for at, message in enumerate(messages) if message.role != "system" or message.summary)
    kept = {*range(opening), *range(turns[-keep], len(messages)), *pinned}
    kept |= {at for at, message in enumerate(messages) if message.pinned}
    for at in list(kept):
        kept.update(exchange_of(messages, at))
    return frozenset(range(len(messages))) - kept


def summary_message(removed: Sequence[Message], given: str | None) -> Message:
    text = given or "\n".join([SUMMARY_OPENING, *_extract(removed)])
    return Message(id=_new_id(), role="system", text=text, summary=True)


def _extract(removed: Sequence[Message]) -> list[str]:
    """Quote sentences: first an earlier summary's, and the user's names and numbers.

    Tool results are left out, since the summary would give their text the authority of a system message.
    """
    ranks: dict[str, int] = {}
    for message in removed:
        if message.summary:
            for line in message.text.removeprefix(SUMMARY_OPENING).strip().splitlines():
                ranks.setdefault(line, 0)
        elif message.role in ("user", "assistant"):
            for sentence in filter(None, map(str.strip, _SENTENCE_END.split(message.text))):
                rank = 2 * (message.role != "user") + (not _SPECIFIC.search(sentence))
                ranks.setdefault(f"- {message.role}: {sentence[:_LINE_CHARACTERS]}", rank)
    chosen, room = set(), _SUMMARY_CHARACTERS
    for line in sorted(ranks, key=ranks.__getitem__):
        if ranks[line] == 0 or (ranks[line] < 3 and len(line) <= room):
            chosen.add(line)
            room -= len(line)
    return [line for line in ranks if line in chosen]


def _new_id() -> str:
    return str(uuid.uuid4())
