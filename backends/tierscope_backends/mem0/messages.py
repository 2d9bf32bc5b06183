"""The messages that Mem0 2 keeps in its history: the last ten that were added under each scope."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tierscope_backends.mem0.history import read
from tierscope_backends.mem0.owners import message_scope
from tierscope_core.kit.chat_formats import read_message
from tierscope_core.kit.linear_threads import LinearThreads, LogEntry
from tierscope_core.kit.sqlite_file import SqliteFile
from tierscope_core.threads import Thread, ThreadQuery, preview_of
from tierscope_core.util.groups import grouped
from tierscope_core.util.times import stored_time

Rows = Sequence[dict[str, Any]]


class Mem0Messages(LinearThreads[Rows]):
    notes = ("Mem0 keeps only the last ten messages that it was given for each user, agent and run.",)
    may_be_running = False

    def __init__(self, history: Path, location: str) -> None:
        self._file, self._location = SqliteFile(history), location
        self._held: tuple[object, dict[str, Rows]] | None = None

    def revision(self) -> str | None:
        return self._file.revision()

    def all_threads(self, query: ThreadQuery) -> Iterator[Thread]:
        for name, rows in self._by_thread().items():
            first = (read_message(row) for row in rows)
            yield Thread(
                id=name,
                source=self._location,
                owner=message_scope(rows[0])[0],
                snapshots=len(rows),
                created_at=stored_time(rows[0]["created_at"]),
                updated_at=stored_time(rows[-1]["created_at"]),
                head=str(rows[-1]["id"]),
                preview=preview_of(filter(None, first)),
            )

    def load(self, thread: str) -> Rows:
        return self._by_thread().get(thread, ())

    def entries(self, records: Rows) -> Iterator[LogEntry]:
        for row in records:
            message = read_message(row)
            yield LogEntry(str(row["id"]), (message,) if message else (), stored_time(row["created_at"]))

    def _by_thread(self) -> dict[str, Rows]:
        version, held = self._file.version(), self._held
        if held is None or held[0] != version:
            # One `add` gives all its messages one time, and a forget leaves rows with no content.
            rows = read(self._file.path, "SELECT * FROM messages WHERE content NOT NULL ORDER BY rowid")
            held = self._held = version, dict(grouped(rows, _name))
        return held[1]


def _name(row: dict[str, Any]) -> str:
    """Such as `lena/run-1`. Two users may have a run of one name, so the user comes first."""
    return "/".join(filter(None, message_scope(row))) or "-"
