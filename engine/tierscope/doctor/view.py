"""One thread, as every check sees it. Each part is worked out once, and only if a check asks."""

from functools import cached_property
from typing import TYPE_CHECKING

from tierscope.attached import Attached
from tierscope.contexts.models import model_for
from tierscope.contexts.ties import Ties
from tierscope.threads import Threads
from tierscope_core.history import History, Request
from tierscope_core.prices import window_of
from tierscope_core.recordings import SentRequest
from tierscope_core.threads import Thread, ThreadState

if TYPE_CHECKING:
    from tierscope_core.context import Context, ThreadUsage


class ThreadView:
    def __init__(self, thread: Thread, threads: Threads, attached: Attached) -> None:
        self.id = thread.id
        self.thread = thread
        self._threads = threads
        self._attached = attached

    @cached_property
    def history(self) -> History:
        return self._threads.timeline(self.thread)

    @cached_property
    def head(self) -> ThreadState:
        return self.state(self.history.head)

    def state(self, snapshot: str) -> ThreadState:
        return self._threads.show(self.thread, snapshot)

    @cached_property
    def checkpointed(self) -> bool:
        """False for a thread that only a recording knows."""
        return any(s.threads and s.location == self.thread.source for s in self._attached.stores)

    @cached_property
    def recorded(self) -> list[SentRequest]:
        return self._threads.recorded(self.id)

    @cached_property
    def ties(self) -> Ties:
        return Ties(self.history, self.recorded)

    def request(self, turn: int) -> Request | SentRequest:
        """A turn's last request, recorded or else rebuilt. No token is counted for it."""
        return self.ties.last(turn) or self.history.request(turn)

    @cached_property
    def last_request(self) -> Request | SentRequest:
        return self.request(len(self.history.turns))

    @cached_property
    def window(self) -> int | None:
        return window_of(*model_for(self.history, self.last_request, None, self._attached.settings))

    @cached_property
    def context(self) -> "Context":
        """The last request, with its tokens counted."""
        return self._threads.context(self.thread)

    @cached_property
    def usage(self) -> "ThreadUsage":
        return self._threads.usage(self.thread)
