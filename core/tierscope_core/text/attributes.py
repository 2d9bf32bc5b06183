"""Sentences that give a value to something that usually has one at a time: "Ana lives in Rome"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tierscope_core.text import cues
from tierscope_core.text.lexicon import CHOICE, MANY, MONTHS, SINGLE, WEEKDAYS
from tierscope_core.text.remarks import NAME, Remark
from tierscope_core.text.terms import is_number, term_set, terms


class Assignment(NamedTuple):
    """A value given to an attribute. Assignments with one `key` compete."""

    key: tuple[object, ...]
    name: str
    value: frozenset[str]
    sure: bool = True


_NAMED = r"(?:the )?(?!(?:an?|my|his|her|their|home) )(?P<value>\w[^;!]*)"
_PHRASES = {
    "home": (
        r"\b(?:(?:lives?|living|resides?|residing|based|settled) (?:now )?(?:in|at)"
        rf"|(?:moved|relocated)(?: back| from [\w ]{{1,40}}?)? to) {_NAMED}"
    ),
    "employer": (
        r"\b(?:(?:works?|working|employed|job)(?: now)?(?: as an? [\w -]{1,40}?)? (?:at|for|by)"
        rf"|(?:changed|switched) jobs to) {_NAMED}"
    ),
    "job": r"\b(?:works?|working|employed)(?: now)?(?: (?:at|for) [\w ]{1,40}?)? as an? (?P<value>[^;,!]+)",
    "birthplace": r"\bborn in (?P<value>(?!\d)[^;!]+)",
    "age": r"\b(?:is|am|I'm|turned)(?: now)? (?P<value>\d+)(?: years? old|\W*$)",
    "diet": r"\b(?:is|am|I'm|became|went)(?: now)?(?: an?)? (?P<value>vegan|vegetarian|pescatarian)\b",
    "marital status": (
        r"\b(?:is|am|I'm|got)(?: now)? (?P<value>single|married|divorced|engaged|widowed)\b(?!-)"
    ),
    "car": r"\bdrives?(?: now)? an? (?P<value>[^;,!]+)",
    "plan": r"\b(?:is on|am on|I'm on|is now on|(?:up|down)graded to) the (?P<value>\w+) (?:plan|tier)\b",
}
_PATTERNS = {name: re.compile(pattern, re.IGNORECASE) for name, pattern in _PHRASES.items()}
_TRIGGERS = {
    name: frozenset(spellings.split())
    for name, spellings in {
        "home": "live lives living reside resides residing based settled moved relocated",
        "employer": "work works working employed job jobs",
        "job": "work works working employed",
        "birthplace": "born",
        "age": "old turned",
        "diet": "vegan vegetarian pescatarian",
        "marital status": "single married divorced engaged widowed",
        "car": "drive drives",
        "plan": "plan tier",
    }.items()
}
"""A pattern is tried only on a sentence with one of its words."""
_ANY_TRIGGER = frozenset[str]().union(*_TRIGGERS.values())
_PROPER = ("home", "employer", "birthplace")
"""The attributes whose value is a proper name."""
_IS_NAMED = re.compile(r" is (?:named|called) ")
_COPULA = re.compile(r"(?P<subject>[^:=,]{2,70}?)(?: is| (?:has |was )?changed to|:| =) (?P<value>.+)")
_VALUE_END = re.compile(r" (?:and|but|with|as|since|because|where|which|who|now|in|at|for|from|last|after) ")
_NOT_NOW = re.compile(
    r"\b(?:used to|wants?|plans? to|planning|hop(?:es?|ing)|thinking|considering|might|would|will|if|was"
    r"(?! born)|were|until)\b"
)
_PART_TIME = re.compile(r"\b(?:summers?|winters?|weekends?|weekdays|part[- ]time|during)\b")
_LONGEST_SUBJECT = 5


def assignments(remark: Remark, own: frozenset[str]) -> Iterator[Assignment]:
    if remark.negated:
        return
    text = remark.text.replace("’", "'")
    if triggers := _ANY_TRIGGER & remark.spelled:
        for name, pattern in _PATTERNS.items():
            found = pattern.search(text) if triggers & _TRIGGERS[name] else None
            if found and (assignment := _phrased(name, found, remark, own)):
                yield assignment
    if not ({"is", "changed"} & remark.spelled or ":" in text or "=" in text):
        return
    if (found := _COPULA.match(_IS_NAMED.sub(" name is ", text))) and (
        assignment := _stated(found, remark, own)
    ):
        yield assignment


def _phrased(name: str, found: re.Match[str], remark: Remark, own: frozenset[str]) -> Assignment | None:
    before = found.string[: found.start()]
    if _NOT_NOW.search(before + found[0].split()[0]) or not cues.HISTORY.isdisjoint(before.lower().split()):
        return None
    if name in _PROPER and found["value"][0].islower() and not found.string.islower():
        return None
    if remark.adds or _PART_TIME.search(found.string):
        return None
    # In "Ana moved to Rome and works at Acme", the subject is that of the first clause.
    clause = re.split(r"\b(?:lives?|works?|moved|is|has|and)\b", before.rpartition(", ")[2], maxsplit=1)[0]
    subject = term_set(clause) - own - cues.IDLE
    value = term_set(_VALUE_END.split(found["value"], maxsplit=1)[0])
    value = value - cues.IDLE or value
    if not value or value <= MONTHS | WEEKDAYS or (not subject and _is_third_party(clause)):
        return None
    if name in ("home", "employer") and len(value) < 3 and any(map(is_number, value)):
        return None  # "Works at 9" and "moved to 3 pm" give a time.
    # A street lies in a town, and a town in a country, so only places of one scale compete.
    scale = (any(map(is_number, value)), value <= cues.REGIONS) if name in ("home", "birthplace") else None
    return Assignment((name, subject, scale), name, value, MANY.isdisjoint(subject) or len(subject) > 1)


def _is_third_party(clause: str) -> bool:
    return not {"who", "which", "that", "it"}.isdisjoint(clause.lower().split())


def _stated(found: re.Match[str], remark: Remark, own: frozenset[str]) -> Assignment | None:
    """Read "Ana's phone number is 555 0100" and "Time zone: CET"."""
    subject = [term for term in terms(found["subject"]) if term not in own and term not in ("new", "current")]
    if not 0 < len(subject) <= _LONGEST_SUBJECT or remark.adds or _NOT_NOW.search(found["subject"]):
        return None
    lowered = found["subject"].lower().split()
    if lowered[0] in ("a", "an", "one") or not {"that", "who", "old", "previous", "former"}.isdisjoint(
        lowered
    ):
        return None
    said = terms(found["value"])
    value = frozenset(said) - cues.IDLE - own
    if not value:
        return None
    name = found["subject"].rpartition("'s ")[2].removeprefix("My ").removeprefix("The ").lower()
    key = tuple(subject)
    if not CHOICE.isdisjoint(subject[:-1]) and subject[0] in CHOICE:
        return Assignment(key, name, value, subject[-1] != "goal")
    head = found["value"].removeprefix("now ").split()[0]
    if subject[-1] in SINGLE and (head[0].isupper() or any(map(is_number, said[:2])) or len(said) == 1):
        # "The manager is Ana" and "the manager is strict" do not compete.
        names = remark.values.get(NAME, set())
        sort = (
            "number" if any(map(is_number, said)) else "name" if value & names else cues.KIND_OF.get(said[0])
        )
        return Assignment((*key, sort), name, value, sort is not None)
    if len(said) == 1 and said[0] in cues.KIND_OF and MANY.isdisjoint(subject):
        return Assignment((*key, cues.KIND_OF[said[0]]), name, value)
    return None
