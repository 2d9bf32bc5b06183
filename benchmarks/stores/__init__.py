"""The stores that several benchmarks share. Copy one before writing to it."""

from pathlib import Path

from harness import cached
from stores.checkpoints import build_checkpoints
from stores.chroma import build_chroma
from stores.langgraph_store import build_sqlite_store


def checkpoints_40k() -> Path:
    return cached("checkpoints-40k.db", lambda path: build_checkpoints(path, threads=500, turns=27))


def facts_50k() -> Path:
    return cached("facts-50k", lambda path: build_chroma(path, 50_000))


def checkpoints_1gb() -> Path:
    return cached("checkpoints-1gb.db", lambda path: build_checkpoints(path, threads=70, turns=100))


def checkpoints_10gb() -> Path:
    return cached("checkpoints-10gb.db", lambda path: build_checkpoints(path, threads=700, turns=100))


def facts_500k() -> Path:
    return cached("facts-500k", lambda path: build_chroma(path, 500_000))


def store_500k() -> Path:
    return cached("store-500k.db", lambda path: build_sqlite_store(path, 500_000))
