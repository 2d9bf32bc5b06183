import hashlib
from pathlib import Path

LANGGRAPH_RELEASES = ["0.1.19", "0.2.14", "0.2.76", "0.4.10", "0.6.11", "1.0.10", "1.2.0", "1.3.6"]
CHROMA_RELEASES = ["0.4.24", "0.5.23", "0.6.3", "1.0.21", "1.5.9"]
MEM0_RELEASES = ["0.1.118", "2.2.1"]
AES_KEY = "fixture-key-0123"


def fingerprint(folder):
    """Every file's hash, except the `-shm` and empty `-wal` that any SQLite reader may leave."""
    return {
        str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in Path(folder).rglob("*")
        if path.is_file()
        and not path.name.endswith("-shm")
        and not (path.name.endswith("-wal") and path.stat().st_size == 0)
    }
