"""Carry events to the file on a thread of its own, so that the agent need not wait for the disk."""

import logging
import os
import sqlite3
import threading
import time
from collections import deque
from itertools import islice

from .events import Event
from .file import Caps, RecordingFile
from .notes import FILE, MISSING, note

_PAUSE_SECONDS = 0.05
_IDLE_SECONDS = 5.0
_PATIENCE_SECONDS = 10.0
_AT_ONCE_SECONDS = 5.0
_MAX_WAITING = 20_000
_BATCH = 200
_BUSY = ("is locked", "locking protocol")
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")

_outboxes: dict[str, "Outbox"] = {}
_held_for_fork: list["Outbox"] = []
_forking = threading.Lock()


def outbox_for(path: str) -> "Outbox":
    """Recorders of one file share one, since agents often make a recorder for each run."""
    return _outboxes.get(path) or _outboxes.setdefault(path, Outbox(path))


class Outbox:
    def __init__(self, path: str) -> None:
        self.caps = Caps(None, None)
        self.at_once = False
        """Whether `post` writes before it returns, unless the file stays locked."""
        self._path = path
        self._file = RecordingFile(path)
        self._warned: set[str] = set()
        self._waiting: deque[Event] = deque()
        self._running = False
        self._locked_out = False
        self._state = threading.Lock()
        self._writing = threading.Lock()

    def post(self, *events: Event) -> None:
        if len(self._waiting) >= _MAX_WAITING:
            raise OverflowError("too many requests are waiting for the file")
        with self._state:
            self._waiting.extend(events)
        written = False
        try:
            written = self.at_once and self._write_now()
        finally:  # also after a Ctrl+C in the middle of the write
            if not written:
                self._write_later()

    def _write_now(self) -> bool:
        deadline = time.monotonic() + _AT_ONCE_SECONDS
        while not self._locked_out:
            if self._write_batch():
                return True
            self._locked_out = time.monotonic() > deadline
            time.sleep(_PAUSE_SECONDS)
        return False

    def _write_later(self) -> None:
        with self._state:
            if self._running:
                return
            self._running = starts = threading.main_thread().is_alive()
        if not starts:
            # The interpreter is exiting, and would not wait for a new thread.
            self.flush()
            return
        try:
            # Not a daemon: the process waits for it, even a `multiprocessing` child, which skips `atexit`.
            threading.Thread(target=self._run, name="tierscope-recorder", daemon=False).start()
        except RuntimeError:
            self._running = False
            raise

    def flush(self) -> None:
        """Write all that waits, and let go of the file."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self._waiting and time.monotonic() < deadline:
            if self._write_batch():
                deadline = time.monotonic() + _PATIENCE_SECONDS
            else:
                time.sleep(_PAUSE_SECONDS)
        with self._writing:
            if self._waiting and time.monotonic() >= deadline:
                self._waiting.clear()
                self.warn_once(TimeoutError("another process keeps the file locked"))
            self._file.close()

    def warn_once(self, error: Exception) -> None:
        if (kind := type(error).__name__) not in self._warned:
            self._warned.add(kind)
            is_full = getattr(error, "sqlite_errorname", None) in _NO_ROOM
            reason = f"{'the disk is full, or a quota is used up' if is_full else error} ({kind})"
            note(MISSING, f"{self._path}: {reason}")
            logging.getLogger("tierscope.recorder").warning(
                "Requests are missing from %s: %s. The agent goes on, and this is said only once.",
                self._path,
                reason,
            )

    def _run(self) -> None:
        busy_at = time.monotonic()
        while True:
            time.sleep(_PAUSE_SECONDS)
            while self._waiting and self._write_batch():
                busy_at = time.monotonic()
            idle = not self._waiting and time.monotonic() - busy_at > _IDLE_SECONDS
            if idle or not threading.main_thread().is_alive():
                self.flush()
                with self._state:
                    if not self._waiting:
                        self._running = False
                        return

    def _write_batch(self) -> bool:
        """Return False if the file is locked just now. After any other failure the batch is dropped."""
        with self._writing:
            with self._state:
                batch = list(islice(self._waiting, _BATCH))
            if not batch:
                return True
            note(FILE, self._path)
            written = False
            try:
                self._file.write(batch)
                written = True
                self._file.enforce(self.caps)
            except Exception as error:
                self._file.close()
                if not _is_busy(error):
                    self.warn_once(error)
                elif not written:
                    return False
            with self._state:
                for _ in batch:
                    self._waiting.popleft()
            self._locked_out = False
            return True

    def pause(self) -> None:
        """Close the file before a fork: SQLite's locks go wrong in a child that inherits a connection."""
        self._writing.acquire()
        self._file.close()

    def resume(self) -> None:
        self._writing.release()


def _is_busy(error: Exception) -> bool:
    """Goes by the message, since Python 3.10 does not give SQLite's error codes."""
    return isinstance(error, sqlite3.OperationalError) and any(words in str(error) for words in _BUSY)


def _before_fork() -> None:
    _forking.acquire()
    _held_for_fork[:] = _outboxes.values()
    for outbox in _held_for_fork:
        outbox.pause()


def _in_parent() -> None:
    for outbox in _held_for_fork:
        outbox.resume()
    _forking.release()


def _in_child() -> None:
    """The parent writes the events that are waiting, so the child starts with none."""
    _outboxes.clear()
    _forking.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
