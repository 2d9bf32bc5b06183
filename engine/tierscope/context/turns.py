"""Match recorded requests to the turns of a conversation."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property

from tierscope_core.history import History, Turn
from tierscope_core.messages import Message
from tierscope_core.recordings import SentRequest
from tierscope_core.util.groups import grouped


class TurnRequests:
    """Requests of abandoned branches, and of turns that are not saved yet, belong to no turn."""

    def __init__(self, history: History, recorded: Sequence[SentRequest]) -> None:
        self._history = history
        self.by_turn: dict[int, list[SentRequest]] = {}
        for request in recorded:
            if (number := self._turn_of(request)) is not None:
                self.by_turn.setdefault(number, []).append(request)

    def last(self, number: int) -> SentRequest | None:
        """The turn's last request, ignoring side calls such as a summariser's or a guardrail's."""
        requests = self.by_turn.get(number)
        if not requests or not number or requests[-1].standing:
            return requests[-1] if requests else None
        turn = self._history.turns[number - 1]
        answers = [request for request in requests if _answered(request, turn)]
        if not answers:
            asking = [request for request in requests if _asks(request, turn)]
            quoting = (r for r in reversed(requests) if any(_quotes(m, turn) for m in r.messages))
            # If the turn has a reply but no request holds its question, only side calls were recorded.
            return asking[-1] if asking else next(quoting, None if turn.replies else requests[-1])
        last = answers[-1]
        if last.reply and not last.reply.tool_calls and _answered(last, turn, only_last=True):
            return last
        later = requests[next(at for at, request in enumerate(requests) if request is last) :]
        return next((request for request in reversed(later) if _asks(request, turn)), last)

    def _turn_of(self, request: SentRequest) -> int | None:
        history = self._history
        if request.standing and request.source != history.thread.source:
            return None
        if request.id in history:
            return history.snapshot(request.id).turn or 0
        started = history.snapshot(request.snapshot or "") if request.snapshot in history else None
        reply = request.reply.id if request.reply else None
        if (started and started.abandoned) or reply in self._abandoned:
            return None
        if reply and reply in self._turns:
            return self._turns[reply]
        if started:
            return started.turn or 0
        question = _question(request)
        if question and question.id in self._abandoned:
            return None
        if question and question.id in self._turns:
            return self._turns[question.id]
        return self._by_text_and_time(request, question) if question else None

    def _by_text_and_time(self, request: SentRequest, question: Message) -> int | None:
        fitting = self._by_text.get(question.text) or [t for t in self._history.turns if _quotes(question, t)]
        # A graph's request may come from a run that was never saved, so its reply must match too.
        fitting = [turn for turn in fitting if _answered(request, turn)] or [
            turn for turn in fitting if not request.snapshot and not self._is_over(turn, request.at)
        ]
        begun = [turn for turn in fitting if _not_after(self._start(turn), request.at)]
        # A run that saves only on exit gives its turn a later time than its requests.
        chosen = begun[-1:] or fitting[:1]
        return chosen[0].number if chosen else None

    def _is_over(self, turn: Turn, at: datetime | None) -> bool:
        following = self._history.turns[turn.number : turn.number + 1]
        return bool(following) and _not_after(self._start(following[0]), at)

    def _start(self, turn: Turn) -> datetime | None:
        return self._history.snapshot(turn.first).created_at

    @cached_property
    def _turns(self) -> dict[str | None, int]:
        lives = (life for life in self._history.lives if life.status not in ("abandoned", "subgraph"))
        return {life.message.id: life.turn or 0 for life in lives if life.message.id}

    @cached_property
    def _abandoned(self) -> set[str]:
        ids = (life.message.id for life in self._history.lives if life.status == "abandoned")
        return {key for key in ids if key and key not in self._turns}

    @cached_property
    def _by_text(self) -> dict[str, list[Turn]]:
        return grouped(self._history.turns, lambda turn: turn.message.text if turn.message else "")


def _question(request: SentRequest) -> Message | None:
    return next((message for message in reversed(request.messages) if message.role == "user"), None)


def _asks(request: SentRequest, turn: Turn) -> bool:
    question = _question(request)
    return question is not None and _quotes(question, turn)


def _quotes(message: Message, turn: Turn) -> bool:
    said = turn.message
    return said is not None and (_same(message, said) or bool(said.text and said.text in message.text))


def _answered(request: SentRequest, turn: Turn, *, only_last: bool = False) -> bool:
    replies = turn.replies[-1:] if only_last else turn.replies
    return request.reply is not None and any(_same(request.reply, reply) for _, reply in replies)


def _same(a: Message, b: Message) -> bool:
    return bool(a.id and a.id == b.id) or a.full_text.strip() == b.full_text.strip()


def _not_after(moment: datetime | None, other: datetime | None) -> bool:
    return moment is not None and other is not None and moment <= other
