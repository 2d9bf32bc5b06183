"""`default`, `sentence-transformers/MODEL` and a model's folder: embedders that run on this machine."""

import json
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from msgspec import Struct

from tierscope.embedding.spec import EmbedderSpec
from tierscope_core.errors import Refused

DEFAULT_DIMENSION = 384

_CHROMA_DOWNLOAD = ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx"
_DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_ON_HUB = "Xenova/all-MiniLM-L6-v2"
_POOLINGS = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max"}


class ModelConfig(Struct, frozen=True, kw_only=True):
    """How a model's token vectors become the vector of a text."""

    pooling: str = "mean"
    normalize: bool
    max_length: int
    lower_case: bool = False
    graphs: tuple[str, ...] = ("onnx/model.onnx", "model.onnx")
    """The files that may hold the model, the best first."""
    threads: int = 0
    """0 leaves it to the runtime."""


class ModelFiles(Struct, frozen=True):
    """A model's files, in a folder or on the Hugging Face hub."""

    model: str
    download: bool

    def find(self, *names: str) -> Path | None:
        return next(filter(None, map(self._one, names)), None)

    def config(self, name: str) -> Any:
        path = self.find(name)
        return json.loads(path.read_bytes()) if path else {}

    def _one(self, name: str) -> Path | None:
        if Path(self.model).is_absolute():
            path = Path(self.model, name)
            return path if path.is_file() else None
        hub = import_module("huggingface_hub")
        cached = hub.try_to_load_from_cache(self.model, name)
        if isinstance(cached, str):
            return Path(cached)
        if cached is not None or not self.download:
            return None
        try:
            return Path(hub.hf_hub_download(self.model, name))
        except hub.errors.LocalEntryNotFoundError as error:
            raise Refused(
                f'{name} of the model "{self.model}" could not be downloaded. Check the network, name a '
                "folder that holds the model, or run: pip install sentence-transformers"
            ) from error
        except hub.errors.EntryNotFoundError:
            return None


def load(parsed: EmbedderSpec, *, trusted: bool) -> Callable[[list[str]], Any]:
    """A model is `trusted` if the user named it. Any other is never downloaded, and runs only as ONNX."""
    if parsed.kind == "default":
        own = Path.home() / _CHROMA_DOWNLOAD
        files = ModelFiles(str(own) if (own / "model.onnx").is_file() else DEFAULT_ON_HUB, trusted)
        return OnnxModel(files, ModelConfig(normalize=True, max_length=256))
    normalize = parsed.options.get("normalize", "").lower() == "true"
    # A folder that only the store names could hold pickled weights, or name modules to import.
    if (trusted or not Path(parsed.name).is_absolute()) and find_spec("sentence_transformers"):
        model = import_module("sentence_transformers").SentenceTransformer(
            parsed.name, local_files_only=not trusted
        )
        return partial(model.encode, normalize_embeddings=normalize, show_progress_bar=False)
    files = ModelFiles(parsed.name, trusted)
    return OnnxModel(files, _read_config(files, normalize))


def _read_config(files: ModelFiles, normalize: bool) -> ModelConfig:
    modules = {module["type"].rpartition(".")[2]: module["path"] for module in files.config("modules.json")}
    pooling = files.config(f"{modules['Pooling']}/config.json") if "Pooling" in modules else {}
    modes = [key.removeprefix("pooling_mode_") for key, on in pooling.items() if on and "_mode_" in key]
    mode = "+".join(_POOLINGS.get(mode, mode) for mode in modes) or pooling.get("pooling_mode", "mean")
    if modules.keys() - {"Transformer", "Pooling", "Normalize"} or mode not in _POOLINGS.values():
        raise _needs_library(files, "has layers that its ONNX graph leaves out")
    own = files.config("sentence_bert_config.json")
    limit = own.get("max_seq_length") or min(
        files.config("tokenizer_config.json").get("model_max_length", 512),
        files.config("config.json").get("max_position_embeddings", 512),
    )
    return ModelConfig(
        pooling=mode,
        normalize=normalize or "Normalize" in modules,
        max_length=int(limit),
        lower_case=bool(own.get("do_lower_case")),
    )


class OnnxModel:
    def __init__(self, files: ModelFiles, config: ModelConfig) -> None:
        runtime, tokenizers = import_module("onnxruntime"), import_module("tokenizers")
        vocabulary = files.find("tokenizer.json")
        # Chroma's default is this model, so one download serves both names.
        graphs = ModelFiles(DEFAULT_ON_HUB, files.download) if files.model == _DEFAULT_MODEL else files
        graph = vocabulary and graphs.find(*config.graphs)
        if not graph:
            raise _needs_library(files, "lacks tokenizer.json or an ONNX graph")
        self._config = config
        self._tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
        self._tokenizer.enable_truncation(config.max_length)
        self._tokenizer.no_padding()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = config.threads
        self._session = runtime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])

    def pieces(self, text: str) -> int:
        """Into how many tokens the model cuts a text."""
        return len(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def __call__(self, texts: list[str]) -> list[Any]:
        return [self._embed(text) for text in texts]

    def _embed(self, text: str) -> Any:
        """One text at a time, because on a CPU padding costs more than batching saves."""
        import numpy

        encoded = self._tokenizer.encode(text.lower() if self._config.lower_case else text)
        known = {
            "input_ids": encoded.ids,
            "attention_mask": encoded.attention_mask,
            "token_type_ids": encoded.type_ids,
        }
        inputs = {i.name: numpy.array([known[i.name]], dtype=numpy.int64) for i in self._session.get_inputs()}
        tokens = self._session.run(None, inputs)[0][0]
        vector = {"cls": tokens[0], "mean": tokens.mean(0), "max": tokens.max(0)}[self._config.pooling]
        return vector / max(float(numpy.linalg.norm(vector)), 1e-12) if self._config.normalize else vector


def _needs_library(files: ModelFiles, reason: str) -> Refused:
    return Refused(
        f'The model "{files.model}" {reason}. Check its name, or run: pip install sentence-transformers'
    )
