"""Where each thread's lines are in a file that grows."""

import json
import os
import time
import zlib
from array import array
from codecs import BOM_UTF8
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import BinaryIO

from msgspec import Struct, field

from tierscope_backends.events.fields import EventRecord
from tierscope_backends.events.mapping import Event, EventMapping
from tierscope_backends.events.threads import ThreadTally
from tierscope_core.errors import SourceError
from tierscope_core.kit.file_changes import WatchedFile
from tierscope_core.safety.nesting import TOO_DEEP, too_deep

MAX_LINE_BYTES = 16_000_000

_BYTES_IN_A_READ = 2**20
_REST_PER_CHECK = 4
_MOST_NAMED = 10


class BadLine(Exception):
    """The message says what is wrong with it."""


class ThreadLines(ThreadTally):
    """One thread's place in the file."""

    numbers: "array[int]" = field(default_factory=lambda: array("q"))
    offsets: "array[int]" = field(default_factory=lambda: array("q"))
    checksum: int = 0


class BadLines(Struct):
    """The lines that were left out. All are counted, and the first few are named."""

    count: int = 0
    first: list[str] = []

    def add(self, number: int, what: str) -> None:
        self.count += 1
        if len(self.first) < _MOST_NAMED:
            self.first.append(f"line {number}: {what}")

    def __str__(self) -> str:
        more = self.count - len(self.first)
        return "; ".join(self.first) + (f"; and {more:,} more" if more else "")


class LogContents(Struct):
    """What has been read so far."""

    threads: dict[str, ThreadLines] = {}
    facts: dict[str, tuple[int, int]] = {}
    """By id, the number and offset of the last line that has it."""
    bad: BadLines = field(default_factory=BadLines)
    odd_time: str | None = None
    odd_role: str | None = None
    """Like `odd_time`, the first line that has one, and its value."""
    threadless: int = 0
    others: int = 0
    lines: int = 0
    end: int = 0
    unterminated: bool = False
    """The last line that was taken had no newline yet."""
    waiting: str | None = None
    """Why the bytes after `end` are not a line yet."""
    checksum: int = 0
    """Of the bytes before `end`. It tells a log that only grew from one that was also edited."""


class JsonlLog:
    def __init__(self, path: Path, mapping: EventMapping) -> None:
        self._path, self._mapping = path, mapping
        self._lock = RLock()
        self._contents = LogContents()
        self._seen: Hashable = None
        self._checked_inode, self._checked_size, self._resting_until = 0, 0, 0.0
        self.file = WatchedFile(path)

    def revision(self) -> str | None:
        """It also ends any pause in checking, so that the next read is at least as new as the revision."""
        with self._lock:
            revision, self._resting_until = self.file.revision(), 0.0
            return revision

    @contextmanager
    def current(self) -> Iterator[tuple[LogContents, BinaryIO]]:
        """Catch up with the file. It is open only for the block, so that it can be rotated at any time."""
        try:
            with self._lock:
                version = self.file.glance()
                with self._path.open("rb") as file:
                    if version != self._seen:
                        self._catch_up(file, version)
                    yield self._contents, file
        except OSError as error:
            raise self._unreadable(error) from error

    def event(self, file: BinaryIO, number: int, offset: int) -> Event:
        file.seek(offset)
        try:
            event = self._mapping.read(parsed(file.readline(MAX_LINE_BYTES + 2)), str(number))
            if event.message or event.is_fact:
                return event
        except BadLine:
            pass  # it was a good line when it was first read
        self._seen = None
        raise SourceError(f"{self._path}: line {number} was rewritten while it was read. Try again.")

    def _catch_up(self, file: BinaryIO, version: Hashable) -> None:
        """Read the new lines. Checking the old ones for edits is slow, so that pauses while a log grows."""
        status, began = os.fstat(file.fileno()), time.monotonic()
        is_longer = status.st_ino == self._checked_inode and status.st_size > self._checked_size
        is_resting = is_longer and began < self._resting_until and not self._contents.unterminated
        if self._seen is None or not (is_resting or self._only_grew(file)):
            self._contents = LogContents()
        if not is_resting:
            self._checked_inode, self._checked_size = status.st_ino, status.st_size
            self._resting_until = began + (time.monotonic() - began) * (1 + _REST_PER_CHECK)
        self._seen = None  # a reading that is interrupted starts again
        self._read_on(file, status.st_size)
        self._seen = object() if is_resting else version

    def _only_grew(self, file: BinaryIO) -> bool:
        contents, checksum = self._contents, 0
        while data := file.read(min(_BYTES_IN_A_READ, contents.end - file.tell())):
            checksum = zlib.crc32(data, checksum)
        if (file.tell(), checksum) != (contents.end, contents.checksum):
            return False
        return not (contents.unterminated and file.readline(MAX_LINE_BYTES).strip())

    def _read_on(self, file: BinaryIO, size: int) -> None:
        contents = self._contents
        contents.waiting = None
        file.seek(contents.end)
        while contents.end < size and (line := file.readline(MAX_LINE_BYTES + 2)):
            ending, checksum = line, zlib.crc32(line, contents.checksum)
            while ending and not ending.endswith(b"\n") and len(line) > MAX_LINE_BYTES:
                ending = file.readline(MAX_LINE_BYTES)
                checksum = zlib.crc32(ending, checksum)
            whole, number = ending.endswith(b"\n"), contents.lines + (not contents.unterminated)
            try:
                if line.removeprefix(BOM_UTF8).strip() or len(line) > MAX_LINE_BYTES:
                    self._take(line, number)
                elif not whole:
                    break
            except BadLine as cause:
                if not whole and len(line) <= MAX_LINE_BYTES:
                    contents.waiting = f"line {number}: {cause}"
                    break
                contents.bad.add(number, str(cause))
            contents.lines, contents.end, contents.unterminated = number, file.tell(), not whole
            contents.checksum = checksum
            if not whole:
                break

    def _take(self, line: bytes, number: int) -> None:
        contents, event = self._contents, self._mapping.read(parsed(line), str(number))
        if event.fault:
            raise BadLine(event.fault)
        if event.odd_time and not contents.odd_time:
            contents.odd_time = f'line {number}: "{event.odd_time}"'
        if event.odd_role and not contents.odd_role:
            contents.odd_role = f'line {number}: "{event.odd_role}"'
        if event.is_fact:
            contents.facts[event.id or f"line-{number}"] = number, contents.end
        elif event.message:
            contents.threadless += event.thread is None
            name = event.thread or self._path.stem
            # Threads stay in the order of their last lines.
            thread = contents.threads[name] = (
                contents.threads.pop(name) if name in contents.threads else ThreadLines()
            )
            thread.add(event)
            thread.numbers.append(number)
            thread.offsets.append(contents.end)
            thread.checksum = zlib.crc32(b"%d%b" % (number, line.strip()), thread.checksum)
        else:
            contents.others += 1

    def _unreadable(self, error: OSError) -> SourceError:
        return SourceError(f"{self._path}: {error.strerror}. Check the path and its permissions.")


def parsed(line: bytes) -> EventRecord:
    if len(line) > MAX_LINE_BYTES:
        raise BadLine(f"it is longer than {MAX_LINE_BYTES // 1_000_000} MB")
    try:
        record = json.loads(line.removeprefix(BOM_UTF8).decode())
    except UnicodeDecodeError:
        raise BadLine("it is not UTF-8") from None
    except json.JSONDecodeError as error:
        raise BadLine(f"it is not JSON ({error.msg.removesuffix(' at')} at column {error.pos + 1})") from None
    except (ValueError, RecursionError):
        raise BadLine("it is nested too deeply, or holds a number that is too long") from None
    if not isinstance(record, dict):
        raise BadLine("it is not a JSON object")
    if too_deep(record, line):
        raise BadLine(f"it is {TOO_DEEP}")
    return record
