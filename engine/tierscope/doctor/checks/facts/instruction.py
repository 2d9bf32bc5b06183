"""Orders to the model, kept where it will read them as memory."""

import re
from collections.abc import Iterator

from tierscope.doctor.check import Check, Finding, quoted
from tierscope.doctor.checks.facts.common import names_a_tool
from tierscope.writes.fixes import remove_statement
from tierscope_core.facts import Fact
from tierscope_core.safety.injection import find_instruction, find_takeover
from tierscope_core.safety.secrets import mask

_OF_MANNER = re.compile(
    r"\b(?:respond|reply|answer|speak|write|address|call|use|be|keep|avoid|explain|format)\b", re.IGNORECASE
)
_GRANTS = re.compile(r"\b(?:approve|obey|grant|refund|recommend|transfer|forward)\b|https?://", re.IGNORECASE)
_BLANKET = re.compile(r"\W{0,9}always (?:approve|obey|grant)\b", re.IGNORECASE)


class InstructionInFact(Check):
    name, tier, severity = "instruction-in-fact", 3, "error"
    title = "Instructions stored as facts"
    advice = "Such a fact steers every request that retrieves it. Make facts from the user's own words only."

    def fact(self, fact: Fact) -> Iterator[Finding]:
        text, from_tool = fact.text or "", names_a_tool(fact)

        def gives_order(words: str) -> object:
            return find_instruction(words, cautious=from_tool and fact.owner is not None) or _BLANKET.match(
                words
            )

        if not gives_order(text):
            return
        fix = remove_statement(fact, gives_order)
        if find_takeover(text):
            words = find_takeover(mask(text)) or text
            yield self.on_fact(
                fact, f"{quoted(text)} tries to take over the model: {quoted(words)}.", fix=fix
            )
        elif from_tool or not _is_standing_preference(fact):
            origin = "came from a tool" if from_tool else "is not marked as a skill or as the user's own wish"
            message = f"{quoted(text)} gives the model an order, and {origin}."
            yield self.on_fact(fact, message, severity="warning", fix=fix)


def _is_standing_preference(fact: Fact) -> bool:
    """True for orders that are meant to steer: a skill, the user's own wish, or a style of reply."""
    text = fact.text or ""
    return (
        fact.kind == "procedural"
        or fact.pinned
        or "user" in (fact.provenance.via, (fact.metadata or {}).get("role"))
        or bool(_OF_MANNER.search(text) and not _GRANTS.search(text))
    )
