"""Work through a list on several cores.

Threads would take turns at the interpreter, and a new process would have to import and attach everything
again. A fork has it all at once.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from itertools import cycle
from typing import BinaryIO, NoReturn, TypeVar

T = TypeVar("T")

MOST_WORKERS = 4
"""Each takes about 40 MB."""
_PIPE_BYTES = 2**20
_HEADER_BYTES = 8


def usable_cores() -> int:
    """One where a fork is unsafe: beside other threads, whose locks it would inherit, or outside Linux."""
    if sys.platform != "linux" or threading.active_count() > 1:
        return 1
    return min(MOST_WORKERS, len(os.sched_getaffinity(0)))


def forked_map(work: Callable[[T], bytes], items: Sequence[T], workers: int) -> Generator[bytes, None, None]:
    """Like `map`. Close it to end the workers. They run ahead only until their pipes are full.

    `work` must change nothing. What a worker fails to deliver is done here, so errors are raised as usual.
    """
    with ExitStack() as stack:
        pipes: list[BinaryIO | None] = [None] * workers
        with suppress(OSError):  # the system may allow no more processes
            for at in range(workers if workers > 1 else 0):
                pipes[at] = _start(work, items[at::workers], stack)
        for item, pipe in zip(items, cycle(pipes)):
            result = _received(pipe) if pipe else None
            yield work(item) if result is None else result


def _start(work: Callable[[T], bytes], items: Sequence[T], stack: ExitStack) -> BinaryIO:
    import fcntl

    reading, writing = os.pipe()
    pipe = stack.enter_context(os.fdopen(reading, "rb"))
    with os.fdopen(writing, "wb") as results:
        with suppress(OSError):
            fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        if not (worker := os.fork()):
            _serve(work, items, results, pipe)
    stack.callback(_end, worker, pipe)
    return pipe


def _serve(
    work: Callable[[T], bytes], items: Sequence[T], results: BinaryIO, other_end: BinaryIO
) -> NoReturn:
    try:
        # It unwinds when it is ended, so that it closes what it reads as a reader must.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        # With that end closed here, the next write fails if the parent has been killed.
        other_end.close()
        for result in map(work, items):
            results.write(len(result).to_bytes(_HEADER_BYTES) + result)
            results.flush()
    finally:
        # It must never return into the parent's code, nor flush the parent's buffers.
        os._exit(0)


def _received(pipe: BinaryIO) -> bytes | None:
    header = pipe.read(_HEADER_BYTES)
    result = pipe.read(size := int.from_bytes(header))
    return result if len(header) == _HEADER_BYTES and len(result) == size else None


def _end(worker: int, pipe: BinaryIO) -> None:
    pipe.close()
    with suppress(ProcessLookupError, ChildProcessError):  # the program may reap its children by itself
        os.kill(worker, signal.SIGTERM)
        os.waitpid(worker, 0)
