"""An Agno database of any size, made of copies of the tests' store."""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

_FIXTURE = Path(__file__).parents[3] / "tests/fixtures/agno/stores.tar.xz"
_IDS = ("session_id", "run_id", "parent_run_id", "memory_id", "user_id")


def build(path: Path, rows: int) -> str:
    """Write about `rows` runs and as many memories into the folder `path`, and return the source."""
    with tarfile.open(_FIXTURE) as archive:
        path.mkdir(parents=True, exist_ok=True)
        (file := path / "agno.db").write_bytes(archive.extractfile("agno-3.1.10/agno.db").read())
    with closing(sqlite3.connect(file)) as db, db:
        runs, memories = (
            db.execute(f"SELECT count(*) FROM agno_{t}").fetchone()[0] for t in ("runs", "memories")
        )
        for table, copies in (
            ("sessions", rows // runs),
            ("runs", rows // runs),
            ("memories", rows // memories),
        ):
            columns = [
                name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", [f"agno_{table}"])
            ]
            db.execute(
                f"""WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < ?)
                INSERT INTO agno_{table}
                SELECT {", ".join(map(_copied, columns))} FROM copies, agno_{table}""",
                [copies],
            )
    return str(file)


def _copied(column: str) -> str:
    if column == "run_data":
        fields = (f"'$.{key}', {_copied(key)}" for key in _IDS if key != "memory_id")
        return f"json_set(run_data, {', '.join(fields)})"
    return (
        f"{column} || '-' || n" if column in _IDS else f"{column} - n" if column.endswith("_at") else column
    )
