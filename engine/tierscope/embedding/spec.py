"""The one string that names an embedder, in the settings or after `--embedder`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from tierscope_core.config.user_code import find_path
from tierscope_core.errors import InvalidInput
from tierscope_core.safety.secrets import mask

Kind = Literal["default", "endpoint", "model", "code"]

SPELLINGS = "default, sentence-transformers/MODEL, a model's folder, openai/MODEL or MODULE:NAME"

_OPTIONS: dict[Kind, dict[str, tuple[str, str]]] = {
    "endpoint": {
        "url": (r"https?://[^@?#]+", "an http(s) address with no password or query"),
        "key_env": (r"[A-Za-z_]\w{0,39}", "the name of an environment variable, not the key itself"),
        "dimensions": (r"[1-9]\d{0,5}", "a whole number"),
    },
    "model": {"normalize": (r"(?i:true|false)", "true or false")},
}


class EmbedderSpec(Struct, frozen=True):
    kind: Kind
    name: str
    options: dict[str, str]


def parse(text: str, folders: Sequence[Path]) -> EmbedderSpec:
    """A relative path is looked for in each of `folders`. Raises `InvalidInput`."""
    name, *pairs = re.split(r"\s+(?=\w+=)", text.strip())
    kind, name = _kind(name, folders)
    options, known = {}, _OPTIONS.get(kind, {})
    for key, _, value in (pair.partition("=") for pair in pairs):
        if key.lower() not in known:
            raise InvalidInput(f'This embedder has no option "{key}". It has: {", ".join(known) or "none"}.')
        pattern, wanted = known[key.lower()]
        if not re.fullmatch(pattern, value, re.ASCII) or " " in value:
            raise InvalidInput(f"The embedder's {key}= must be {wanted}.")
        options[key.lower()] = value
    return EmbedderSpec(kind, name, options)


def from_store_config(recorded: Mapping[str, Any] | None) -> str | None:
    """Spell the embedder that a store records, if it is one that needs no code."""
    name, config = (recorded or {}).get("name"), (recorded or {}).get("config")
    if name in ("default", "onnx_mini_lm_l6_v2"):
        return "default"
    if not isinstance(config, dict) or not isinstance(model := config.get("model_name"), str):
        return None
    if name == "sentence_transformer":
        model = model if "/" in model else f"sentence-transformers/{model}"
        return model + (" normalize=true" if config.get("normalize_embeddings") else "")
    if name == "openai":
        options = {"url": "api_base", "key_env": "api_key_env_var", "dimensions": "dimensions"}
        given = [f"{option}={config[key]}" for option, key in options.items() if config.get(key)]
        return " ".join([f"openai/{model}", *given])
    return None


def _kind(name: str, folders: Sequence[Path]) -> tuple[Kind, str]:
    if name.lower() == "default":
        return "default", "default"
    if re.fullmatch(r"(.+\.py|\w+(\.\w+)*):\w+(\.\w+)*", name):
        return "code", name
    if endpoint := re.fullmatch(r"(?i:openai)[/:](\S+)", name):
        return "endpoint", endpoint[1]
    if name and (path := find_path(name, folders)) and path.is_dir():
        return "model", str(path.absolute())
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) and not name.endswith(".py"):
        return "model", name
    raise InvalidInput(f'"{mask(name)}" names no embedder and no folder. Write one of: {SPELLINGS}.')
