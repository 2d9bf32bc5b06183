"""Tell a summary from the error that a summariser stored in its place."""

import re
from collections.abc import Sequence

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
_OPENING = 300


def is_failure(text: str, said: Sequence[str] = ()) -> bool:
    """True if the text is an error message, unless it quotes an error from the conversation in `said`."""
    body = body_of(text)
    if not body or blames_summariser(text):
        return True
    return bool(_OF_ANY_CALL.match(body)) and not any(body[:_QUOTED] in each for each in said)


def blames_summariser(text: str) -> bool:
    return any(_OF_THE_SUMMARY.match(each[:_OPENING]) for each in (text, body_of(text)))


def body_of(text: str) -> str:
    """The summary without the introduction or tags that a library puts around it."""
    _, tagged, rest = text.partition("<summary>")
    return (rest.partition("</summary>")[0] if tagged else _INTRODUCTION.sub("", text, count=1)).strip()
