"""Qdrant, and Mem0 on it: the folder of qdrant-client's local mode, or a server."""

import os
import shlex
from pathlib import Path

from tierscope_backends.qdrant.folder.names import CATALOG, COLLECTIONS, POINTS
from tierscope_core.backend import Store
from tierscope_core.errors import SourceError
from tierscope_core.settings import Settings

LIBRARY = "Mem0"
_MOST_CATALOG_BYTES = 16 * 2**20


def attach(source: str, settings: Settings) -> Store | None:
    """Open a server, a folder, or the folder that a `meta.json` or a `storage.sqlite` belongs to."""
    if "://" in source:
        return _attach_server(source, settings)
    folder = Path(source)
    try:
        if folder.name == CATALOG:
            folder = folder.parent
        elif folder.name == POINTS and folder.parent.parent.name == COLLECTIONS:
            folder = folder.parents[2]
        if (folder / "raft_state.json").is_file() and (folder / "collections").is_dir():
            raise SourceError(
                f"{folder}: a Qdrant server's own files are not read. Name the server, "
                "like qdrant://localhost:6333."
            )
        if not _is_local_qdrant(folder):
            return None
    except OSError:
        return None

    from tierscope_backends.qdrant.folder.store import QdrantFolder

    return QdrantFolder(folder, settings)


def default_places() -> list[Path]:
    """Mem0 takes /tmp on every system, whatever TMPDIR says."""
    home = os.environ.get("MEM0_DIR") or os.path.expanduser("~/.mem0")  # noqa: PTH111  (it never raises)
    return [Path("/tmp/qdrant"), Path(home, "history.db")]


def part_of(file: str) -> str | None:
    from tierscope_backends.mem0.history import is_history

    if not is_history(Path(file)):
        return None
    return (
        "this is Mem0's history. The memories are in its vector store, so name that too, by its folder or "
        f"its URL: tierscope -s VECTOR_STORE -s {shlex.quote(file)}"
    )


def _attach_server(url: str, settings: Settings) -> Store | None:
    scheme = url.partition("://")[0].lower()
    if scheme in ("http", "https"):
        from tierscope_backends.vector_store.servers import is_qdrant

        if not is_qdrant(url):
            return None
    elif scheme not in ("qdrant", "qdrant+http", "qdrant+https"):
        return None

    from tierscope_backends.qdrant.server.store import QdrantServer

    return QdrantServer(url, settings)


def _is_local_qdrant(folder: Path) -> bool:
    """With points in it, it counts even if its catalog is damaged or lost, so that this gets said."""
    if (folder / COLLECTIONS).is_dir() and any(folder.glob(f"{COLLECTIONS}/*/{POINTS}")):
        return True
    catalog = folder / CATALOG
    if not catalog.is_file() or catalog.stat().st_size > _MOST_CATALOG_BYTES:
        return False
    text = catalog.read_bytes()
    return text.startswith(b'{"collections": {') and b'"aliases": {' in text
