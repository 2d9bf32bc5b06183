"""The agent's long-term memory: facts in a Chroma collection."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_OID, uuid5

import chromadb
import durationpy
import msgspec
from chromadb.config import Settings

from tierscope_console.demo.embedder import embed

FACTS_RECALLED = 3
FURTHEST_RECALLED = 0.9


class Note(msgspec.Struct, forbid_unknown_fields=True):
    """Something worth remembering."""

    text: str
    type: str = "semantic"
    ttl: str | None = None
    metadata: dict[str, str | bool] = {}


def open_collection(folder: Path, name: str, metadata: dict[str, str] | None = None) -> Any:
    client = chromadb.PersistentClient(str(folder), Settings(anonymized_telemetry=False))
    return client.get_or_create_collection(name, metadata=metadata, embedding_function=None)


class Memory:
    def __init__(self, folder: Path, now: Callable[[], datetime]) -> None:
        self._facts = open_collection(folder, "facts", {"hnsw:space": "cosine"})
        self._now = now

    def recall(self, owner: str, question: str) -> list[str]:
        found = self._facts.query(embed([question]), n_results=FACTS_RECALLED, where={"user_id": owner})
        nearest = zip(found["documents"][0], found["distances"][0], strict=True)
        return [text for text, distance in nearest if text and distance < FURTHEST_RECALLED]

    def save(self, owner: str, note: Note, **origin: str | None) -> None:
        now = self._now()
        metadata = {"user_id": owner, "type": note.type, "created_at": now.isoformat()}
        if note.ttl:
            metadata["expires_at"] = (now + durationpy.from_str(note.ttl)).isoformat()
        self._facts.upsert(
            ids=[str(uuid5(NAMESPACE_OID, f"{owner}: {note.text}"))],
            embeddings=embed([note.text]),
            documents=[note.text],
            metadatas=[metadata | note.metadata | origin],
        )
