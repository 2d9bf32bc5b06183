"""The facts and summaries that a reply leans on, although memory itself casts doubt on them."""

from collections.abc import Iterator

from tierscope.why.answers import replaced_by
from tierscope.why.exchanges import Exchange
from tierscope.why.knowledge import Knowledge, Known, values_of
from tierscope_core.text.likeness import Meaning
from tierscope_core.text.misstatements import misstatement
from tierscope_core.text.statements import Statement
from tierscope_core.text.terms import term_set

_MOST = 3


def doubtful_claims(exchange: Exchange, knowledge: Knowledge, meaning: Meaning | None) -> list[str]:
    looked_up = (each.message.text for each in exchange.results if not knowledge.memory.is_echo(each))
    replied = term_set(exchange.reply)
    own_words = knowledge.telling(replied) - term_set(" ".join([exchange.question, *looked_up]))
    found = {
        known.text: None
        for known in reversed(knowledge.sharing(own_words, exchange))
        if known.kind != "user"
        and _leans_on(replied, own_words, known.statement, known.telling)
        and _is_in_doubt(known, exchange, knowledge, meaning)
    }
    return [*found, *_foreign(exchange, knowledge, replied, own_words)][:_MOST]


def _leans_on(
    replied: frozenset[str], own_words: frozenset[str], claim: Statement, telling: frozenset[str]
) -> bool:
    if values := values_of(claim) & telling:
        return bool(values & own_words) and 2 * len(values & replied) >= len(values)
    return bool(telling & own_words) and 2 * len(telling & replied) >= len(telling)


def _is_in_doubt(known: Known, exchange: Exchange, knowledge: Knowledge, meaning: Meaning | None) -> bool:
    version, owner, replied = known.version, knowledge.owner, term_set(exchange.reply)
    if version and exchange.at:
        fact = version.fact
        if fact.expired(exchange.at) or fact.invalidated(exchange.at):
            return True
        if version.had_ended(exchange.at):
            return not any(
                each.version and not each.version.had_ended(exchange.at) and known.telling <= each.telling
                for each in knowledge.sharing(known.telling, exchange)
            )
    if (newer := replaced_by(known, exchange, knowledge, meaning)) and not (
        values_of(newer.statement) - known.telling
    ) & replied:
        return True
    heard = [
        each
        for each in knowledge.sharing(known.telling, exchange)
        if each.kind == "user" and each.said and each.at <= known.at + 1
    ]
    source = max(heard, key=lambda each: (len(each.telling & known.telling), each.at), default=None)
    if source is None or source.said is None:
        return known.kind == "summary" or knowledge.came_from_another(known)
    return bool(misstatement(known.text, source.said.message.text, owner, meaning))


def _foreign(
    exchange: Exchange, knowledge: Knowledge, replied: frozenset[str], own_words: frozenset[str]
) -> Iterator[str]:
    for known in knowledge.leaked(own_words, exchange):
        if _leans_on(replied, own_words, known.statement, known.telling):
            yield known.text
