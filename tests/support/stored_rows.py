"""What the stores in a folder hold, read without tierscope."""

import sqlite3
from contextlib import closing

from support.chroma import ChromaAgent

# Chroma numbers a row anew when it comes back, so these leave its counters out.
CHROMA_ROWS = """
    SELECT segment_id, embedding_id, created_at, key, string_value, int_value, float_value, bool_value
    FROM embeddings LEFT JOIN embedding_metadata USING (id)
"""
SHELVED_ROWS = "SELECT shelf, key, owner, record, vector FROM shelved"
CHROMA_CONTENT = """
    result = {}
    for collection in chromadb.PersistentClient(folder).list_collections():
        got = collection.get(include=["documents", "metadatas", "embeddings"])
        for id, *row, vector in zip(got["ids"], got["documents"], got["metadatas"], got["embeddings"]):
            result[f"{collection.name}/{id}"] = [*row, [round(float(number), 4) for number in vector]]
"""


def stored_rows(folder):
    """Every row of every SQLite file under the folder, as text. Of `state.db`, the archive and the queue."""
    found = []
    for path in [*folder.rglob("*.db"), *folder.rglob("chroma.sqlite3")]:
        with closing(sqlite3.connect(path)) as db:
            tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
            queries = {name: f'SELECT * FROM "{name}"' for (name,) in tables}
            if path.name == "chroma.sqlite3":
                queries = {"embeddings": CHROMA_ROWS}
            elif path.name == "state.db":
                queries = {"shelved": SHELVED_ROWS}
            found += [f"{path.name} {name} {row}" for name, sql in queries.items() for row in db.execute(sql)]
    return sorted(found)


def read_by_chroma(folder):
    """The documents, metadata and vectors that chromadb itself reads, or None if there is no Chroma."""
    if not (folder / "chroma").exists():
        return None
    with ChromaAgent() as agent:
        return agent.run(CHROMA_CONTENT, folder=str(folder / "chroma"))
