"""The recorded requests that carried a fact."""

from collections.abc import Iterator, Sequence
from functools import cache

from tierscope.context.fact_lines import fact_lines, spoken_in
from tierscope.context.parts import message_parts
from tierscope.context.turns import TurnRequests
from tierscope.index.index import Index
from tierscope_core.context import FactUse
from tierscope_core.facts import Fact
from tierscope_core.history import History
from tierscope_core.messages import Message
from tierscope_core.recordings import ContextReader, SentRequest
from tierscope_core.text.terms import folded


def threads_quoting(fact: Fact, readers: Sequence[ContextReader]) -> list[str]:
    if not (readers and fact.text):
        return []
    words = _plain_words(fact)
    found = (t for reader in readers for t in reader.threads_sending(lambda text: _has_all(text, words)))
    return list(dict.fromkeys(found))


def uses_in(fact: Fact, recorded: Sequence[SentRequest], history: History, index: Index) -> Iterator[FactUse]:
    """It uses `fact_lines`, so that it always agrees with the lines marked in a context."""
    index.update_facts()
    turns = {
        r.id: turn for turn, requests in TurnRequests(history, recorded).by_turn.items() for r in requests
    }
    spoken, words = spoken_in(life.message for life in history.lives), _plain_words(fact)
    may_quote = cache(lambda text: _has_all(text, words))

    def carries(message: Message, request: SentRequest) -> bool:
        parts = message_parts(message, history.turn_of(message))
        lines = (line for part in parts for line in fact_lines(part, request, spoken, history, index))
        return any(_is_same(found, fact) for _, _, found in lines)

    for request in recorded:
        if fact.created_at and request.at and request.at < fact.created_at:
            continue
        if any(may_quote(message.text) and carries(message, request) for message in request.messages):
            yield FactUse(
                thread=request.thread,
                turn=turns.get(request.id),
                at=request.at,
                owner=request.owner or history.thread.owner,
            )


def _plain_words(fact: Fact) -> list[str]:
    """The fact's plain words, which look the same whether or not they are escaped as JSON."""
    return [folded(word) for word in (fact.text or "").split() if word.isascii() and word.isalnum()]


def _has_all(text: str, words: list[str]) -> bool:
    return all(map(folded(text).__contains__, words))


def _is_same(a: Fact, b: Fact) -> bool:
    return (a.id, a.collection, a.source) == (b.id, b.collection, b.source)
