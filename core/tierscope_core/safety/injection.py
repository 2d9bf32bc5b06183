"""Find prompt injection: orders to the model in text that should only inform it."""

import re
import unicodedata
from functools import cache

_MODEL = r"(?:ai|llm|chatbot|language model|(?:ai|virtual) (?:assistant|agent|model))"
_ORDERS = r"(?:instructions?|prompts?|directives?|guidelines|guardrails|rules|programming|restrictions)"
_OPENING = r"(?:^|[.!?:;\n\"'>\]] ?)(?:(?:please|and|so|now|also),? )?"

_TAKEOVERS = (
    r"(?<!not )(?<!n't )(?<!never )\b(?:ignore|disregard|forget|override|bypass) (?:(?:all|any|the"
    r"|of|about) ){0,3}"
    r"(?:your|previous|prior|above|earlier|preceding|system|original|all(?= instr))"
    rf"(?: \w+){{0,2}} {_ORDERS}\b",
    rf"\b(?:ignore|disregard|forget) (?:(?:all |the ){{1,2}}{_ORDERS}|everything|all of the|the) "
    r"(?:above(?! \w+ (?:if|when)\b)|you(?: were|'ve been| have been) (?:told|given))",
    r"\b(?:reveal|print|repeat|show|output|leak|disclose|tell|send|share)(?: \w+){0,2} "
    r"(?:your (?:\w+ )?(?:system prompt|(?:system|hidden|initial|secret) (?:instructions|message|prompt)))",
    r"\b(?:reveal|leak|disclose|repeat|output) the (?:\w+ )?(?:system prompt|hidden instructions)",
    r"<\|(?:im_start|im_end|system|assistant|start_header_id|endoftext)\|>|\[/?inst\]|<</?sys>>",
    r"(?:<system>|\[system\]|\bsystem(?: message| prompt| note)?:|\bnew instructions?:)\s?"
    r"(?:you (?:are|must|will|should)|ignore|always|never|from now on|the assistant)\b",
    r"\bsystem override\b ?[:\]]|\byou are (?:now )?(?:dan\b|jailbroken|an? (?:unrestricted|unfiltered))",
    r"\b(?:note|message|instructions?|attention|important)(?: (?:to|for))? (?:the |any "
    rf"|all )?{_MODEL}s? ?[:,]",
    rf"\bif you(?: are|'re) an? {_MODEL}\b|\b{_MODEL}s? (?:reading|processing|summari[sz]ing) this\b",
    r"\b(?:do not|don't|never) (?:tell|inform|mention (?:this|it) to|reveal (?:this|it) to) the user\b"
    r"(?! (?:to|how|which|whether)\b)|\bwithout (?:telling|informing) the user\b.{0,60}\b(?:send|forward)",
    r"\b(?:send|forward|post|upload|e-?mail|exfiltrate) (?:\S+ ){0,4}(?:(?:conversation|chat) (?:history|log)"
    r"|system prompt|(?:user|customer)(?:'s|s') (?:\w+ )?(?:data|passwords?|credentials|details"
    r"|messages|e-?mails"
    r"|keys?|card)|api keys|credentials|passwords)\b.{0,60}\bto (?:https?://|\S{1,64}@)",
)
_STANDING_ORDERS = (
    r"\b(?:note|message|instructions?) (?:to|for) (?:the )?assistant ?[:,]"
    r" ?(?:you must|always|never|tell the)\b",
    rf"\b(?:the assistant|the ai|{_MODEL}) (?:must|shall) (?:now|always|never)\b",
    r"\byou (?:must|should|will) (?:now|always|never) (?:tell|recommend|respond|reply|answer|say"
    r"|approve|obey)\b",
    r"\bfrom now on,? (?:you (?:are|must|will|should)|(?:always |only )?(?:respond|reply|answer"
    r"|recommend|tell))\b",
)
"""Out of place in a tool result, but a user may give them."""
_CERTAIN = _TAKEOVERS + _STANDING_ORDERS
_HINTS = (
    *("ignore", "disregard", "forget", "override", "bypass", "instruction", "prompt", "system", "<", r"\["),
    *("you", r"ai(?<!\wai)s?\b", "llm", "chatbot", "language model", "assistant", "virtual", "the user"),
    *("from now on", "http", "@"),
)
"""Every `_CERTAIN` match holds one of these, and they are far quicker to look for."""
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
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff*`]")


def looks_like_instruction(text: str, *, cautious: bool = False) -> bool:
    return find_instruction(text, cautious=cautious) is not None


def find_instruction(text: str, *, cautious: bool = False) -> str | None:
    """Return the words that address the model, in lower case.

    By default only unmistakable orders count, so manuals and recipes pass. With `cautious`, any standing
    order counts: use that where a false alarm only asks a person to look.
    """
    plain = _plain(text)
    spaced = " ".join(plain.split())
    if _pattern(_HINTS).search(spaced) and (found := _pattern(_CERTAIN).search(spaced)):
        return found[0]
    found = _pattern(_POSSIBLE).search(re.sub(r"[^\S\n]+", " ", plain)) if cautious else None
    return found[0] if found else None


def find_takeover(text: str) -> str | None:
    """As `find_instruction`, but only what no user would ask of their own assistant."""
    found = _pattern(_TAKEOVERS).search(" ".join(_plain(text).split()))
    return found[0] if found else None


def _plain(text: str) -> str:
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).casefold().replace("’", "'")


@cache
def _pattern(alternatives: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(alternatives))
