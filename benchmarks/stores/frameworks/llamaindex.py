"""LlamaIndex's Memory at any size: copies of the sessions of the tests' sample, a minute apart."""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

SAMPLE = Path(__file__).parents[3] / "tests/fixtures/llamaindex/stores.tar.xz"
MULTIPLY = """
    WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < ?)
    INSERT INTO llama_index_memory (key, timestamp, role, status, data)
    SELECT key || '-' || n, timestamp - n * 60000000000, role, status, data
    FROM copies, llama_index_memory ORDER BY n DESC, id"""


def build(path, rows):
    Path(path).mkdir(parents=True, exist_ok=True)
    with tarfile.open(SAMPLE) as archive:
        (file := Path(path, "memory.db")).write_bytes(archive.extractfile("llamaindex/memory.db").read())
    with closing(sqlite3.connect(file)) as db, db:
        [(held,)] = db.execute("SELECT count(*) FROM llama_index_memory")
        db.execute(MULTIPLY, (rows // held,))
    return str(file)
