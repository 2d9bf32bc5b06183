"""The agent's embedder: named in one string, loaded on first use, and verified against stored vectors."""

from tierscope.embedding.embedders import Embedders

__all__ = ["Embedders"]
