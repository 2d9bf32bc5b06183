"""Keeping up with sources that come and go, without letting one hold up the others."""

import math
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from threading import Thread
from time import monotonic

from tierscope.sources.discovery import UnknownUrl, attach_url
from tierscope.sources.locations import without_secrets
from tierscope.sources.status import Health, Pulse, pulse_of
from tierscope_core.backend import Store
from tierscope_core.errors import SourceError
from tierscope_core.settings import Settings

PATIENCE_SECONDS = 0.1
PATIENCE_AT_START_SECONDS = 2.0
SLOW_SECONDS = 1.5
DOWN_SECONDS = 5.0
FIRST_RETRY_SECONDS = 0.5
LONGEST_RETRY_SECONDS = 10.0


@dataclass(frozen=True)
class _Answer:
    store: Store
    version: Hashable
    seconds: float


class Line:
    """The link to one source. It asks one question at a time, in a thread of its own."""

    def __init__(self, location: str, store: Store | None, connect: Callable[[], Store] | None) -> None:
        """Only a server has `connect`. A file stays attached, whatever it answers."""
        self.location, self.store = location, store
        self.version: Hashable = None
        self.problem = None if store else f"{location}: connecting…"
        self.question: Future[_Answer] | None = None
        self._connect = connect
        self._broken = store is None
        self._slow = False
        self._asked_at = self._retry_at = -math.inf
        self._rest = FIRST_RETRY_SECONDS

    @property
    def health(self) -> Health:
        return "down" if self.problem else "slow" if self._slow else "live"

    @property
    def away(self) -> bool:
        return bool(self._connect and self.problem)

    def ask(self) -> bool:
        """Whether a new question went out."""
        if self.question or monotonic() < self._retry_at:
            return False
        self.question, self._asked_at = Future(), monotonic()
        # Not a pool, whose threads are joined at exit: a server that hangs would keep the process alive.
        Thread(target=self._answer, args=(self.question,), daemon=True).start()
        return True

    def listen(self) -> None:
        if self.question is None:
            return
        if not self.question.done():
            self._judge(monotonic() - self._asked_at)
            return
        question, self.question = self.question, None
        try:
            answer = question.result()
        except SourceError as error:
            self._fail(error)
            return
        if self.store and self.store is not answer.store:
            self.store.close()
        self.store, self.location, self.version = answer.store, answer.store.location, answer.version
        self.problem, self._slow, self._broken, self._rest = None, False, False, FIRST_RETRY_SECONDS
        self._judge(answer.seconds)

    def close(self) -> None:
        """A store is never closed under a question."""
        question, store, self.question, self._retry_at = self.question, self.store, None, math.inf

        def let_go(_: object = None) -> None:
            if question and not question.exception() and question.result().store is not store:
                question.result().store.close()
            if store:
                store.close()

        if question and wait([question], PATIENCE_SECONDS if self._connect else None).not_done:
            question.add_done_callback(let_go)
        else:
            let_go()

    def _judge(self, seconds: float) -> None:
        self._slow |= seconds > SLOW_SECONDS
        if self._connect and seconds > DOWN_SECONDS:
            self.problem = f"{self.location}: no answer within {DOWN_SECONDS:g} seconds."

    def _fail(self, error: SourceError) -> None:
        self.problem, self.version = str(error), None
        if self._connect:
            self._broken, self._retry_at = True, monotonic() + self._rest
            self._rest = min(2 * self._rest, LONGEST_RETRY_SECONDS)
            if self.location not in self.problem:
                self.problem = f"{self.location}: {error}"

    def _answer(self, question: Future[_Answer]) -> None:
        held = store = self.store
        try:
            # Attached afresh, so that a backend need not mend a dead connection.
            if self._broken and self._connect:
                store = self._connect()
            assert store is not None
            started = monotonic()
            question.set_result(_Answer(store, store.version(), monotonic() - started))
        except Exception as error:
            if store and store is not held:
                with suppress(SourceError):
                    store.close()
            question.set_exception(error)


class Lines:
    def __init__(self, files: Sequence[Store], urls: Sequence[str], settings: Settings) -> None:
        """Raises `SourceError` for a URL that no backend reads, since waiting would not help."""
        self.all = [Line(store.location, store, None) for store in files] + [
            Line(without_secrets(url), None, partial(attach_url, url, settings))
            for url in dict.fromkeys(urls)
        ]
        for question in wait(self._ask(), PATIENCE_AT_START_SECONDS).done:
            if isinstance(error := question.exception(), UnknownUrl):
                self.close()
                raise error
        self._listen()

    @property
    def stores(self) -> list[Store]:
        """Those that can be read now, each once."""
        return list({line.location: line.store for line in self.all if line.store and not line.away}.values())

    @property
    def away(self) -> tuple[str, ...]:
        return tuple(line.location for line in self.all if line.away)

    def poll(self) -> None:
        """What has not answered in a moment is heard at a later poll."""
        self._listen()
        wait(self._ask(), PATIENCE_SECONDS)
        self._listen()

    def close(self) -> None:
        for line in self.all:
            line.close()

    def pulse(self) -> Pulse:
        """As of the last `poll`."""
        return pulse_of(
            [(line.store, line.version) for line in self.all if line.store and not line.away],
            [line.problem for line in self.all if line.problem],
            {line.location: line.health for line in self.all},
        )

    def _ask(self) -> list[Future[_Answer]]:
        return [line.question for line in self.all if line.ask() and line.question]

    def _listen(self) -> None:
        for line in self.all:
            line.listen()
