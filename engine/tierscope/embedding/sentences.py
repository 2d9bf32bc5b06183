"""The small local model by which the judge compares meanings. It is not the agent's embedder."""

import re
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from tierscope.embedding.models import DEFAULT_ON_HUB, ModelConfig, ModelFiles, OnnxModel
from tierscope_core.errors import InvalidInput
from tierscope_core.progress import Progress, silent
from tierscope_core.text.likeness import Meaning
from tierscope_core.text.vocabulary import FOREIGN_STOP_WORDS, NEGATIONS, STOP_WORDS, word_set

_QUANTISED = "onnx/model_quantized.onnx"
_CONFIG = ModelConfig(
    normalize=True,
    max_length=64,
    graphs=(_QUANTISED, "model_quantized.onnx", "onnx/model.onnx", "model.onnx"),
    threads=1,
)
_SECONDS_TO_REACH_HUB = 5
_WORD = re.compile(r"[^\W\d_]+")
_ENGLISH = STOP_WORDS - FOREIGN_STOP_WORDS - NEGATIONS - word_set("a am an as do in me so was will")
_PIECES_OF_A_WORD = 1.45
"""The model knows only English. It cuts other languages into more pieces, and finds their texts alike."""


class SentenceModel:
    def __init__(self, folder: str | None, warn: Callable[[str], None]) -> None:
        """`folder` is the setting `sentence_model`."""
        self._folder, self._warn = folder, warn
        self._lock = threading.Lock()
        self._loaded: list[Meaning | None] = []

    def meaning(self, progress: Progress = silent) -> Meaning | None:
        """None if it is switched off or cannot be had. It is downloaded on first use."""
        with self._lock:
            if not self._loaded:
                self._loaded.append(self._load(progress))
            return self._loaded[0]

    def _load(self, progress: Progress) -> Meaning | None:
        if self._folder:
            if self._folder.lower() == "none":
                return None
            files = ModelFiles(str(Path(self._folder).expanduser().absolute()), download=False)
            if not (files.find("tokenizer.json") and files.find(*_CONFIG.graphs)):
                raise InvalidInput(
                    f"sentence_model: {self._folder} lacks tokenizer.json or {_QUANTISED}. "
                    f'Copy them from {DEFAULT_ON_HUB}, or write "none" to match by words.'
                )
            return _meaning_of(files)
        files = ModelFiles(DEFAULT_ON_HUB, download=False)
        if missing := [name for name in ("tokenizer.json", _QUANTISED) if not files.find(name)]:
            progress("Downloading the sentence model (23 MB, once)", 0, None)
        try:
            for name in missing:
                _download(name)
            return _meaning_of(files)
        except Exception as error:  # The hub's client and the runtime raise many kinds, and none is fatal.
            self._warn(
                f"The sentence model {DEFAULT_ON_HUB} cannot be had ({type(error).__name__}), so texts are "
                "matched by words alone. The setting sentence_model can name a folder that holds it."
            )
            return None


def _download(name: str) -> None:
    import huggingface_hub

    # The download itself tries again for a long time where there is no network.
    url = huggingface_hub.hf_hub_url(DEFAULT_ON_HUB, name)
    huggingface_hub.get_hf_file_metadata(url, timeout=_SECONDS_TO_REACH_HUB)
    huggingface_hub.hf_hub_download(DEFAULT_ON_HUB, name)


@lru_cache(maxsize=2)
def _meaning_of(files: ModelFiles) -> Meaning:
    model = OnnxModel(files, _CONFIG)

    @lru_cache(maxsize=20_000)
    def vector(text: str) -> Any:
        return model([text])[0]

    @lru_cache(maxsize=20_000)
    def is_english(text: str) -> bool:
        every = _WORD.findall(text)
        plain = [word for word in every if not word[0].isupper()]  # Names are in no language.
        lowered = [word.lower() for word in every]
        english = sum(word in _ENGLISH for word in lowered)
        foreign = sum(word in FOREIGN_STOP_WORDS for word in lowered) + sum(not w.isascii() for w in plain)
        if english != foreign:
            return english > foreign
        pieces = sorted(map(model.pieces, plain))[:-2]  # Two rare words do not make another language.
        return sum(pieces) <= _PIECES_OF_A_WORD * len(pieces)

    def meaning(first: str, second: str) -> float | None:
        first, second = (text[:1000].encode(errors="replace").decode() for text in (first, second))
        if not (is_english(first) and is_english(second)):
            return None
        return float(vector(first) @ vector(second)) if first and second else 0.0

    return meaning
