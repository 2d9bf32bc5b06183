"""The stores that several benchmarks share. Copy one before writing to it."""

from pathlib import Path

from harness import cached
from stores.checkpoints import build_checkpoints
from stores.chroma import build_chroma


def checkpoints_40k() -> Path:
    return cached("checkpoints-40k.db", lambda path: build_checkpoints(path, threads=500, turns=27))


def facts_50k() -> Path:
    return cached("facts-50k", lambda path: build_chroma(path, 50_000))
