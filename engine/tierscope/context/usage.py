"""What a thread's requests have cost, turn by turn."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from tierscope.context.models import model_for, named_by, reported_by
from tierscope.context.parts import block_parts, message_parts, summary_parts
from tierscope.context.prices import token_price
from tierscope.context.tokens import Tokenizer, tokenizer_for
from tierscope.context.turns import Ties
from tierscope_core.context import Part, ThreadUsage, TurnUsage
from tierscope_core.history import History, Request
from tierscope_core.messages import Message
from tierscope_core.recordings import SentRequest
from tierscope_core.settings import Settings


def build_usage(
    history: History, recorded: Sequence[SentRequest], model: str | None, settings: Settings
) -> ThreadUsage:
    ties = Ties(history, recorded)
    chosen, settings = model_for(history, ties.last(len(history.turns)), model, settings)
    bill = _Bill(chosen, settings, one_model=bool(model or settings.model))
    meter = _Meter(history, tokenizer_for(chosen), bill)
    turns: dict[int, TurnUsage] = {}
    for number, requests in ties.by_turn.items():
        if last := ties.last(number):
            # The turn's size is that of the last one added.
            for sent in sorted(requests, key=lambda request: request is last):
                turns[number] = meter.added(turns.get(number), number, sent)
    on_record = set(turns)
    for turn, request in history.requests():
        if turn.number not in on_record:
            turns[turn.number] = meter.added(turns.get(turn.number), turn.number, request)
    return ThreadUsage(
        thread=history.thread.id,
        model=chosen,
        exact=meter.tokenizer.exact,
        turns=tuple(turns[number] for number in sorted(turns) if number or not history.turns),
        input_tokens=sum(turn.input_tokens for turn in turns.values()),
        history_tokens=sum(turn.history_tokens for turn in turns.values()),
        input_cost=bill.input_cost if bill.known else None,
        history_cost=bill.history_cost if bill.known else None,
    )


class _Bill:
    """Each request is priced alone, since the price depends on its size and on the model that it went to."""

    def __init__(self, model: str | None, settings: Settings, *, one_model: bool) -> None:
        self._model, self._settings, self._one_model = model, settings, one_model
        self.known = token_price(0, model, settings) is not None
        self.input_cost = self.history_cost = 0.0

    def add(self, request: Request | SentRequest, tokens: int, history_tokens: int) -> None:
        own = None if self._one_model else named_by(request)
        price = token_price(tokens, own, self._settings)
        if price is None:
            price = token_price(tokens, self._model, self._settings) or 0.0
        self.input_cost += tokens * price
        self.history_cost += history_tokens * price


class _Meter:
    """Requests repeat their messages, so each message is counted once and then looked up as an object."""

    def __init__(self, history: History, tokenizer: Tokenizer, bill: _Bill) -> None:
        self.tokenizer = tokenizer
        self._history = history
        self._bill = bill
        self._sizes: dict[int, int] = {}

    def added(self, before: TurnUsage | None, turn: int, request: Request | SentRequest) -> TurnUsage:
        sizes, messages = self._sizes, request.messages
        for message in [message for message in messages if id(message) not in sizes]:
            sizes[id(message)] = self._count(message_parts(message, None))
        tokens = sum(map(sizes.__getitem__, map(id, messages)))
        if isinstance(request, SentRequest):
            prompt = takewhile(lambda message: message.role == "system" and not message.summary, messages)
            carried = tokens - sum(sizes[id(message)] for message in prompt)
            tokens += self._count(block_parts(request))
            charged = not request.error
        else:
            carried = tokens = tokens + self._count(summary_parts(request))
            charged = request.reply is not None
        carried = max(0, carried - self._said_in(turn, messages))
        reported = reported_by(request.reply)
        paid = 0 if not charged else tokens if reported is None else reported
        self._bill.add(request, paid, min(paid, carried))
        return TurnUsage(
            turn=turn,
            tokens=tokens,
            reported_tokens=reported,
            requests=charged + (before.requests if before else 0),
            input_tokens=paid + (before.input_tokens if before else 0),
            history_tokens=min(paid, carried) + (before.history_tokens if before else 0),
        )

    def _said_in(self, turn: int, messages: Sequence[Message]) -> int:
        tokens = 0
        for message in reversed(messages):
            said_in = self._history.turn_of(message)
            if message.summary or said_in not in (turn, None):
                break
            tokens += self._sizes[id(message)]
            if message.role == "user":
                break
        return tokens

    def _count(self, parts: Iterable[Part]) -> int:
        return sum(self.tokenizer.count([part.text for part in parts]))
