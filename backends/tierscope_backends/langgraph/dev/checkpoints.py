"""The files of `InMemorySaver`, as one consistent set of rows.

The server saves them one after another, so a checkpoint can be on disk before its values are. It also stops
saving them, until it exits, once a client has read a thread's state or if they were empty at its first save.
Its own records of the threads are always saved, and their latest states stand in for what is missing.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from tierscope_backends.langgraph.blobs import Blob, BlobKey
from tierscope_backends.langgraph.checkpoint import (
    INTERRUPT,
    ROOT,
    CheckpointRow,
    id_at,
    read_checkpoint,
    time_of_id,
)
from tierscope_backends.langgraph.dev.files import SavedFile
from tierscope_backends.langgraph.dev.memory_tables import MemoryTables, Table
from tierscope_backends.langgraph.dev.names import BLOBS, CHECKPOINTS, ENTRIES, OPS, TRANSCRIPTS, WRITES
from tierscope_backends.langgraph.dev.objects import MALFORMED, as_json, data_of, entries_of
from tierscope_backends.langgraph.dev.ops import ThreadRecord, thread_records
from tierscope_backends.langgraph.values import EXT_TRANSCRIPT
from tierscope_core.errors import SourceError, Unreadable

FILES = (CHECKPOINTS, WRITES, BLOBS, TRANSCRIPTS, ENTRIES, OPS)
"""In the order in which the server saves them, so that none is read in an older state than one before it."""
_KEY = "thread_id, checkpoint_ns, checkpoint_id"
SCHEMA = {
    "checkpoints": Table(_KEY, "parent_checkpoint_id, type, checkpoint, metadata"),
    "writes": Table(f"{_KEY}, task_id, idx", "channel, type, value, task_path"),
}
_LONGEST_POINTER = 200


class SavedCheckpoints:
    def __init__(self, files: Mapping[str, SavedFile], owner_key: str | None) -> None:
        self._files = files
        self._skipped: dict[str, int] = defaultdict(int)
        self.behind: set[str] = set()
        """The threads whose newest checkpoints are not saved yet."""
        self._heads: dict[str, CheckpointRow] = {}
        self._writes: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
        self._blobs: dict[str, dict[BlobKey, Blob]] = defaultdict(dict)
        try:
            self.records, self.gaps = thread_records(files[OPS], owner_key)
        except SourceError as error:
            self.records, self.gaps = {}, [str(error)]
        self._read_blobs()
        rows = list(self._checkpoints())
        self._read_writes({row[:3] for row in rows})
        rows += self._latest_states()
        self.tables = MemoryTables(SCHEMA)
        cells = ((*row[:4], *row.blob, row.stored_metadata) for row in rows)
        self._skipped[CHECKPOINTS] += self.tables.insert("checkpoints", cells)
        self._skipped[WRITES] += self.tables.insert("writes", (w for ws in self._writes.values() for w in ws))
        self.gaps += [gap for name, count in self._skipped.items() for gap in files[name].skipped(count)]

    def blob(self, thread: str, key: BlobKey) -> Blob | None:
        blob = self._blobs.get(thread, {}).get(key)
        if blob and blob.type == "msgpack" and len(blob.data or b"") < _LONGEST_POINTER:
            try:
                return self._transcript(thread, key[0], blob) or blob
            except (*MALFORMED, msgspec.MsgspecError, SourceError):
                return blob
        return blob

    def _transcript(self, thread: str, ns: str, pointer: Blob) -> Blob | None:
        """A `TranscriptChannel` stores each message once, and its checkpoints only point to the last."""
        ext = msgspec.msgpack.decode(pointer.data if isinstance(pointer.data, bytes) else b"")
        if not (isinstance(ext, msgspec.msgpack.Ext) and ext.code == EXT_TRANSCRIPT):
            return None
        id, head = msgspec.msgpack.decode(ext.data)
        forks, entries = self._files[TRANSCRIPTS].entries(), self._files[ENTRIES].entries()
        messages = []
        for _ in forks:
            parent, floor = forks[thread, ns, id] or (None, 0)
            messages += [entries[thread, ns, id][seq][1][1] for seq in range(head, floor, -1)]
            if parent is None:
                return Blob("msgpack", msgspec.msgpack.encode([*map(msgspec.Raw, reversed(messages))]))
            id, head = parent, min(head, floor)
        return None

    def _read_blobs(self) -> None:
        for key, value in self._files[BLOBS].entries().items():
            try:
                thread, ns, channel, version = key
                self._blobs[self._id(thread)][ns, channel, str(version)] = _blob(value)
            except MALFORMED:
                self._skipped[BLOBS] += 1

    def _checkpoints(self) -> Iterator[CheckpointRow]:
        for key, namespaces in self._files[CHECKPOINTS].entries().items():
            try:
                thread = self._id(key)
                saved = {_text(ns): entries_of(by_id) for ns, by_id in entries_of(namespaces).items()}
            except MALFORMED:
                self._skipped[CHECKPOINTS] += 1
                continue
            for ns, by_id in saved.items():
                rows = sorted(self._rows(thread, ns, by_id), key=lambda row: row.id)
                while rows and self._lacks_values(rows[-1]):
                    rows.pop()
                    self.behind.add(thread)
                if rows and ns == ROOT:
                    self._heads[thread] = rows[-1]
                yield from rows

    def _rows(self, thread: str, ns: str, by_id: Mapping[Any, Any]) -> Iterator[CheckpointRow]:
        for id, saved in by_id.items():
            try:
                checkpoint, metadata, parent = saved
                parent = parent and self._id(parent)
                yield CheckpointRow(thread, ns, self._id(id), parent, _blob(checkpoint), _blob(metadata).data)
            except MALFORMED:
                self._skipped[CHECKPOINTS] += 1

    def _lacks_values(self, row: CheckpointRow) -> bool:
        """Early releases keep the values in the checkpoint itself."""
        try:
            checkpoint = read_checkpoint(row)
        except Unreadable:
            return False
        if checkpoint.values or not checkpoint.versions:
            return False
        versions = {channel: str(version) for channel, version in checkpoint.versions.items()}
        newest, blobs = max(versions.values()), self._blobs[row.thread]
        return not any((row.ns, channel, newest) in blobs for channel in versions)

    def _read_writes(self, checkpoints: set[tuple[Any, ...]]) -> None:
        for key, writes in self._files[WRITES].entries().items():
            try:
                thread, ns, id = key
                if (at := (self._id(thread), ns, self._id(id))) in checkpoints:
                    self._writes[at[0]] += [
                        (*at, _text(task), int(idx), _text(channel), *_blob(value), "".join(path))
                        for (task, idx), (_, channel, value, *path) in entries_of(writes).items()
                    ]
            except MALFORMED:
                self._skipped[WRITES] += 1

    def _latest_states(self) -> Iterator[CheckpointRow]:
        budget = self._files[OPS].size
        for thread, record in self.records.items():
            head = self._heads.get(thread)
            if not (record.values and record.at and self._is_ahead(record, head)):
                continue
            self.behind.add(thread)
            try:
                id = id_at(record.at)
                values, interrupts = data_of([record.values, record.interrupts or {}], budget)
                values = values if isinstance(values, dict) else {"__root__": values}
                self._writes[thread] += [
                    (thread, ROOT, id, task, 0, INTERRUPT, "json", as_json(asked), "")
                    for task, asked in interrupts.items()
                ]
            except MALFORMED:
                self._skipped[OPS] += 1
                continue
            state = {"v": 4, "ts": record.at.isoformat(), "channel_values": values}
            blob = Blob("json", as_json(state | {"channel_versions": dict.fromkeys(values, id)}))
            yield CheckpointRow(thread, ROOT, id, head.id if head else None, blob, None)

    def _is_ahead(self, record: ThreadRecord, head: CheckpointRow | None) -> bool:
        """The record names no checkpoint, so its last message tells whether the saved ones reach it."""
        if head is None:
            return True
        if not (record.at and (saved_at := time_of_id(head.id)) and record.at > saved_at):
            return False
        stored: list[Any] = [head.blob.data, *(blob.data for blob in self._blobs[head.thread].values())]
        stored += [write[7] for write in self._writes[head.thread]]
        return not all(any(mark in data for data in reversed(stored)) for mark in record.last_marks())

    def _id(self, value: Any) -> str:
        """The server gives some ids as UUIDs."""
        return value if type(value) is str else _text(data_of(value, 10))


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _blob(typed: Any) -> Blob:
    encoding, data = typed
    if not isinstance(data, bytes):
        raise TypeError
    return Blob(_text(encoding), data)
