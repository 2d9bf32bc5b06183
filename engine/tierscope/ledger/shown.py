"""Which facts a result shows."""

import re
from collections.abc import Sequence
from datetime import datetime

from tierscope.ledger import texts
from tierscope.ledger.lookup import FactLookup
from tierscope.ledger.texts import phrase
from tierscope_core.facts import Fact
from tierscope_core.util.times import seconds

_MOST_LINES = 30
_TELLING_TERMS = 3
_LONGEST_LINE = 500
_NAME, _MOST_NAMES = re.compile(r"(?<=[a-z] )[A-Z0-9][\w-]+"), 3
_PIECES = re.compile(r"[:=;|()\[\]]")


def stored_in(text: str, index: FactLookup, before: datetime | None) -> list[Fact]:
    """The facts that a text may show: word for word, or by a value of a fact that has no text of its own."""
    found = index.facts_quoted_in(text, before=before)
    for line in texts.items(text)[:_MOST_LINES]:
        longest = max(_PIECES.split(line), key=len)
        for fact in index.facts_holding(longest) if len(line) < _LONGEST_LINE else ():
            is_older = not (before and fact.created_at and fact.created_at > before)
            if is_older and texts.is_rendered(fact) and phrase(longest) in map(phrase, texts.values_of(fact)):
                found.append(fact)
        # In prose, a short value comes with its key: "their city is Porto".
        for name in _NAME.findall(line[:_LONGEST_LINE])[:_MOST_NAMES]:
            keyed = (
                fact
                for fact in index.facts_holding(name)
                if phrase(fact.id) in phrase(line) and phrase(fact.id).strip()
            )
            found += (fact for fact in keyed if not (before and seconds(fact.created_at) > seconds(before)))
    return found


def is_shown(text: str, names: set[str], result: str, asked: Sequence[str]) -> bool:
    """Whether a result has a fact's text. A short one must be an item by itself, or come with its key."""
    wanted = phrase(text)
    if not wanted.strip() or wanted not in phrase(result):
        return False
    if len(wanted.split()) >= _TELLING_TERMS or any(phrase(name) in phrase(result) for name in names):
        return True
    pieces = (piece for item in texts.items(result) for piece in _PIECES.split(item))
    return not names.isdisjoint(asked) or wanted in map(phrase, pieces)
