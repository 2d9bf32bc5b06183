"""Google ADK's sessions, `user:` state and memory: the tests' store, copied for more and more users."""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

_PACKED = Path(__file__).parents[3] / "tests/fixtures/google_adk/stores.tar.xz"
_USER = "user_id || '-' || n"
_COPIES = {
    "shop/.adk/session.db": {
        "events": f"id, app_name, {_USER}, session_id, invocation_id, timestamp, event_data",
        "sessions": f"app_name, {_USER}, id, state, create_time - n, update_time - n",
        "user_states": f"app_name, {_USER}, state, update_time",
    },
    "memory.db": {
        "memory_events": f"NULL, app_name, {_USER}, session_id, event_id, author, timestamp - n, "
        "content_json, search_text"
    },
}
"""The first table of each file is the one whose rows are counted."""


def build(path: Path, rows: int) -> str:
    """Fill the folder `path` with about `rows` events and as many memories, and return the source."""
    path.mkdir(parents=True, exist_ok=True)
    for name, tables in _COPIES.items():
        file = path / Path(name).name
        with tarfile.open(_PACKED) as archive:
            packed = archive.extractfile(f"google-adk/{name}")
            assert packed
            file.write_bytes(packed.read())
        with closing(sqlite3.connect(file)) as db, db:
            [(each,)] = db.execute(f"SELECT count(*) FROM {next(iter(tables))}")
            numbers = f"SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {rows // each}"
            for table, columns in tables.items():
                copies = f"WITH RECURSIVE copies(n) AS ({numbers}) SELECT {columns} FROM copies, {table}"
                db.execute(f"INSERT INTO {table} {copies}")
    return str(path)
