"""A Qdrant folder with any number of Mem0's memories, multiplied from the packed one."""

import shutil
import sqlite3
import tarfile
import uuid
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path

from tierscope_backends.qdrant.folder.pickled import read_point, write_key

PACKED = Path(__file__).parents[3] / "tests/fixtures/qdrant/stores.tar.xz"
START = datetime(2026, 1, 1, tzinfo=UTC)


def build(path: Path, rows: int) -> str:
    with tarfile.open(PACKED) as archive:
        archive.extractall(path, filter="data")
    shutil.rmtree(path / "qdrant-mem0-0.1.118")
    project = path / "qdrant-mem0-2.2.1"
    with closing(sqlite3.connect(project / "qdrant/collection/mem0/storage.sqlite")) as db, db:
        originals = [(data, read_point(data)) for (data,) in db.execute("SELECT point FROM points")]

        def copies():
            # Each text is swapped for one of the same length, so the pickle stays whole.
            for number, (data, point) in zip(range(rows - len(originals)), cycle(originals)):
                id = str(uuid.uuid5(uuid.NAMESPACE_OID, str(number)))
                created = (START + timedelta(seconds=number)).isoformat(timespec="microseconds")
                data = data.replace(point.id.encode(), id.encode())
                yield write_key(id), data.replace(point.payload["created_at"].encode(), created.encode())

        db.executemany("INSERT INTO points VALUES (?, ?)", copies())
    return str(project)
