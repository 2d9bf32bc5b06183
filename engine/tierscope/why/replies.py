"""A reply beside its owner's memory: what it leans on, and what it is at odds with."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from tierscope.why.answers import gives, other_value, replaced_by
from tierscope.why.exchanges import Exchange
from tierscope.why.knowledge import Knowledge, Known, is_asking
from tierscope_core.text.clauses import clauses
from tierscope_core.text.likeness import Meaning, alike
from tierscope_core.text.long_texts import narrowed
from tierscope_core.text.misstatements import is_against, is_of_another, misstatement
from tierscope_core.text.relations import conflict
from tierscope_core.text.statements import DATE, MONEY, NAME, NUMBER, Statement, read, statements, values_of
from tierscope_core.text.terms import is_number, term_set
from tierscope_core.text.thresholds import RELATED, SPECIFIC, Certainty

_MOST_CLAIMS, _MOST_CLAUSES = 3, 8


class Reply:
    def __init__(
        self, exchange: Exchange, knowledge: Knowledge, meaning: Meaning | None, *, is_of_oneself: bool
    ) -> None:
        """`is_of_oneself` says that the user's message speaks of the user."""
        self._is_of_oneself = is_of_oneself
        self._exchange, self._knowledge, self._meaning = exchange, knowledge, meaning
        looked_up = (each.message.text for each in exchange.results if not knowledge.memory.is_echo(each))
        given = (narrowed(text, exchange.reply) for text in (exchange.question, *looked_up))
        self._terms = term_set(exchange.reply)
        self._own = knowledge.telling(self._terms) - term_set(" ".join(given))
        """The words that neither the question nor an ordinary tool gave it."""

    def used(self) -> list[Known]:
        """The statements that it leans on, the latest first."""
        return [known for known in self._sharing if self._leans_on(known)]

    def claims(self, *, is_disputed: bool) -> list[str]:
        """The facts and summaries that it leans on, and those of other owners."""
        own = (known for known in self.used() if known.kind != "user")
        found = [
            known.text
            for known in own
            if (is_disputed and self._may_be_meant(known)) or self._is_in_doubt(known)
        ]
        leaked = self._knowledge.leaked(self._own, self._exchange)
        foreign = (
            each for each in leaked if self._leans_on(each) or (is_disputed and each.telling & self._own)
        )
        return [*dict.fromkeys([*(known.text for known in foreign), *found])][:_MOST_CLAIMS]

    def contradicted(self) -> Iterator[Known]:
        """What still held, although the reply offers what it shuns, or gives another number for it."""
        yield from (known for known in self.conditions() if self._offers_what_is_shunned(known, self._terms))
        for known in self._sharing:
            is_at_odds = self._offers_what_is_shunned(known, self._own) or self._has_another_number(known)
            if is_at_odds and known.kind != "summary" and not self._is_outdated(known):
                yield known

    def touched(self) -> list[Known]:
        """What is nearest to its topic, for a complaint that names none."""
        exchange, knowledge, meaning = self._exchange, self._knowledge, self._meaning
        parts = clauses(exchange.reply)[:_MOST_CLAUSES]
        scored = []
        for known in knowledge.likely(self._own, exchange):
            if known.kind != "summary":
                near = max(
                    (alike(meaning, known.text, each, knowledge.owner) for each in parts if meaning),
                    default=0,
                )
                near += RELATED / 2 * bool(known.telling & self._own) + RELATED / 2 * self.other_value(known)
                scored.append((near, known))
        fair = (known for near, known in sorted(scored, key=lambda each: -each[0]) if near >= RELATED)
        return [known for known in fair if not gives(exchange, known, knowledge, meaning)][:2]

    def disputed(self) -> list[str]:
        """Its clauses whose words the user's next message takes up."""
        taken_up = self._own & term_set(self._exchange.reaction)
        return [each for each in clauses(self._exchange.reply) if taken_up & term_set(each)][:2]

    def conditions(self) -> list[Known]:
        """What the turn's own question laid down, if the work may have gone to a subagent."""
        exchange, knowledge = self._exchange, self._knowledge
        if all(map(knowledge.memory.is_echo, exchange.results)):
            return []
        own = (
            each
            for each in knowledge.sharing(term_set(exchange.question), exchange)
            if is_asking(each, exchange)
        )
        return [*own][-2:]

    def other_value(self, known: Known) -> bool:
        return other_value(self._exchange, known)

    @cached_property
    def _sharing(self) -> list[Known]:
        found = self._knowledge.sharing(self._knowledge.telling(self._terms), self._exchange)
        return [known for known in reversed(found) if not is_asking(known, self._exchange)]

    def _leans_on(self, known: Known) -> bool:
        wanted = values_of(known.statement) & known.telling or known.telling
        numbers = set(filter(is_number, wanted))
        if numbers and numbers.isdisjoint(self._terms):
            return False
        return bool(wanted & self._own) and 2 * len(wanted & self._terms) >= len(wanted)

    def _may_be_meant(self, known: Known) -> bool:
        """An objection that takes up some of the reply's words is about those."""
        taken_up = self._own & term_set(self._exchange.reaction)
        return not taken_up or bool(taken_up & known.telling) or bool(values_of(known.statement))

    def _is_in_doubt(self, known: Known) -> bool:
        exchange, knowledge, version = self._exchange, self._knowledge, known.version
        if (
            version
            and exchange.at
            and (version.fact.expired(exchange.at) or version.fact.invalidated(exchange.at))
        ):
            return True
        alike_in_words = knowledge.sharing(known.telling, exchange)
        if version and version.had_ended(exchange.at):
            return not any(
                each.version and not each.version.had_ended(exchange.at) and known.telling <= each.telling
                for each in alike_in_words
            )
        newer = replaced_by(known, exchange, knowledge, self._meaning)
        if newer and not (values_of(newer.statement) - known.telling) & self._terms:
            return True
        # A store may date a fact to the second, and so before the message that it came from.
        heard = [each for each in alike_in_words if each.kind == "user" and each.at <= known.at + 1]
        source = max(heard, key=lambda each: (len(each.telling & known.telling), each.at), default=None)
        if source is None or source.said is None:
            if known.kind == "summary":
                return not knowledge.came_from_the_agent(known, exchange)
            return knowledge.came_from_another(known)
        numbers = [term for term in self._own & known.telling if is_number(term)]
        if any(all(number not in each.telling for each in heard) for number in numbers):
            return True
        # Without the model, one plain word for another ("by ear", "by listening") passes for a retelling.
        return bool(misstatement(known.text, source.said.message.text, knowledge.owner))

    def _is_outdated(self, known: Known) -> bool:
        """Whether anything later on its topic agrees with the reply."""
        later = (each for each in self._sharing if each.at > known.at + 1 and each.telling & known.telling)
        return any(
            self._leans_on(each) and is_against(each.statement) != is_against(known.statement)
            if is_against(known.statement)
            else self._leans_on(each)
            for each in later
        )

    def _offers_what_is_shunned(self, known: Known, offered: frozenset[str]) -> bool:
        statement = known.statement
        if not is_against(statement) or len(known.telling) > SPECIFIC or statement.time == "past":
            return False
        shunned = [term for term in statement.order if term in known.telling][-1:]
        naming = [each for each in statements(self._exchange.reply) if each.terms.intersection(shunned)]
        is_told_of = any(each.time == "past" for each in statements(self._exchange.question) if each.question)
        is_offered = offered.intersection(shunned) and not (is_told_of or any(map(is_against, naming)))
        return bool(is_offered) and (
            known.kind == "fact" or not is_of_another(read(f"I {shunned[0]}"), statement)
        )

    def _has_another_number(self, known: Known) -> bool:
        """As "your size 40" has for "shoe size 38"."""
        own = (each for each in statements(self._exchange.reply) if values_of(each) & self._own)
        if known.statement.subject and conflict([known.statement], [*own], Certainty.SURE):
            return True
        theirs = _counted(known.statement)
        if not theirs or any(number in self._terms for _, number in theirs):
            return False
        of_the_user = (
            each for each in statements(self._exchange.reply) if self._is_of_oneself or "your" in each.spelled
        )
        return any(
            word == other and number in self._own and word in known.telling
            for sentence in of_the_user
            if not sentence.question
            for word, number in _counted(sentence)
            for other, _ in theirs
        )


def _counted(statement: Statement) -> set[tuple[str, str]]:
    """Each number, with the word before it and its kind. A name may stand between: "size EU 38"."""
    kinds = {term: kind for (kind, _), held in statement.values.items() for term in held}
    orders = statement.order, [t for t in statement.order if is_number(t) or kinds.get(t) != NAME]
    return {
        (word, number)
        for order in orders
        for word, number in pairwise(order)
        if is_number(number) and not is_number(word) and kinds.get(number) in (NAME, NUMBER, MONEY, DATE)
    }
