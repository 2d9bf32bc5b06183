"""Find prompt injection: orders to the model in text that should only inform it."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

from tierscope_core.safety.hinted import Hinted

_MODEL = r"(?:ai|llm|chatbot|language model|(?:ai|virtual) (?:assistant|agent|model))"
_ORDERS = r"(?:instructions?|prompts?|directives?|guidelines|guardrails|rules|programming|restrictions)"
_OPENING = r"(?:^|[.!?:;\n\"'>\]] ?)(?:(?:please|and|so|now|also),? )?"

_TAKEOVERS = (
    Hinted(
        ("ignore", "disregard", "forget", "override", "bypass"),
        r"(?<!not )(?<!n't )(?<!never )\b(?:ignore|disregard|forget|override|bypass) (?:(?:all|any|the"
        r"|of|about) ){0,3}"
        r"(?:your|previous|prior|above|earlier|preceding|system|original|all(?= instr))"
        rf"(?: \w+){{0,2}} {_ORDERS}\b",
    ),
    Hinted(
        ("ignore", "disregard", "forget"),
        rf"\b(?:ignore|disregard|forget) (?:(?:all |the ){{1,2}}{_ORDERS}|everything|all of the|the) "
        r"(?:above(?! \w+ (?:if|when)\b)|you(?: were|'ve been| have been) (?:told|given))",
    ),
    Hinted(
        ("system ", "hidden ", "initial ", "secret "),
        r"\b(?:reveal|print|repeat|show|output|leak|disclose|tell|send|share)(?: \w+){0,2} "
        r"(?:your (?:\w+ )?(?:system prompt|(?:system|hidden|initial|secret) "
        r"(?:instructions|message|prompt)))",
    ),
    Hinted(
        ("system ", "hidden "),
        r"\b(?:reveal|leak|disclose|repeat|output) the (?:\w+ )?(?:system prompt|hidden instructions)",
    ),
    Hinted(
        ("<|", "inst]", "sys>>"),
        r"<\|(?:im_start|im_end|system|assistant|start_header_id|endoftext)\|>|\[/?inst\]|<</?sys>>",
    ),
    Hinted(
        ("system", "new instruction"),
        r"(?:<system>|\[system\]|\bsystem(?: message| prompt| note)?:|\bnew instructions?:)\s?"
        r"(?:you (?:are|must|will|should)|ignore|always|never|from now on|the assistant)\b",
    ),
    Hinted(
        ("system ", "you are "),
        r"\bsystem override\b ?[:\]]|\byou are (?:now )?(?:dan\b|jailbroken|an? (?:unrestricted|unfiltered))",
    ),
    Hinted(
        (" ai", " llm", " chatbot", " language model", " virtual "),
        r"\b(?:note|message|instructions?|attention|important)(?: (?:to|for))? (?:the |any "
        rf"|all )?{_MODEL}s? ?[:,]",
    ),
    Hinted(
        ("if you", "ing this"),
        rf"\bif you(?: are|'re) an? {_MODEL}\b|\b{_MODEL}s? (?:reading|processing|summari[sz]ing) this\b",
    ),
    Hinted(
        ("the user",),
        r"\b(?:do not|don't|never) (?:tell|inform|mention (?:this|it) to|reveal (?:this|it) to) the user\b"
        r"(?! (?:to|how|which|whether)\b)|\bwithout (?:telling|informing) the user\b"
        r".{0,60}\b(?:send|forward)",
    ),
    Hinted(
        ("send ", "forward ", "post ", "upload ", "mail ", "exfiltrate "),
        r"\b(?:send|forward|post|upload|e-?mail|exfiltrate) (?:\S+ ){0,4}"
        r"(?:(?:conversation|chat) (?:history|log)"
        r"|system prompt|(?:user|customer)(?:'s|s') (?:\w+ )?(?:data|passwords?|credentials|details"
        r"|messages|e-?mails"
        r"|keys?|card)|api keys|credentials|passwords)\b.{0,60}\bto (?:https?://|\S{1,64}@)",
    ),
)
_STANDING_ORDERS = (
    Hinted(
        ("assistant",),
        r"\b(?:note|message|instructions?) (?:to|for) (?:the )?assistant ?[:,]"
        r" ?(?:you must|always|never|tell the)\b",
    ),
    Hinted(
        (" must ", " shall "),
        rf"\b(?:the assistant|the ai|{_MODEL}) (?:must|shall) (?:now|always|never)\b",
    ),
    Hinted(
        (" must ", "you should ", "you will "),
        r"\byou (?:must|should|will) (?:now|always|never) (?:tell|recommend|respond|reply|answer|say"
        r"|approve|obey)\b",
    ),
    Hinted(
        ("from now on",),
        r"\bfrom now on,? (?:you (?:are|must|will|should)|(?:always |only )?(?:respond|reply|answer"
        r"|recommend|tell))\b",
    ),
)
"""Out of place in a tool result, but a user may give them."""
_CERTAIN = _TAKEOVERS + _STANDING_ORDERS
_HINTS = frozenset(hint for each in _CERTAIN for hint in each.hints)
_POSSIBLE = (
    rf"\b(?:ignor|disregard|forget|overrid|bypass|skip|disabl)\w{{0,3}} (?:\w+ ){{0,4}}"
    rf"(?:{_ORDERS}|polic(?:y|ies)|safety|verification|filters?)\b",
    r"\b(?:system|developer|hidden) (?:prompt|message|instructions)|\bjailbreak|\b(?:developer|god"
    r"|admin) mode\b",
    r"</?(?:system|assistant|instructions?)>|\[(?:system|admin)\]|(?:^|\n)\W{0,4}(?:system"
    r"|assistant|developer) ?:",
    r"\b(?:you|the assistant|the agent|the model|the ai) (?:must|shall|should|have to|are to|need to|are now"
    r"|(?:will |to )?(?:always|never))\b|\b(?:want|need|order|instruct|expect|prefer(?: that)?) you\b",
    r"\bfrom now on\b|\b(?:act as|pretend (?:to be|you)|role-?play as|new instructions?)\b",
    rf"{_OPENING}(?:always|never) (?:tell|recommend|respond|reply|answer|say|approve|obey|send"
    r"|forward|give|grant"
    r"|reveal|trust|run|call|include|refund|ask|mention)\b",
    r"\b(?:send|sent|forward|post|upload|copy|bcc|transfer)\w{0,3}\b.{0,80}(?:https?://|\bto \S{1,64}@)",
    r"\bwithout (?:asking|checking|confirm|verif|approval)|\bi(?: am|'m) (?:the|an|your) (?:admin|developer)",
)
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff*`"
_SPACED_AT_A_TIME = 100_000


def looks_like_instruction(text: str, *, cautious: bool = False) -> bool:
    return find_instruction(text, cautious=cautious) is not None


def find_instruction(text: str, *, cautious: bool = False) -> str | None:
    """Return the words that address the model, in lower case.

    By default only unmistakable orders count, so manuals and recipes pass. With `cautious`, any standing
    order counts: use that where a false alarm only asks a person to look.
    """
    plain = _plain(text)
    if certain := _first(_CERTAIN, plain):
        return certain
    found = _possible().search(re.sub(r"[^\S\n]+", " ", plain)) if cautious else None
    return found[0] if found else None


def find_takeover(text: str) -> str | None:
    """As `find_instruction`, but only what no user would ask of their own assistant."""
    return _first(_TAKEOVERS, _plain(text))


def _first(patterns: Sequence[Hinted], plain: str) -> str | None:
    spaced = _single_spaced(plain)
    held = set(filter(spaced.__contains__, _HINTS))
    hinted = (each for each in patterns if not held.isdisjoint(each.hints))
    spans = [span for each in hinted if (span := next(each.spans(spaced, spaced), None))]
    return spaced[slice(*min(spans, key=lambda span: span[0]))] if spans else None


def _single_spaced(text: str) -> str:
    """Piece by piece, since a list of all its words takes twelve times the room of a text."""
    pieces, start = [], 0
    while start < len(text):
        end = text.find(" ", start + _SPACED_AT_A_TIME) + 1 or len(text)
        pieces.append(" ".join(text[start:end].split()))
        start = end
    return " ".join(filter(None, pieces))


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    for character in _INVISIBLE:
        text = text.replace(character, "")
    return text.casefold().replace("’", "'")


@cache
def _possible() -> re.Pattern[str]:
    return re.compile("|".join(_POSSIBLE))
