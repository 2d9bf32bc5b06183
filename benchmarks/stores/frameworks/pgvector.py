"""Mem0's table on pgvector, multiplied from the dump that real Mem0 wrote for the tests."""

import tarfile
from pathlib import Path

import psycopg

ARCHIVE = Path(__file__).parents[3] / "tests/fixtures/pgvector/stores.tar.xz"
COPIES = """
    INSERT INTO public."Shop memories"
    SELECT gen_random_uuid(), vector, payload || jsonb_build_object(
        'data', (payload->>'data') || ' ' || n, 'user_id', 'user' || mod(n, 1000),
        'created_at', now() - n * interval '1 minute')
    FROM (SELECT * FROM public."Shop memories" LIMIT 1) one, generate_series(1, %s) n"""


def build(path: str, rows: int) -> str:
    """`path` is the URL of an empty database."""
    with tarfile.open(ARCHIVE) as archive, psycopg.connect(path, autocommit=True) as connection:
        connection.execute(archive.extractfile("pgvector-mem0.sql").read())
        # It takes minutes to fill, and tierscope never searches by vector.
        connection.execute('DROP INDEX IF EXISTS public."Shop memories_hnsw_idx"')
        connection.execute(COPIES, [rows])
        connection.execute("VACUUM ANALYZE")
    return path
