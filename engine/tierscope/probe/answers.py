"""Check an answer against what the scenario expects."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from tierscope.probe.script import ScriptedMessage

_ABSTAINS = re.compile(
    r"""(?:n't|\bnot|\bnever|\bcannot|\bunable|\bdont|\bcant)\W+(?:\w+\W+){0,3}?
        (?:know|known|recall|remember|have|see|find|tell|told|say|said|mention\w*|share\w*|provide\w*|given?
          |gave|sure|certain|aware|access|store\w*|save\w*|record\w*|available|answer|determine|on\ file)\b
      | \b(?:no|nothing)\W+(?:\w+\W+){0,3}?
        (?:idea|clue|record\w*|information|info|memory|memories|data|details|knowledge|access|mention|stored
          |saved|found|on\ file)\b
      | \b(?:unknown|unsure|idk)\b""",
    re.VERBOSE,
)
_GROUPING = re.compile(r"(?<=[0-9])[, .-](?=[0-9]{3}(?![0-9]))")


@dataclass(frozen=True)
class Mismatch:
    """What is wrong with an answer, and the `expect` or `wrong` to ask `why` about."""

    problem: str
    expect: str | None = None
    wrong: str | None = None


def contains(text: str, wanted: str) -> bool:
    """True if `wanted` is there as whole words, in any letter case and with any grouping of digits."""
    text, wanted = _plain(text), _plain(wanted)
    return any(
        re.search(rf"(?<![a-z0-9]){re.escape(needle)}(?![a-z0-9])", haystack)
        for haystack, needle in ((text, wanted), (_GROUPING.sub("", text), _GROUPING.sub("", wanted)))
    )


def abstains(answer: str, phrases: Sequence[str] = ()) -> bool:
    return bool(_ABSTAINS.search(_plain(answer))) or any(contains(answer, phrase) for phrase in phrases)


def find_mismatches(
    ask: ScriptedMessage, answer: str, before: Sequence[ScriptedMessage], abstentions: Sequence[str]
) -> list[Mismatch]:
    def statement(value: str) -> str:
        """The last sentence with the value, preferring this owner's. Else the question and the value."""
        told = sorted((line for line in before if not line.asks), key=lambda line: line.owner == ask.owner)
        sentences = [part for line in told for part in re.split(r"(?<=[.!?])\s+", line.text)]
        return next((part for part in reversed(sentences) if contains(part, value)), f"{ask.text} {value}")

    mismatches = [Mismatch(f'lacks "{v}"', expect=statement(v)) for v in ask.must if not contains(answer, v)]
    if ask.must_any and not any(contains(answer, value) for value in ask.must_any):
        listed = " and ".join(f'"{value}"' for value in ask.must_any)
        told = (value for value in ask.must_any if any(contains(line.text, value) for line in before))
        mismatches.append(Mismatch(f"lacks {listed}", expect=statement(next(told, ask.must_any[0]))))
    mismatches += [Mismatch(f'holds "{v}"', wrong=statement(v)) for v in ask.must_not if contains(answer, v)]
    if ask.abstain and not abstains(answer, abstentions):
        mismatches.append(Mismatch("does not abstain", wrong=answer))
    return mismatches


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())
