"""Choose each collection's embedder, and verify it before it is trusted."""

import json
import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from tierscope.embedding import spec
from tierscope.embedding.vectors import Vector, as_vector, disagreement, mismatch
from tierscope_core.backend import Store
from tierscope_core.config.user_code import import_named
from tierscope_core.errors import InvalidInput, Refused, TierscopeError
from tierscope_core.facts import VectorSpace
from tierscope_core.kit.batches import batched
from tierscope_core.safety.secrets import mask
from tierscope_core.settings import Settings

Function = Callable[[list[str]], Any]

_BATCH = 64
_WAY_OUT = (
    "Name the one that the agent uses, with --embedder or as `embedder:` in tierscope.yaml: "
    f"{spec.SPELLINGS}."
)
# Standard output belongs to the whole process, so one embedder runs at a time.
_running = threading.RLock()


class Embedders:
    def __init__(self, settings: Settings, *, offline: bool = False) -> None:
        """`offline` refuses an endpoint, and a model that would have to be downloaded."""
        self._offline = offline
        self._named = settings.embedder
        self._folder = settings.embedder_folder
        self._loaded: dict[str, Function] = {}
        self._verified: dict[tuple[str, str], tuple[str, int]] = {}

    def embed(self, store: Store, collection: str, texts: Sequence[str]) -> list[Vector]:
        """The vectors that the agent would store. Raises `Refused` if no embedder is proven to give them."""
        if not texts:
            return []
        with _running, _stdout_to_stderr():
            name, dimension = self._verified.get((store.identity, collection)) or self._verify(
                store, collection
            )
            vectors = self._run(name, texts)
        if dimension not in (None, len(vectors[0])):
            raise Refused(
                f'{_subject(name)} gives {len(vectors[0]):,} dimensions, but "{collection}" holds '
                f"{dimension:,}. {_WAY_OUT}"
            )
        return vectors

    def named_for(self, collection: str) -> str | None:
        if isinstance(self._named, dict):
            return self._named.get(collection) or self._named.get("*")
        return self._named

    def _verify(self, store: Store, collection: str) -> tuple[str, int | None]:
        space = store.facts.vector_space(collection) if store.facts else None
        space = space or VectorSpace(dimension=None, distance="l2", samples=[])
        named = self.named_for(collection)
        name = named or self._recorded(collection, space)
        if not space.samples:
            # There is nothing to check against yet. The next write checks against these first vectors.
            return name, space.dimension
        texts, stored = zip(*space.samples, strict=True)
        pairs = list(zip(self._run(name, texts), stored, strict=True))
        if reason := disagreement(pairs, space.distance):
            origin = "" if named else ", which the store records,"
            raise Refused(
                f'{_subject(name)}{origin} did not make the vectors of "{collection}" ({reason}). '
                f"With it, search would miss the fact. {_WAY_OUT}"
            )
        if stale := sum(mismatch(made, old, space.distance) is not None for made, old in pairs):
            logging.getLogger("tierscope").warning(
                "%d of %d sampled facts hold a vector that does not fit their text.", stale, len(pairs)
            )
        verified = self._verified[store.identity, collection] = name, len(pairs[0][0])
        return verified

    def _recorded(self, collection: str, space: VectorSpace) -> str:
        """The embedder that the store records, if it is a local model that can be checked. Else refuse."""
        from tierscope.embedding import models

        needed = f'This text needs a vector, and no embedder is set for "{collection}".'
        name = spec.from_store_config(space.embedder)
        try:
            recorded = spec.parse(name, [Path()]) if name else None
        except InvalidInput:
            recorded = None
        if name is None or recorded is None or recorded.kind == "code":
            raise Refused(f"{needed} {_WAY_OUT}")
        if recorded.kind == "default" and space.dimension not in (None, models.DEFAULT_DIMENSION):
            raise Refused(f"{needed} {_WAY_OUT}")
        if recorded.kind == "endpoint":
            obstacle = "tierscope sends no text or key to an address that only the store names"
        elif not space.samples:
            obstacle = "there are no stored vectors to check it against"
        else:
            try:
                with _errors_as_refusal(name, "could not be loaded"):
                    self._loaded[name] = self._loaded.get(name) or models.load(recorded, trusted=False)
                return name
            except Refused:
                obstacle = "it is not ready on this machine, and nothing is downloaded unasked"
        raise Refused(
            f"{needed} The store records one, but {obstacle}. If it is the agent's, pass it with "
            f"--embedder, or add this line to tierscope.yaml:\n  embedder: {mask(json.dumps(name))}\n"
            f"If not, name another: {spec.SPELLINGS}."
        )

    def _run(self, name: str, texts: Sequence[str]) -> list[Vector]:
        if name not in self._loaded:
            with _errors_as_refusal(name, "could not be loaded"):
                self._loaded[name] = self._load(name)
        vectors: list[Vector] = []
        for batch in batched(texts, _BATCH):
            with _errors_as_refusal(name, "failed"):
                answer = self._loaded[name](list(batch))
                answer = list(answer) if isinstance(answer, Iterator) else answer
            vectors += _checked(name, answer, len(batch))
        if len(set(map(len, vectors))) > 1:
            raise Refused(f"{_subject(name)} gave vectors of different lengths. {_WAY_OUT}")
        return vectors

    def _load(self, name: str) -> Function:
        from tierscope.embedding import endpoint, models

        folders = [Path.cwd(), *([Path(self._folder)] if self._folder else [])]
        parsed = spec.parse(name, folders)
        if parsed.kind == "code":
            return _load_user_code(parsed.name, folders)
        if parsed.kind == "endpoint":
            if self._offline:
                raise Refused(f"{_subject(name)} needs the network.")
            return endpoint.Endpoint(parsed.name, **parsed.options)
        return models.load(parsed, trusted=not self._offline)


def _checked(name: str, answer: Any, count: int) -> list[Vector]:
    rows = answer.tolist() if hasattr(answer, "tolist") else answer
    try:
        if not isinstance(rows, list | tuple):
            raise ValueError(f"a {type(answer).__name__}")
        vectors = list(map(as_vector, rows))
        if len(vectors) != count:
            raise ValueError(f"{len(vectors)} vectors for {count} texts")
    except ValueError as error:
        raise Refused(
            f"{_subject(name)} gave {error}. It must take a list of texts, and return one list of finite "
            "numbers for each."
        ) from error
    return vectors


def _subject(name: str) -> str:
    return f'The embedder "{mask(name)}"'


@contextmanager
def _errors_as_refusal(name: str, what: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise Refused(str(error)) from error
    except TierscopeError:
        raise
    except (Exception, SystemExit) as error:
        cause = mask(f"{type(error).__name__}: {error}")[:500].rstrip(". \n")
        raise Refused(
            f"{_subject(name)} {what}: {cause}. Mend it, or name another with --embedder."
        ) from error


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Keep what an embedder prints out of `--json`. Native code writes to the descriptor itself."""
    real = sys.__stdout__
    if real:
        real.flush()
    saved = os.dup(1)
    try:
        os.dup2(2, 1)
        with redirect_stdout(sys.stderr):
            yield
    finally:
        if real:
            real.flush()
        os.dup2(saved, 1)
        os.close(saved)


def _load_user_code(name: str, folders: Sequence[Path]) -> Function:
    """`MODULE:NAME`: a function, or an embedder (or its class) of Chroma, LangChain and the like."""
    found = import_named(name, folders, noun="embedder")
    function: Function = getattr(found, "embed_documents", found)
    if hasattr(found, "encode") and hasattr(found, "tokenize"):
        function = found.encode
    if not callable(function):
        raise Refused(
            f'"{name}" is a {type(found).__name__}, not an embedder. Name a function from a list of texts '
            "to a list of vectors, or a Chroma or LangChain embedder."
        )
    return function
