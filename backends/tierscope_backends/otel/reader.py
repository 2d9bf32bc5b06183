"""Read a trace file's threads and requests."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from threading import RLock
from typing import BinaryIO, TypeVar

from tierscope_backends.otel.calls import Placed, placed_calls
from tierscope_backends.otel.content import CutShort, Exchange, SpanContent
from tierscope_backends.otel.file import Call, Lack, Place, SpanIndex
from tierscope_backends.otel.labels import Labeller
from tierscope_backends.otel.messages import NotCaptured
from tierscope_backends.otel.otlp import DAMAGE, Attributes, read_span
from tierscope_core.errors import SourceError
from tierscope_core.kit.file_changes import WatchedFile
from tierscope_core.messages import identity
from tierscope_core.recordings import ContextReader, RecordedThread, SentRequest
from tierscope_core.settings import Settings
from tierscope_core.threads import Thread, newest_first
from tierscope_core.util.groups import grouped

T = TypeVar("T")

_LATEST_NANOSECOND = 2**63


class Contents:
    """The file's model calls at one moment."""

    def __init__(self, index: SpanIndex, calls: list[Placed]) -> None:
        self.spans, self.bad_lines = len(index.nodes), [*index.bad_lines]
        self.is_half_written = index.is_half_written
        # Some instrumentations take a request's content from the response, so a failed call has none.
        captured = {each.thread for each in calls if not each.call.lack}
        self.calls: list[Placed] = []
        self.lacking: Counter[Lack] = Counter()
        for each in calls:
            lack = each.call.lack
            if lack is None or (lack == "not_captured" and each.call.failed and each.thread in captured):
                self.calls.append(each)
            else:
                self.lacking[lack] += 1
        self.by_thread = grouped(self.calls, lambda each: each.thread)
        self.by_alias: dict[str, list[Placed]] = {}
        for each in self.calls:
            for alias in each.names[1:]:
                self.by_alias.setdefault(alias, []).append(each)
        self.threads: list[RecordedThread] | None = None
        self.opened: tuple[str, list[SentRequest]] | None = None


class TraceReader(ContextReader):
    def __init__(self, path: Path, settings: Settings, on_read: Callable[[Contents], None]) -> None:
        self._path, self._on_read = path, on_read
        self._owner_pattern = settings.owner.thread_pattern
        self._labeller = Labeller(settings)
        self._lock = RLock()
        self._last: tuple[Hashable, SpanIndex, Contents] | None = None
        self.file = WatchedFile(path)

    def threads(self) -> Sequence[RecordedThread]:
        with self.current() as (contents, _):
            if contents.threads is None:
                threads = (self._thread(id, calls) for id, calls in contents.by_thread.items())
                contents.threads = sorted(threads, key=lambda each: newest_first(each.thread))
            return contents.threads

    def requests(self, thread: str) -> Sequence[SentRequest]:
        with self.current() as (contents, file):
            if contents.opened is None or contents.opened[0] != thread:
                calls = contents.by_thread.get(thread) or contents.by_alias.get(thread, [])
                contents.opened = thread, [*self._requests(thread, calls, file)]
            return contents.opened[1]

    def generation(self) -> str:
        return self.file.revision() or ""

    def threads_sending(self, wanted: Callable[[str], bool]) -> Iterator[str]:
        with self.current() as (contents, file):

            def sends(placed: Placed) -> bool:
                return any(wanted(message.full_text) for message in self._read(placed.call, file)[1].messages)

            return iter([id for id, calls in contents.by_thread.items() if any(map(sends, reversed(calls)))])

    @contextmanager
    def current(self) -> Iterator[tuple[Contents, BinaryIO]]:
        """Catch up with the file. It is open only for the block, so that it can be rotated at any time."""
        try:
            with self._lock:
                version, last = self.file.glance(), self._last
                with self._path.open("rb") as file:
                    if last is None or last[0] != version:
                        self._last = None  # a reading that is interrupted starts again
                        index = last[1] if last and last[1].only_grew(file) else SpanIndex(self._labeller)
                        index.read_on(file)
                        calls = placed_calls(index.nodes, self._labeller.owner_keys)
                        last = self._last = version, index, Contents(index, calls)
                    self._on_read(last[2])
                    yield last[2], file
        except OSError as error:
            raise SourceError(
                f"{self._path}: {error.strerror}. Check the path and its permissions."
            ) from error

    def _thread(self, id: str, calls: list[Placed]) -> RecordedThread:
        match = re.search(self._owner_pattern, id) if self._owner_pattern else None
        named = next((each.owner for each in reversed(calls) if each.owner), None)
        previews = (each.call.preview for each in sorted(calls, key=lambda each: each.in_tool))
        thread = Thread(
            id=id,
            source=str(self._path),
            owner=match[min(1, match.re.groups)] if match else named,
            snapshots=len(calls),
            created_at=_time(calls[0]),
            updated_at=_time(calls[-1]),
            head=calls[-1].id,
            preview=next(filter(None, previews), None),
        )
        aliases = tuple(dict.fromkeys(alias for each in calls for alias in each.names[1:]))
        return RecordedThread(thread, any(each.checkpointed for each in calls), aliases)

    def _requests(self, thread: str, calls: list[Placed], file: BinaryIO) -> Iterator[SentRequest]:
        seen: dict[Hashable, object] = {}
        # An agent may itself be served as a tool.
        has_caller = not all(each.in_tool for each in calls)
        for placed in calls:
            span, exchange = self._read(placed.call, file)
            exchange = span.with_details(exchange)
            messages, tools, notes = exchange.messages, tuple(span.tools()), []
            if not messages:
                notes.append("Its span does not hold what was sent.")
            elif placed.agent and not (tools and messages[0].role == "system"):
                agent = self._read(placed.agent, file)[0]
                if not tools and (tools := tuple(agent.tools())):
                    notes.append("The tools are taken from the agent's span.")
                if messages[0].role != "system" and (prompt := agent.system_prompt()):
                    messages = prompt + messages
                    notes.append("The system prompt is taken from the agent's span.")
            if not tools and any(message.tool_calls for message in messages):
                notes.append("The trace lists no tool schemas, so any that were sent are missing here.")
            yield SentRequest(
                id=placed.id,
                thread=thread,
                source=str(self._path),
                at=_time(placed),
                owner=placed.owner,
                node=placed.node,
                model=span.model(),
                messages=tuple(_shared(seen, identity(message), message) for message in messages),
                tools=_shared(seen, tools, tools),
                reply=exchange.reply,
                error=span.error(),
                delegated=placed.in_tool and has_caller,
                notes=tuple(notes),
            )

    def _read(self, place: Place, file: BinaryIO) -> tuple[SpanContent, Exchange]:
        file.seek(place.offset)
        try:
            span = read_span(file.read(place.size))
            content = SpanContent(span, Attributes(span.attributes))
            is_captured = isinstance(place, Call) and not place.lack
            return content, content.exchange() if is_captured else Exchange([], None)
        except (NotCaptured, CutShort, *DAMAGE) as error:
            self._last = None
            raise SourceError(f"{self._path} was rewritten while it was read. Try again.") from error


def _shared(seen: dict[Hashable, object], key: Hashable, value: T) -> T:
    """The earlier object, if it is equal. Each request repeats most of the one before."""
    earlier = seen.get(key)
    if isinstance(earlier, type(value)) and earlier == value:
        return earlier
    seen[key] = value
    return value


def _time(placed: Placed) -> datetime | None:
    start = placed.call.start
    return datetime.fromtimestamp(start / 1e9, UTC) if 0 < start < _LATEST_NANOSECOND else None
