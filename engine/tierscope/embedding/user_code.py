"""`MODULE:NAME`: an embedder in the agent's own code."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tierscope_core.config.user_code import import_named
from tierscope_core.errors import Refused


def load(name: str, folders: Sequence[Path]) -> Callable[[list[str]], Any]:
    """Take a function, or an embedder of Chroma, LangChain or sentence-transformers, or its class."""
    found = import_named(name, folders, noun="embedder")
    function: Callable[[list[str]], Any] = getattr(found, "embed_documents", found)
    if hasattr(found, "encode") and hasattr(found, "tokenize"):
        function = found.encode
    if not callable(function):
        raise Refused(
            f'"{name}" is a {type(found).__name__}, not an embedder. Name a function from a list of texts '
            "to a list of vectors, or a Chroma or LangChain embedder."
        )
    return function
