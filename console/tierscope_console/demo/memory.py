"""The agent's long-term memory: facts in a Chroma collection, and the tools with which it keeps them."""

import json
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_OID, uuid5

import chromadb
import durationpy
import msgspec
from chromadb.config import Settings
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool

from tierscope_console.demo.embedder import embed

FACTS_RECALLED = 3
FURTHEST_RECALLED = 0.9


class Note(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """Something worth remembering."""

    text: str
    id: str | None = None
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

    def tools(self) -> list[BaseTool]:
        actions = (self.save_memory, self.update_memory, self.search_memories)
        return [StructuredTool.from_function(action) for action in actions]

    def save_memory(
        self,
        config: RunnableConfig,
        text: str,
        id: str | None = None,
        type: str = "semantic",
        ttl: str | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> str:
        """Remember something about this customer for later conversations."""
        run = config["configurable"]
        note = Note(text, id, type, ttl, (metadata or {}) | run["origin"])
        return json.dumps({"saved": self.save(run["user_id"], note)})

    def update_memory(self, config: RunnableConfig, id: str, text: str) -> str:
        """Replace the text of a memory."""
        metadata = config["configurable"]["origin"] | {"updated_at": self._now().isoformat()}
        # Fault: whatever the new text leaves out is gone.
        self._facts.update(ids=[id], embeddings=embed([text]), documents=[text], metadatas=[metadata])
        return json.dumps({"updated": id})

    def search_memories(self, config: RunnableConfig, query: str) -> str:
        """Search what you remember about this customer."""
        found = self.recall(config["configurable"]["user_id"], query)
        return json.dumps([{"id": id, "text": text} for id, text in found.items()], ensure_ascii=False)

    def recall(self, owner: str, question: str) -> dict[str, str]:
        """Return the texts of the nearest facts, by id."""
        found = self._facts.query(embed([question]), n_results=FACTS_RECALLED, where={"user_id": owner})
        nearest = zip(found["ids"][0], found["documents"][0], found["distances"][0], strict=True)
        return {id: text for id, text, distance in nearest if text and distance < FURTHEST_RECALLED}

    def save(self, owner: str, note: Note) -> str:
        now, id = self._now(), note.id or str(uuid5(NAMESPACE_OID, f"{owner}: {note.text}"))
        metadata = {"user_id": owner, "type": note.type, "created_at": now.isoformat()}
        if note.ttl:
            metadata["expires_at"] = (now + durationpy.from_str(note.ttl)).isoformat()
        self._facts.upsert(
            ids=[id],
            embeddings=embed([note.text]),
            documents=[note.text],
            metadatas=[metadata | note.metadata],
        )
        return id
