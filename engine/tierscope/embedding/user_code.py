"""`MODULE:NAME`: an embedder in the agent's own code."""

import importlib
import importlib.util
import sys
from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from tierscope.embedding.spelling import find_path
from tierscope_core.errors import Refused


def load(name: str, folders: Sequence[Path]) -> Callable[[list[str]], Any]:
    """Take a function, or an embedder of Chroma, LangChain or sentence-transformers, or its class."""
    where, _, attribute = name.rpartition(":")
    # They stay on the path, because the embedder may import its neighbours when it is called.
    sys.path[:0] = [str(folder) for folder in folders if str(folder) not in sys.path]
    importlib.invalidate_caches()
    module = _from_file(where, folders) if where.endswith(".py") else importlib.import_module(where)
    found: Any = reduce(getattr, attribute.split("."), module)
    if isinstance(found, type):
        found = found()
    function: Callable[[list[str]], Any] = getattr(found, "embed_documents", found)
    if hasattr(found, "encode") and hasattr(found, "tokenize"):
        function = found.encode
    if not callable(function):
        raise Refused(
            f'"{name}" is a {type(found).__name__}, not an embedder. Name a function from a list of texts '
            "to a list of vectors, or a Chroma or LangChain embedder."
        )
    return function


def _from_file(file: str, folders: Sequence[Path]) -> ModuleType:
    path = find_path(file, folders)
    spec = path and importlib.util.spec_from_file_location(f"tierscope_embedder_{path.stem}", path)
    if not path or not spec or not spec.loader:
        raise Refused(f"The embedder's file {file} was not found. Check the path.")
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
