"""What a thread's requests have cost, turn by turn."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from tierscope.context.models import model_for, model_named_by, reported_tokens
from tierscope.context.parts import block_parts, message_parts, summary_parts
from tierscope.context.prices import token_price
from tierscope.context.tokens import COUNTED_WHOLE, tokenizer_for
from tierscope.context.turns import TurnRequests
from tierscope_core.context import Part, ThreadUsage, TurnUsage
from tierscope_core.history import History, Request
from tierscope_core.messages import Message
from tierscope_core.recordings import SentRequest
from tierscope_core.settings import Settings


def build_usage(
    history: History, recorded: Sequence[SentRequest], model: str | None, settings: Settings
) -> ThreadUsage:
    turn_requests = TurnRequests(history, recorded)
    chosen, settings = model_for(history, turn_requests.last(len(history.turns)), model, settings)
    meter = _UsageMeter(history, chosen, settings, one_model=bool(model or settings.model))
    has_price = token_price(0, chosen, settings) is not None
    turns: dict[int, TurnUsage] = {}
    for number, requests in turn_requests.by_turn.items():
        if last := turn_requests.last(number):
            # A turn takes its size from the request that is added last.
            for sent in sorted(requests, key=lambda request: request is last):
                turns[number] = meter.added(turns.get(number), number, sent)
    on_record = set(turns)
    for turn, request in history.requests():
        if turn.number not in on_record:
            turns[turn.number] = meter.added(turns.get(turn.number), turn.number, request)
    return ThreadUsage(
        thread=history.thread.id,
        model=chosen,
        exact=meter.exact and on_record == set(turns) and all(each.is_whole for each in recorded),
        turns=tuple(turns[number] for number in sorted(turns) if number or not history.turns),
        input_tokens=sum(turn.input_tokens for turn in turns.values()),
        history_tokens=sum(turn.history_tokens for turn in turns.values()),
        input_cost=meter.input_cost if has_price else None,
        history_cost=meter.history_cost if has_price else None,
    )


class _UsageMeter:
    """Adds up the tokens and the cost of a thread's requests."""

    def __init__(self, history: History, model: str | None, settings: Settings, *, one_model: bool) -> None:
        """`one_model` prices every request for `model`, whichever model it went to."""
        self._history = history
        self._model, self._settings, self._one_model = model, settings, one_model
        self.tokenizer = tokenizer_for(model)
        self.exact = self.tokenizer.exact
        self.input_cost = self.history_cost = 0.0
        # Requests share their message objects, so each message is counted only once.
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
        reported = reported_tokens(request.reply)
        paid = 0 if not charged else tokens if reported is None else reported
        price = self._price(request, paid)
        self.input_cost += paid * price
        self.history_cost += min(paid, carried) * price
        return TurnUsage(
            turn=turn,
            tokens=tokens,
            reported_tokens=reported,
            requests=charged + (before.requests if before else 0),
            input_tokens=paid + (before.input_tokens if before else 0),
            history_tokens=min(paid, carried) + (before.history_tokens if before else 0),
        )

    def _price(self, request: Request | SentRequest, tokens: int) -> float:
        price = token_price(tokens, None if self._one_model else model_named_by(request), self._settings)
        return (token_price(tokens, self._model, self._settings) or 0.0) if price is None else price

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
        texts = [part.text for part in parts]
        self.exact &= all(len(text) <= COUNTED_WHOLE for text in texts)
        return sum(self.tokenizer.count(texts))
