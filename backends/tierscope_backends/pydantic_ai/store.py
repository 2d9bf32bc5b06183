"""A file of messages, or a folder of such files. Each conversation is a thread."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cache, lru_cache, partial
from os.path import basename, dirname, exists, isdir, splitext

import msgspec

from tierscope_backends.pydantic_ai.file import Conversation, decoded, read_conversations
from tierscope_backends.pydantic_ai.messages import log_entries, messages_of, time_of
from tierscope_backends.pydantic_ai.opening import SUFFIXES, opens_with_messages
from tierscope_core.backend import Store
from tierscope_core.errors import SourceError
from tierscope_core.kit.linear_threads import LinearThreads, LogEntry
from tierscope_core.kit.loose_json import mapping
from tierscope_core.kit.thread_files import listed, newest_read_first, stamp
from tierscope_core.metadata.thread_owner import thread_owner
from tierscope_core.settings import Settings
from tierscope_core.threads import Thread, ThreadQuery, preview_of

_FILES_KEPT = 4


class MessageFiles(Store):
    kind = "pydantic-ai"
    why_read_only = "The application owns these files: change the messages there."

    def __init__(self, source: str, settings: Settings) -> None:
        self.location = source
        warn_once = cache(lambda problem: self.warn(problem))
        self.threads = self._conversations = _Conversations(source, settings, warn_once)
        if not isdir(source):
            self._conversations.read(source, warn_once)

    def holds(self, path: str) -> bool:
        return dirname(path) == self.location and self._conversations.is_ours(path)

    def version(self) -> str:
        return self._conversations.revision()

    def details(self) -> dict[str, object]:
        return {"files": len(self._conversations.files())}

    def gaps(self) -> list[str]:
        found: list[str] = []
        for path in self._conversations.files().values():
            for conversation in self._conversations.read(path, found.append).values():
                list(log_entries(conversation, found.append))
        return found


class _Conversations(LinearThreads[Conversation | None]):
    is_ordered = True

    def __init__(self, source: str, settings: Settings, report: Callable[[str], None]) -> None:
        self._source, self._settings, self._report = source, settings, report
        self._is_folder = isdir(source)
        self._ours: set[str] = set()
        self._known: dict[str, str] = {}
        self._read = lru_cache(_FILES_KEPT)(lambda path, _: read_conversations(path))

    def is_ours(self, path: str) -> bool:
        """Once a file is known it stays so, since an agent empties it for a moment as it saves."""
        if path not in self._ours and path.lower().endswith(SUFFIXES) and opens_with_messages(path):
            self._ours.add(path)
        return path in self._ours

    def files(self) -> dict[str, str]:
        """By the name that their threads go by."""
        if not exists(self._source):
            raise SourceError(f"{self._source}: no such file or folder. Was the store moved or deleted?")
        paths = [self._source]
        if self._is_folder:
            paths = sorted(filter(self.is_ours, (entry.path for entry in listed(self._source))))
        found: dict[str, str] = {}
        for path in paths:
            stem = splitext(name := basename(path))[0]
            found[name if stem in found else stem] = path
        self._known = found
        return found

    def read(self, path: str, report: Callable[[str], None]) -> dict[str, Conversation]:
        """One bad file in a folder does not hide the others."""
        try:
            return self._read(path, stamp([path]))
        except SourceError as error:
            if not self._is_folder:
                raise
            report(str(error))
            return {}

    def all_threads(self, query: ThreadQuery) -> Iterator[Thread]:
        def dated(file: tuple[str, str]) -> Iterator[tuple[datetime | None, Callable[[], Thread]]]:
            name, path = file
            found = self.read(path, self._report)
            if len(found) == 1:
                # Made at once, so that a folder's files are not all kept in memory.
                thread = self._thread(name, *found.values())
                yield thread.updated_at, lambda: thread
                return
            for id, each in found.items():
                yield _updated_at(each), partial(self._thread, f"{name}/{id}", each)

        return (make() for make in newest_read_first(self.files().items(), lambda file: file[1], dated))

    def find(self, fragment: str) -> list[Thread]:
        exact = self.load(fragment)
        return [self._thread(fragment, exact)] if exact else super().find(fragment)

    def load(self, thread: str) -> Conversation | None:
        found = self.read(path, self._report) if (path := self._path(thread)) else {}
        _, slash, id = thread.partition("/")
        if len(found) == 1:
            return None if slash else next(iter(found.values()))
        return found.get(id)

    def entries(self, records: Conversation | None) -> Iterator[LogEntry]:
        return log_entries(records, self._report) if records else iter(())

    def revision(self) -> str:
        return stamp(self.files().values())

    def revisions(self, threads: Sequence[Thread]) -> list[str]:
        return [self._revision(thread.id) for thread in threads]

    def _revision(self, thread: str) -> str:
        if "/" not in thread:
            return stamp(filter(None, [self._path(thread)]))
        # The file changes with its other conversations too.
        found = self.load(thread)
        return str(zlib.crc32(msgspec.json.encode(found))) if found else ""

    def _path(self, thread: str) -> str | None:
        name = thread.partition("/")[0]
        return self._known.get(name) or self.files().get(name)

    def _thread(self, id: str, conversation: Conversation) -> Thread:
        stored = conversation.messages
        first, last = next(iter(stored)), next(reversed(stored))
        held = mapping(decoded(stored[last].metadata)) | mapping(decoded(stored[first].metadata))
        return Thread(
            id=id,
            source=self._source,
            owner=thread_owner(id, held | conversation.about, self._settings.owner),
            snapshots=len(stored),
            created_at=next(filter(None, map(time_of, stored.values())), None),
            updated_at=_updated_at(conversation),
            head=str(last),
            preview=preview_of(m for at, each in stored.items() for m in messages_of(each, at) or ()),
        )


def _updated_at(conversation: Conversation) -> datetime | None:
    return next(filter(None, map(time_of, reversed(conversation.messages.values()))), None)
