"""What each kind of agent is built from: its stores, its model and its look-up tool."""

import math
import re
import sqlite3
import zlib
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langchain.agents import create_agent
from langchain_core.embeddings import Embeddings
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.runtime import get_runtime
from langgraph.store.sqlite import SqliteStore

from stories.script import Script, ScriptedModel

DIMENSIONS = 384


@dataclass
class Caller:
    user_id: str


class HashedWords(Embeddings):
    """Texts are near if their words begin alike, so a story can steer a ranking."""

    def embed_query(self, text: str) -> list[float]:
        counts = [0.0] * DIMENSIONS
        # No text may be the zero vector, which has no direction.
        counts[0] = 0.05
        for word in re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]{4,}", text.casefold()):
            counts[1 + zlib.crc32(word[:5].encode()) % (DIMENSIONS - 1)] += 1
        length = math.hypot(*counts)
        return [count / length for count in counts]

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [self.embed_query(text) for text in texts]


def likeness(one: str, other: str) -> float:
    return sum(a * b for a, b in zip(*HashedWords().embed_documents([one, other]), strict=True))


class Rig(ExitStack):
    """Opens stores in one folder, and closes them all."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self.script = Script()
        self.model = ScriptedModel(script=self.script)
        self.saver = SqliteSaver(self._connect("checkpoints.db"))

    def _connect(self, name: str, **options: Any) -> sqlite3.Connection:
        connection = sqlite3.connect(self.folder / name, check_same_thread=False, **options)
        # Waiting for the disk would be much of the playing time.
        connection.execute("PRAGMA synchronous = OFF")
        return self.enter_context(closing(connection))

    def store(self) -> SqliteStore:
        """Searches give the newest first: an index needs SQLite extensions, which some Pythons lack."""
        store = SqliteStore(self._connect("store.db", isolation_level=None))
        store.setup()
        return store

    def chroma(self, collection: str):
        # Imported here, since it is slow and most kinds do without it.
        import chromadb
        from langchain_chroma import Chroma

        settings = chromadb.Settings(anonymized_telemetry=False)
        client = chromadb.PersistentClient(self.folder / "chroma", settings)
        self.callback(client.close)
        return Chroma(collection, HashedWords(), client=client)

    def look_up(self, name: str, description: str) -> BaseTool:
        def answer(query: str) -> str:
            return self.script.page

        self.script.look_up_tool = name
        return StructuredTool.from_function(answer, name=name, description=description)

    def owner(self) -> str:
        """Whose memory the running turn reads and writes."""
        return self.script.mixed_up or get_runtime(Caller).context.user_id

    def agent(self, prompt: str, tools: list[Any], **options: Any):
        return create_agent(
            self.model, tools, system_prompt=prompt, context_schema=Caller, checkpointer=self.saver, **options
        )


@dataclass(frozen=True)
class Kind:
    build: Callable[[Rig], Any]
    # The key of `configurable` that names the owner. With None, only `context=` does.
    owner_key: str | None = "user_id"
    opaque_threads: bool = False
