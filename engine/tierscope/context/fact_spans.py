"""Which stretches of a request's text are long-term facts."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime

from msgspec import structs

from tierscope.index.index import Index
from tierscope.ledger.memory import OwnerMemory, lines_of
from tierscope_core.facts import Fact
from tierscope_core.text.terms import folded, terms

Span = tuple[int, int, Fact]

_SHORT_TERMS, _SHORT_WORDS = 2, 3
"""A fact with no more terms and no more words than this turns up in any text by chance."""
_REACH = 200
_ESCAPE = re.compile(r"""\\(?:u([0-9a-fA-F]{4})|[nrt]|([\\"'/]))""")
_GAP = r"(?:\s|\\+[nrt])+"
_MID_WORD = re.compile(r"(?<!\\)[0-9A-Za-zÀ-ɏ]\Z")
_WORD_GOES_ON = re.compile(r"[0-9A-Za-zÀ-ɏ]|(?<=\d)[.,:]\d")
_ITEM_OPENS = re.compile(r"""(?:^|\n|\\n|[:;|•>]|[\[,:]\s*\\*["'])\s*(?:[-*+]|\d+[.)]|\[[^]\n]*])?\s*\Z""")
_ITEM_CLOSES = re.compile(r"""[ \t.]*(?:$|[\r\n;|(\[<]|\\+[rn]|\\*["']\s*[],}])""")


def fact_spans(
    index: Index,
    text: str,
    owner: str | None,
    before: datetime | None,
    source: str | None = None,
    doubtful: Callable[[Fact], bool] = lambda fact: False,
    memory: OwnerMemory | None = None,
) -> list[Span]:
    """The facts that stand in `text` word for word, up to case, spacing and JSON escaping, in order.

    Spans do not overlap: the longer fact wins. Of facts with one text, `owner`'s wins, then a live one,
    then one in the store at `source`. A `doubtful` one goes last. With `memory`, a fact has the text that it
    had then, and each of its lines is a span.
    """
    alike: defaultdict[str, list[Fact]] = defaultdict(list)
    vouched_for: set[str] = set()
    # A tool's JSON often lies inside other JSON.
    once = _unescaped(text)
    twice = _unescaped(once)
    for spelling in dict.fromkeys([text, once, twice]):
        for fact in index.facts_quoted_in(spelling, before=before):
            if not (memory and fact.key in memory.traced):
                alike[" ".join(folded(fact.text or "").split())].append(fact)
    for version in memory.shown_in(twice, before) if memory else ():
        is_plain = version.values == (version.text,) and not (memory and memory.is_traced(version))
        for line in () if is_plain else lines_of(version):
            vouched_for.add(line)
            alike[" ".join(folded(line).split())].append(structs.replace(version.fact, text=line))

    def standing(fact: Fact) -> tuple[bool, bool, bool, bool, float]:
        live = before is None or not (fact.expired(before) or fact.invalidated(before))
        written = fact.created_at.timestamp() if fact.created_at else 0
        return not doubtful(fact), fact.owner == owner, live, fact.source == source, written

    found = [
        span for facts in alike.values() for span in _places(max(facts, key=standing), text, vouched_for)
    ]
    taken, spans = bytearray(len(text)), []
    for start, end, fact in sorted(found, key=lambda span: (span[0] - span[1], span[0])):
        if taken.find(1, start, end) < 0:
            taken[start:end] = b"\1" * (end - start)
            spans.append((start, end, fact))
    return sorted(spans, key=lambda span: span[0])


def _places(fact: Fact, text: str, vouched_for: set[str]) -> Iterator[Span]:
    """`vouched_for` are the texts that the ledger has seen to be there, however short."""
    words = unicodedata.normalize("NFC", fact.text or "").split()
    short = (
        fact.text not in vouched_for
        and len(words) <= _SHORT_WORDS
        and len(terms(fact.text or "")) <= _SHORT_TERMS
    )
    pattern = _GAP.join("".join(map(_spellings, word)) for word in words)
    for match in re.finditer(pattern, text, re.IGNORECASE):
        start, end = match.span()
        lead = text[max(0, start - _REACH) : start]
        if short:
            fits = bool(_ITEM_OPENS.search(lead) and _ITEM_CLOSES.match(text, end))
        else:
            fits = not (text[start].isalnum() and _MID_WORD.search(lead)) and not (
                text[end - 1].isalnum() and _WORD_GOES_ON.match(text, end)
            )
        if fits:
            yield start, end, fact


def _spellings(character: str) -> str:
    """A pattern for the character as it is, and as JSON writes it."""
    if character == "\\":
        return r"\\+"
    if character in "\"'/":
        return rf"\\*{character}"
    if character.isascii():
        return re.escape(character)
    cases = sorted({character, character.lower(), character.upper()})
    escaped = (json.dumps(case)[1:-1].replace("\\", r"\\+") for case in cases)
    plain = map(re.escape, [*cases, unicodedata.normalize("NFD", character)])
    return f"(?:{'|'.join(dict.fromkeys([*plain, *escaped]))})"


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)) if match[1] else match[2] or " ", text)
