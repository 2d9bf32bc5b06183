"""Which collections there are, and what they are called."""

from collections import Counter
from functools import partial

from tierscope_backends.chroma.rows import load_rows
from tierscope_backends.mem0.layout import is_side_collection
from tierscope_backends.vector_store.rows import StoredCollection, VectorRow
from tierscope_core.kit.sqlite_file import SqliteFile

_DEFAULT_PLACE = ("default_tenant", "default_database")


def read_catalog(database: SqliteFile) -> list[StoredCollection]:
    """Return every collection, by name. One that has a namesake is called `tenant/database/name`.

    `segment` is its METADATA segment. Rows of dropped collections linger under segments that no longer exist.
    """
    found = database.rows(
        "SELECT d.tenant_id, d.name, c.name, c.id, s.id, c.dimension FROM collections c"
        " JOIN databases d ON d.id = c.database_id"
        " JOIN segments s ON s.collection = c.id AND s.scope = 'METADATA'"
    )
    uses = Counter(name for _, _, name, *_ in found)
    segments: dict[tuple[str, ...], str] = {
        (tenant, db, name): segment for tenant, db, name, _, segment, _ in found
    }
    catalog = []
    for tenant, db, name, collection_id, segment, dimension in found:
        is_side = is_side_collection(name, partial(_first_row, database, segments, tenant, db))
        shown = name if uses[name] == 1 or (tenant, db) == _DEFAULT_PLACE else f"{tenant}/{db}/{name}"
        catalog.append(StoredCollection(shown, collection_id, dimension, not is_side, segment))
    return sorted(catalog, key=lambda collection: collection.name)


def count_pending(database: SqliteFile, collection: StoredCollection) -> int:
    """Count the writes that Chroma has queued, but not yet applied to the tables."""
    with database.consistent_read():
        [(pending,)] = database.rows(
            "SELECT count(*) FROM embeddings_queue WHERE seq_id > ? AND topic LIKE '%/' || ?",
            watermark(database, collection.segment),
            collection.id,
        )
    return int(pending)


def watermark(database: SqliteFile, segment: str) -> int:
    """Return the last queue row that a segment has taken in."""
    marks = database.rows("SELECT seq_id FROM max_seq_id WHERE segment_id = ?", segment)
    mark = marks[0][0] if marks else 0
    return int.from_bytes(mark, "big") if isinstance(mark, bytes) else int(mark)


def _first_row(database: SqliteFile, segments: dict[tuple[str, ...], str], *place: str) -> VectorRow | None:
    select = "SELECT id FROM embeddings WHERE segment_id = ? LIMIT 1"
    return next(load_rows(database, [rowid for (rowid,) in database.rows(select, segments.get(place))]), None)
