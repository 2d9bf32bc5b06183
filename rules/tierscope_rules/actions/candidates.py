"""What `promote` and `consolidate` have in common."""

import json
import uuid
from collections.abc import Iterable

from tierscope_core.facts import Fact
from tierscope_core.safety.injection import looks_like_instruction
from tierscope_core.safety.secrets import may_be_secret
from tierscope_core.text.groups import Known
from tierscope_core.text.terms import sentences, wording
from tierscope_rules.decisions import Skipped
from tierscope_rules.skips import Skips

ASKS_FOR_REVIEW = "the rule asks for review"
DECLINED = "a person or a rule has already removed or rejected these words"

_LONGEST_FACT = 100_000
_NAMESPACE = uuid.UUID("6f0c1d0e-5b0a-4c57-9d53-7d2f4f6a8e11")


class RuleSkips:
    """What one rule passes by. A record counts once for each reason, however often it is met."""

    def __init__(self, rule: str) -> None:
        self._rule = rule
        self._met: set[tuple[str, str]] = set()

    def add(self, reason: str, *ids: str) -> None:
        self._met.update((reason, record) for record in ids)

    def listed(self) -> list[Skipped]:
        skips = Skips()
        for reason, record in self._met:
            skips.add(self._rule, reason, record)
        return skips.listed()


def candidate_id(text: str, *scope: str) -> str:
    return str(uuid.uuid5(_NAMESPACE, json.dumps([*scope, wording(text)])))


def danger_in(text: str) -> str | None:
    """Why no rule may write this text unseen."""
    if may_be_secret(text):
        return "it looks like a secret"
    if looks_like_instruction(text, cautious=True):
        return "it looks like an instruction to the model"
    return None


def known_from(facts: Iterable[Fact], owner: str) -> Known:
    """What these facts say, as wholes and sentence by sentence. Whole documents are left out."""
    said = (fact.text for fact in facts if fact.text and len(fact.text) <= _LONGEST_FACT)
    texts = {part for text in said for part in (text, *sentences(text))}
    return Known(owner, texts)


def json_list(values: Iterable[str | None]) -> str:
    """Some stores take no lists in metadata."""
    return json.dumps([value for value in dict.fromkeys(values) if value], ensure_ascii=False)
