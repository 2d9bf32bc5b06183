"""The recorder that `tierscope record` adds to every call."""

import atexit
from contextvars import ContextVar
from typing import Any

from langchain_core.tracers.context import register_configure_hook

from .handler import Recorder
from .notes import FILE, note


class _AutomaticRecorder(Recorder):
    # A process may end without warning: by SIGTERM, by `os._exit`, or as a worker of a pool that closes.
    _writes_at_once = True
    # An async call then awaits the write on a worker thread, in a copy of its context. The loop runs on.
    run_inline = False


class _MatchesOwnRecorder(type):
    def __instancecheck__(cls, handler: Any) -> bool:
        """Goes by name, since the program imports another copy of the class, maybe of another release."""
        names = ((kind.__module__.partition(".")[0], kind.__name__) for kind in type(handler).__mro__)
        if is_own := ("tierscope", "Recorder") in names:
            note(FILE, getattr(handler, "path", ""))
        return is_own


class _OwnRecorder(metaclass=_MatchesOwnRecorder):
    """LangChain leaves a global callback out of a call that already has an instance of this."""


def record_every_call(path: str) -> None:
    # No cap, since the file may belong to a recorder with a larger one.
    recorder = _AutomaticRecorder(path, max_bytes=None)
    # A default, unlike a value that is set, is seen on every thread.
    everywhere = ContextVar[Any]("tierscope_recorder", default=recorder)
    # Not inherited from the graph, so that a recorder which is set only on the model still counts.
    register_configure_hook(everywhere, inheritable=False, handle_class=_OwnRecorder)  # type: ignore[arg-type]
    atexit.register(recorder.close)
