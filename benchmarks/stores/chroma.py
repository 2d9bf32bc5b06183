"""Build a large Chroma store with the real library: python benchmarks/stores/chroma.py FOLDER FACTS."""

import os
import random
import subprocess
import sys
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

DIMENSIONS = 8
NEWEST = datetime(2026, 6, 1, tzinfo=UTC)
CITIES = ["Lisbon", "Osaka", "Nairobi", "Quito", "Tartu", "Perth", "Leeds", "Pune"]
KINDS = ["episodic", "semantic", "procedural"]


def build_chroma(folder: Path, facts: int) -> Path:
    """Write the collection `facts`. Chroma runs in a child, since its SQLite ignores this process's locks."""
    environment = {**os.environ, "ANONYMIZED_TELEMETRY": "False"}
    subprocess.run([sys.executable, __file__, str(folder), str(facts)], env=environment, check=True)
    return folder


def _write(folder: str, facts: int) -> None:
    import chromadb

    client = chromadb.PersistentClient(folder)
    # Nothing searches these vectors, so the index may be as rough as Chroma allows.
    rough_index = {"hnsw:M": 2, "hnsw:construction_ef": 2, "hnsw:sync_threshold": 20_000}
    collection = client.create_collection("facts", embedding_function=None, metadata=rough_index)
    rng = random.Random(1)
    for start in range(0, facts, 5000):
        numbers = range(start, min(start + 5000, facts))
        collection.add(
            ids=[str(uuid.UUID(int=rng.getrandbits(128), version=4)) for _ in numbers],
            embeddings=[[rng.random() for _ in range(DIMENSIONS)] for _ in numbers],
            documents=[f"Order {number} was sent to {rng.choice(CITIES)}" for number in numbers],
            metadatas=[_metadata(rng) for _ in numbers],
        )


def _metadata(rng: random.Random) -> dict[str, str | float]:
    created = NEWEST - timedelta(seconds=rng.randrange(365 * 86400))
    return {
        "user_id": f"user-{rng.randrange(500)}",
        "thread_id": f"thread-{rng.randrange(5000)}",
        "type": rng.choice(KINDS),
        "source": "conversation",
        "created_at": created.isoformat(),
        "expires_at": int(created.timestamp()) + rng.randrange(1, 1000) * 86400,
    }


if __name__ == "__main__":
    _write(sys.argv[1], int(sys.argv[2]))
