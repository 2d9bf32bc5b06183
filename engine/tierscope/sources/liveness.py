"""Watch sources that may be slow or go down, without letting one hold up the others."""

import math
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from itertools import zip_longest
from threading import Thread
from time import monotonic
from typing import NamedTuple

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


class _CheckResult(NamedTuple):
    stores: Sequence[Store]
    versions: Sequence[Hashable]
    seconds: float


class SourceLink:
    """The link to one source. It runs one check at a time, in a thread of its own."""

    def __init__(
        self, location: str, stores: Sequence[Store], connect: Callable[[], list[Store]] | None
    ) -> None:
        """Only a server has `connect`. A file stays attached even if its check fails."""
        self.location, self.stores = location, stores
        self.versions: Sequence[Hashable] = ()
        self.problem = None if stores else f"{location}: connecting…"
        self.pending: Future[_CheckResult] | None = None
        self._connect = connect
        self._broken = not stores
        self._slow = False
        self._started_at = self._retry_at = -math.inf
        self._retry_delay = FIRST_RETRY_SECONDS

    @property
    def health(self) -> Health:
        return "down" if self.problem else "slow" if self._slow else "live"

    @property
    def away(self) -> bool:
        return bool(self._connect and self.problem)

    def start_check(self) -> bool:
        """Return whether a new check was started."""
        if self.pending or monotonic() < self._retry_at:
            return False
        self.pending, self._started_at = Future(), monotonic()
        # Not a pool, whose threads are joined at exit: a server that hangs would keep the process alive.
        Thread(target=self._check, args=(self.pending,), daemon=True).start()
        return True

    def collect(self) -> None:
        if self.pending is None:
            return
        if not self.pending.done():
            self._note_delay(monotonic() - self._started_at)
            return
        pending, self.pending = self.pending, None
        try:
            result = pending.result()
        except SourceError as error:
            self._fail(error)
            return
        if self.stores is not result.stores:
            _close(self.stores)
        self.stores, self.location, self.versions = result.stores, result.stores[0].location, result.versions
        self.problem, self._slow, self._broken, self._retry_delay = None, False, False, FIRST_RETRY_SECONDS
        self._note_delay(result.seconds)

    def close(self) -> None:
        """If a check is still running, the store is closed when that ends."""
        pending, stores, self.pending, self._retry_at = self.pending, self.stores, None, math.inf

        def release(_: object = None) -> None:
            if pending and not pending.exception() and pending.result().stores is not stores:
                _close(pending.result().stores)
            _close(stores)

        if pending and wait([pending], PATIENCE_SECONDS if self._connect else None).not_done:
            pending.add_done_callback(release)
        else:
            release()

    def _note_delay(self, seconds: float) -> None:
        self._slow |= seconds > SLOW_SECONDS
        if self._connect and seconds > DOWN_SECONDS:
            self.problem = f"{self.location}: no answer within {DOWN_SECONDS:g} seconds."

    def _fail(self, error: SourceError) -> None:
        self.problem, self.versions = str(error), ()
        if self._connect:
            self._broken, self._retry_at = True, monotonic() + self._retry_delay
            self._retry_delay = min(2 * self._retry_delay, LONGEST_RETRY_SECONDS)
            if self.location not in self.problem:
                self.problem = f"{self.location}: {error}"

    def _check(self, pending: Future[_CheckResult]) -> None:
        held = stores = self.stores
        try:
            # Attach afresh, so that backends need not repair dead connections.
            if self._broken and self._connect:
                stores = self._connect()
            started = monotonic()
            pending.set_result(
                _CheckResult(stores, [each.version() for each in stores], monotonic() - started)
            )
        except Exception as error:
            if stores is not held:
                with suppress(SourceError):
                    _close(stores)
            pending.set_exception(error)


def _close(stores: Sequence[Store]) -> None:
    for store in stores:
        store.close()


class SourceMonitor:
    def __init__(self, files: Sequence[Store], urls: Sequence[str], settings: Settings) -> None:
        """Raises `SourceError` for a URL that no backend reads, since waiting would not help."""
        self.links = [SourceLink(store.location, [store], None) for store in files] + [
            SourceLink(without_secrets(url), (), partial(attach_url, url, settings))
            for url in dict.fromkeys(urls)
        ]
        for pending in wait(self._start_checks(), PATIENCE_AT_START_SECONDS).done:
            if isinstance(error := pending.exception(), UnknownUrl):
                self.close()
                raise error
        self._collect()

    @property
    def stores(self) -> list[Store]:
        """The stores that can be read now, each once."""
        by_location = {store.location: store for link in self.links if not link.away for store in link.stores}
        return [*by_location.values()]

    @property
    def away(self) -> tuple[str, ...]:
        return tuple(link.location for link in self.links if link.away)

    def poll(self) -> None:
        """Wait only briefly. A check that takes longer is collected at a later poll."""
        self._collect()
        wait(self._start_checks(), PATIENCE_SECONDS)
        self._collect()

    def close(self) -> None:
        for link in self.links:
            link.close()

    def pulse(self) -> Pulse:
        """As of the last `poll`."""
        return pulse_of(
            [
                pair
                for link in self.links
                if not link.away
                for pair in zip_longest(link.stores, link.versions)
            ],
            [link.problem for link in self.links if link.problem],
            {link.location: link.health for link in self.links},
        )

    def _start_checks(self) -> list[Future[_CheckResult]]:
        return [link.pending for link in self.links if link.start_check() and link.pending]

    def _collect(self) -> None:
        for link in self.links:
            link.collect()
