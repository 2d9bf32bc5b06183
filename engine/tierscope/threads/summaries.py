"""Tell a summary from the error that a summariser stored in its place, and write one without a model."""

import re
from collections.abc import Sequence

from tierscope_core.messages import Message

_INTRODUCTION = re.compile(
    r"\A[^:\n]{0,80}\bsummary\b[^:\n]{0,60}:|\A[^\n]{0,80}\bsummary\b[^:\n]{0,60}\n\n", re.I
)
_FAILING = (
    r"(?:error|exception|fail\w*|unable|unavailable|could ?n[o']t|can ?n?[o']t"
    r"|too (?:long|large)|timed out)"
)
_SUMMARISING = r"(?:summar(?:y|i[sz]\w+)|compaction)"
_FILLER = (
    r"(?:a|an|the|this|to|be|been|was|is|has|in|of|not|while|when|during|occurred|previous"
    r"|conversation|chat|history|context|call|request|model|(?:generat|creat|produc|mak|updat)\w+)"
)
# Only spaces may stand between "summary" and the failure: "Summary: unable to log in" is a real one.
_OF_THE_SUMMARY = re.compile(
    rf"\W*(?:{_FILLER} ){{0,5}}"
    rf"(?:{_FAILING}\W+(?:{_FILLER} ){{0,5}}{_SUMMARISING}"
    rf"|{_SUMMARISING} (?:{_FILLER} ){{0,5}}(?:{_FAILING}|not available))\b"
    r"|\W*no (?:previous conversation history|summary (?:is )?available)\W*$",
    re.IGNORECASE,
)
_OF_ANY_CALL = re.compile(
    r"\W*(?:(?:[\w.]*(?:error|exception)|failed)[\"']?(?: code)? ?[:(\]]|traceback \(most recent call last\)"
    r"|(?:http )?[45]\d\d\W+(?:bad|too many|internal|service|gateway|unauthori|forbidden|resource)"
    r"|(?:request timed out|connection error|rate limit (?:reached|exceeded)|internal server error)\b"
    r"|an? (?:\w+ )?error (?:has )?occurred[.:( ]*(?:$|[.:(])"
    r"|(?:(?:i['’]m |i am )?sorry\W+(?:but )?)?"
    r"i (?:can['’]t|cannot|am unable to) (?:help|assist|comply|summari))",
    re.IGNORECASE,
)
_QUOTED = 40
_LOOKED_AT = 300
OPENING = "Summary of the earlier conversation:"
_NOTHING_SAID = "(It held nothing to quote.)"
_SUMMARY_CHARACTERS = 2000
_LINE_CHARACTERS = 300
_QUOTED_FROM = 100_000
"""So much of one message is read: fifty times what a summary holds."""
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_SPECIFIC = re.compile(r"\d|@|(?<=\w )[A-Z][a-z]+")


def is_failure(text: str, said: Sequence[str] = ()) -> bool:
    """True if the text is an error message, unless it quotes an error from the conversation in `said`."""
    body = body_of(text)
    if not body or blames_summariser(text):
        return True
    return bool(_OF_ANY_CALL.match(body)) and not any(body[:_QUOTED] in each for each in said)


def blames_summariser(text: str) -> bool:
    return any(_OF_THE_SUMMARY.match(each[:_LOOKED_AT]) for each in (text, body_of(text)))


def body_of(text: str) -> str:
    """The summary without the introduction or tags that a library puts around it."""
    _, tagged, rest = text.partition("<summary>")
    return (rest.partition("</summary>")[0] if tagged else _INTRODUCTION.sub("", text, count=1)).strip()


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
            for sentence in filter(None, map(str.strip, _SENTENCE_END.split(message.text[:_QUOTED_FROM]))):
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
