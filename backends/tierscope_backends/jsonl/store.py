"""A JSON Lines file as threads and facts."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from tierscope_backends.events.mapping import Event, EventMapping
from tierscope_backends.events.threads import EventThreads
from tierscope_backends.jsonl.log import BadLine, JsonlLog, LogContents, parsed
from tierscope_core.backend import FactReader, Store
from tierscope_core.errors import SourceError
from tierscope_core.facts import Collection, Fact, FactQuery
from tierscope_core.settings import Settings
from tierscope_core.threads import Thread, ThreadQuery

_FACTS_IN_A_BATCH = 1000


def opens_a_log(lines: Iterable[bytes], settings: Settings) -> bool:
    mapping = EventMapping(settings)
    for line in lines:
        with suppress(BadLine):  # it is named once the file is known to be a log
            event = mapping.read(parsed(line), "")
            if event.is_fact or (event.message and event.thread):
                return True
    return False


class JsonlStore(Store):
    kind = "jsonl"

    def __init__(self, path: Path, settings: Settings) -> None:
        self.location, self.name = str(path), path.stem
        self.mapping = EventMapping(settings)
        self.log = JsonlLog(path, self.mapping)
        self._said: set[str] = set()
        self.threads = _JsonlThreads(self)
        self._facts, self._expects_facts = _JsonlFacts(self), bool(settings.events.facts)
        with self.log.current() as (contents, _):
            self._has_facts = bool(contents.facts)

    @property
    def facts(self) -> FactReader | None:  # type: ignore[override]
        """A log can get its first fact, or lose its last, while it is open."""
        with suppress(SourceError), self.log.current() as (contents, _):  # any read will say what is wrong
            self._has_facts = bool(contents.facts)
        return self._facts if self._has_facts or self._expects_facts else None

    def version(self) -> Hashable:
        return self.log.file.version()

    def details(self) -> dict[str, object]:
        with self.reading() as (contents, _):
            counts = {
                "messages": sum(thread.count for thread in contents.threads.values()),
                "facts": len(contents.facts),
                "other_events": contents.others,
                "bad_lines": contents.bad.count,
                "half_written_lines": int(contents.waiting is not None),
            }
            return {"lines": contents.lines} | {name: count for name, count in counts.items() if count}

    def gaps(self) -> list[str]:
        with self.log.current() as (contents, _):
            return self._gaps(contents)

    def require_events(self) -> None:
        with self.log.current() as (contents, file):
            if not (contents.threads or contents.facts):
                file.seek(0)
                if re.match(rb"(?:\xef\xbb\xbf)?\s*\[\s*\{", file.read(512)):
                    raise SourceError(
                        f"{self.location}: this is one JSON array, and a log has one event a line. "
                        "Convert it with jq -c '.[]'."
                    )
                cause = next(iter(contents.bad.first), contents.waiting)
                raise SourceError(
                    f"{self.location}: not a store that tierscope recognises. Read as JSON Lines, it holds "
                    f"no message{f' ({cause})' if cause else ''}. {self.mapping.shape()}"
                )

    @contextmanager
    def reading(self) -> Iterator[tuple[LogContents, BinaryIO]]:
        with self.log.current() as (contents, file):
            news = [remark for remark in self._remarks(contents) if remark not in self._said]
            self._said.update(news)
            yield contents, file
        for remark in news:
            self.warn(remark)

    def _gaps(self, contents: LogContents) -> list[str]:
        return [f"{self.location}: left out {contents.bad}."] if contents.bad.count else []

    def _remarks(self, contents: LogContents) -> Iterator[str]:
        yield from self._gaps(contents)
        if contents.odd_role:
            yield f"{self.location}: {contents.odd_role} is not a known role. Such roles count as assistant."
        if contents.odd_time:
            yield (
                f"{self.location}: {contents.odd_time} is not a time that reads one way only. Such "
                "events are shown without one. Write ISO 8601 or an epoch, or set events.time."
            )
        if contents.threadless:
            yield (
                f'{self.location}: messages that name no thread are shown as the thread "{self.name}". '
                "If they do name one, set events.thread in the settings."
            )


class _JsonlThreads(EventThreads):
    def __init__(self, store: JsonlStore) -> None:
        self._store = store
        self._open: tuple[LogContents, str, list[Event]] | None = None

    def all_threads(self, query: ThreadQuery) -> list[Thread]:
        with self._store.reading() as (contents, _):
            return [
                lines.thread(id, self._store.location) for id, lines in reversed(contents.threads.items())
            ]

    def find(self, fragment: str) -> list[Thread]:
        with self._store.reading() as (contents, _):
            if lines := contents.threads.get(fragment):
                return [lines.thread(fragment, self._store.location)]
        return super().find(fragment)

    def load(self, thread: str) -> Sequence[Event]:
        with self._store.reading() as (contents, file):
            if (lines := contents.threads.get(thread)) is None:
                return []
            held = self._open
            events = held[2] if held and held[0] is contents and held[1] == thread else []
            if new := list(zip(lines.numbers[len(events) :], lines.offsets[len(events) :], strict=True)):
                events = [*events, *(self._store.log.event(file, *place) for place in new)]
            self._open = contents, thread, events
            return events

    def revision(self) -> str | None:
        return self._store.log.revision()

    def revisions(self, threads: Sequence[Thread]) -> list[str]:
        with self._store.reading() as (contents, _):
            found = (contents.threads.get(thread.id) for thread in threads)
            return [str(lines.checksum) if lines else "" for lines in found]


class _JsonlFacts(FactReader):
    def __init__(self, store: JsonlStore) -> None:
        self._store = store

    def collections(self) -> list[Collection]:
        with self._store.reading() as (contents, _):
            return [Collection(name=self._store.name, source=self._store.location, facts=len(contents.facts))]

    def scan(self, query: FactQuery) -> Iterator[Fact]:
        with self._store.reading() as (contents, _):
            ids = iter(list(contents.facts))
        while batch := list(islice(ids, _FACTS_IN_A_BATCH)):
            yield from filter(query.matches, self.named(self._store.name, batch))

    def revision(self) -> str | None:
        return self._store.log.revision()

    def named(self, collection: str, ids: Sequence[str]) -> Iterator[Fact]:
        store = self._store
        with store.reading() as (contents, file):
            found = [id for id in ids if id in contents.facts and collection == store.name]
            events = {id: store.log.event(file, *contents.facts[id]) for id in found}
        for id, event in events.items():
            yield store.mapping.fact(event, id=id, collection=collection, source=store.location)
