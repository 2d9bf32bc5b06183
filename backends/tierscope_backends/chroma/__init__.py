"""Chroma, and Mem0 on it. A folder is read with SQL alone: Chroma's own client writes on opening.

- A collection's rows in `embeddings` belong to its METADATA segment. `embedding_id` is the public id, `id`
  is a rowid that can be reused, and `created_at` is the insert time in UTC.
- `embedding_metadata` has a row for each key, typed by the column that is not null. The document is the key
  `chroma:document`. Since 1.5, `embedding_metadata_array` has a row for each element of a list, in rowid
  order.
- Rows of `embeddings_queue` above the segment's `max_seq_id` are pending. In 0.x that mark is a big-endian
  BLOB. The queue is the only copy of a vector that has not been flushed, so it must never be emptied.
"""

from pathlib import Path

from tierscope_backends.mem0 import is_mem0_history
from tierscope_core.backend import Store
from tierscope_core.errors import SourceError
from tierscope_core.kit.sqlite import table_columns
from tierscope_core.settings import Settings

DATABASE_NAME = "chroma.sqlite3"
_TABLES = {"collections", "segments", "embeddings", "embedding_metadata", "embeddings_queue"}


def attach(source: str, settings: Settings) -> Store | None:
    """Open a server, a folder, its `chroma.sqlite3`, or a copy of that file under another name."""
    if source.lower().startswith(("http://", "https://")):
        from tierscope_backends.chroma.server.store import ChromaServer
        from tierscope_backends.vector_store.servers import is_qdrant

        return None if is_qdrant(source) else ChromaServer(source, settings)
    path = Path(source)
    try:
        if path.is_dir():
            path /= DATABASE_NAME
        if not path.is_file():
            return None
    except OSError:
        # A URL too long to be a path, or a folder that cannot be entered: no sign that it is Chroma.
        return None
    tables = table_columns(path)
    if not tables and path.name == DATABASE_NAME:
        raise SourceError(f"{path}: this is empty, or not a SQLite database. Copy it again, or restore it.")
    if not tables.keys() >= _TABLES:
        beside = path.name != DATABASE_NAME and is_mem0_history(tables)
        return attach(str(path.parent), settings) if beside else None
    if "databases" not in tables:
        raise SourceError(f"{path}: this store is too old to be read. Open it once with chromadb 0.4.24.")

    from tierscope_backends.chroma.store import ChromaStore

    return ChromaStore(path, str(path.parent if path.name == DATABASE_NAME else path), settings)
