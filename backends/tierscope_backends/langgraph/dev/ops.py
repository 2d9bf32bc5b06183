"""The server's own records of threads and runs: whose a thread is, and its latest state."""

from datetime import datetime
from typing import Any, NamedTuple

from tierscope_backends.langgraph.dev.files import SavedFile
from tierscope_backends.langgraph.dev.objects import MALFORMED, data_of, fields_of
from tierscope_core.kit.pickles import Instance
from tierscope_core.metadata.conventions import owner_in
from tierscope_core.util.times import stored_time


class ThreadRecord(NamedTuple):
    owner: str | None
    at: datetime | None
    """When its state last changed."""
    values: Any
    interrupts: Any
    """Both are still as the pickle has them."""

    def last_marks(self) -> list[bytes]:
        """For each list of messages in the state, what tells its last one in the bytes of a checkpoint."""
        marks = []
        for value in self.values.values() if isinstance(self.values, dict) else ():
            try:
                last = fields_of(value[-1]) if isinstance(value[-1], Instance) else value[-1]
                if "content" in last:
                    marks.append((last.get("id") or last["content"]).encode())
            except MALFORMED:
                continue
        return marks


def thread_records(file: SavedFile, owner_key: str | None) -> tuple[dict[str, ThreadRecord], list[str]]:
    """Return them by id, and the gaps."""
    ops, skipped = file.entries(), 0
    run_owners: dict[str, str] = {}
    records: dict[str, ThreadRecord] = {}

    def owner(*places: Any) -> str | None:
        """A config may hold any object, so only its texts and numbers are looked at."""
        simple = (
            {key: value for key, value in place.items() if type(key) is str and type(value) in (str, int)}
            for place in places
            if isinstance(place, dict)
        )
        return next(filter(None, (owner_in(each, owner_key) for each in simple)), None)

    for kind in ("runs", "threads"):
        listed = ops.get(kind, [])
        for record in listed if isinstance(listed, list) else [{}]:
            try:
                id = str(data_of(record["thread_id"], file.size))
                given = record.get("kwargs", record)
                configured = (given.get("config") or {}).get("configurable")
                named = owner(record.get("metadata"), given.get("context"), configured) or run_owners.get(id)
                if kind == "threads":
                    at = stored_time(
                        data_of(record.get("state_updated_at") or record["updated_at"], file.size)
                    )
                    records[id] = ThreadRecord(named, at, record.get("values"), record.get("interrupts"))
                elif named:
                    run_owners[id] = named
            except MALFORMED:
                skipped += 1
    return records, file.skipped(skipped)
