"""Build a large LangGraph Store: the real library writes a few items, and SQL multiplies them."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from langgraph.store.base import BaseStore

OWNERS = 5000
# LangMem's shape, one with a time of its own, and one that names its owner.
ITEMS = [
    {"kind": "Memory", "content": {"content": "Order <number> was sent to <city>."}},
    {"text": "The parcel of order <number> came late to <city>.", "created_at": "<time>+00:00"},
    {"text": "Wants order <number> left at the café in <city>.", "type": "preference", "user_id": "<owner>"},
]
_CITIES = "LisbonOsaka Quito Tartu Perth Leeds Pune  "
_A_YEAR = 365 * 86400


def build_sqlite_store(path: Path, items: int, owners: int = OWNERS) -> Path:
    from langgraph.store.sqlite import SqliteStore

    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        store = SqliteStore(connection)
        store.setup()
        _put_patterns(store)
        moment = f"datetime('2026-06-01', (-({{}} % {_A_YEAR})) || ' seconds')"
        key = "printf('%08x-0000-4000-8000-%012x', n * 2654435761 % 4294967296, n)"
        connection.executescript(
            f"PRAGMA cache_size = -200000; {_clones(items, owners, key, moment, 'BLOB')}"
        )
    return path


def build_postgres_store(url: str, items: int, owners: int = OWNERS) -> str:
    from langgraph.store.postgres import PostgresStore

    with PostgresStore.from_conn_string(url) as store:
        store.setup()
        _put_patterns(store)
        moment = f"(timestamp '2026-06-01' - {{}} % {_A_YEAR} * interval '1 second')"
        key = "md5(n::text)::uuid"
        with store.conn.cursor() as cursor:
            cursor.execute(_clones(items, owners, key, moment, "jsonb"), prepare=False)
            cursor.execute("VACUUM ANALYZE store")
    return url


def _put_patterns(store: "BaseStore") -> None:
    for number, value in enumerate(ITEMS):
        store.put(("patterns",), str(number), value)


def _clones(items: int, owners: int, key: str, moment: str, value_type: str) -> str:
    # A year of puts, in order. An item's own time has nothing to do with that of its row.
    owner, put_at = f"'user-' || (n % {owners})", moment.format(f"({items} - n) * {_A_YEAR // (items + 1)}")
    value = "CAST(value AS text)"
    for name, filling in {
        "number": "CAST(n AS text)",
        "city": f"trim(substr('{_CITIES}', CAST(n % 7 AS int) * 6 + 1, 6))",
        "time": f"replace(CAST({moment.format('n * 104729')} AS text), ' ', 'T')",
        "owner": owner,
    }.items():
        value = f"replace({value}, '<{name}>', {filling})"
    return f"""
        WITH RECURSIVE numbers(n) AS
            (SELECT CAST(0 AS bigint) UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {items})
        INSERT INTO store (prefix, key, value, created_at, updated_at)
        SELECT 'memories.' || {owner}, {key}, CAST({value} AS {value_type}), {put_at}, {put_at}
        FROM numbers JOIN store ON prefix = 'patterns' AND key = CAST(n % {len(ITEMS)} AS text);
        DELETE FROM store WHERE prefix = 'patterns'"""
