"""A summary that needs no model: sentences quoted from the messages that it stands in for."""

import re
from collections.abc import Sequence

from tierscope.threads.summaries import is_failure
from tierscope_core.messages import Message

OPENING = "Summary of the earlier conversation:"
_NOTHING_SAID = "(It held nothing to quote.)"
_SUMMARY_CHARACTERS = 2000
_LINE_CHARACTERS = 300
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_SPECIFIC = re.compile(r"\d|@|(?<=\w )[A-Z][a-z]+")


def quoted_summary(messages: Sequence[Message], covered: int = 0) -> str:
    """Quote what fits, preferring an earlier summary, then the user's sentences with names or numbers.

    The first `covered` messages are in another summary already, so they get only the room that is left.
    Tool results are left out, since the summary would give their text the authority of an instruction.
    """
    ranks: dict[str, int] = {}
    for at, message in enumerate(messages):
        if message.summary:
            lines = message.text.removeprefix(OPENING).strip().splitlines()
            ranks.update(dict.fromkeys([] if is_failure(message.text) else lines, 0))
        elif message.role in ("user", "assistant"):
            for sentence in filter(None, map(str.strip, _SENTENCE_END.split(message.text))):
                rank = 2 * (message.role != "user") + (not _SPECIFIC.search(sentence))
                if rank < 3:
                    line = f"- {message.role}: {sentence[:_LINE_CHARACTERS]}"
                    ranks[line] = min(ranks.get(line, 6), rank + 3 * (at < covered))
    chosen, room = set(), _SUMMARY_CHARACTERS
    for line in sorted(ranks, key=ranks.__getitem__):
        if ranks[line] == 0 or len(line) <= room:
            chosen.add(line)
            room -= len(line)
    return "\n".join([OPENING, *([line for line in ranks if line in chosen] or [_NOTHING_SAID])])
