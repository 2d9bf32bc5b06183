"""Real Mem0 on pgvector, with a model that extracts the memories that it is told to."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch
from uuid import uuid4

from mem0 import Memory

sys.path.append(str(Path(__file__).parents[1] / "fixtures" / "pgvector"))
from hashed_words import embed

_EMBEDDER = SimpleNamespace(
    config=SimpleNamespace(embedding_dims=32),
    embed=lambda text, *_, **__: embed([text])[0],
    embed_batch=lambda texts, *_, **__: embed(texts),
)
_agent = SimpleNamespace()


def start(url, history):
    store = {"connection_string": url, "collection_name": "Shop memories", "embedding_model_dims": 32}
    config = {"vector_store": {"provider": "pgvector", "config": store}, "history_db_path": history}
    with (
        patch("mem0.memory.main.EmbedderFactory.create", return_value=_EMBEDDER),
        patch("mem0.memory.main.LlmFactory.create", return_value=SimpleNamespace()),
    ):
        _agent.memory = Memory.from_config(config)


def say(user, text, reply, extracted, **options):
    """Return the ids of the new memories."""
    answer = json.dumps({"memory": [{"id": str(n), "text": each} for n, each in enumerate(extracted)]})
    _agent.memory.llm.generate_response = lambda *_, **__: answer
    messages = [{"role": "user", "content": text}, {"role": "assistant", "content": reply}]
    return [each["id"] for each in _agent.memory.add(messages, user_id=user, **options)["results"]]


def link(name, memory, user):
    """Mem0 finds entities only with spaCy, so this gives its entity store what it would."""
    payload = {"data": name, "entity_type": "PROPER", "linked_memory_ids": [memory], "user_id": user}
    _agent.memory.entity_store.insert(vectors=embed([name]), ids=[str(uuid4())], payloads=[payload])


def ask(method, *args, **options):
    return getattr(_agent.memory, method)(*args, **options)


def search(query, user):
    return [
        each["memory"] for each in ask("search", query, filters={"user_id": user}, threshold=0)["results"]
    ]
