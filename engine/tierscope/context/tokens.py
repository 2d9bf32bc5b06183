"""Token counts, offline."""

import re
from collections.abc import Sequence

from msgspec import Struct

DEFAULT_ENCODING = "o200k_base"

_ENCODINGS = (
    (re.compile(r"(chat)?gpt-?(4o|4\.[15]|5|oss)|o[134]\b|codex"), "o200k_base"),
    (re.compile(r"gpt-?(4|3\.?5)"), "cl100k_base"),
)
_SURROGATES = re.compile("[\ud800-\udfff]")
_COUNTS_KEPT = 200_000
_counts: dict[tuple[str, int, int], int] = {}


class Tokenizer(Struct, frozen=True):
    encoding: str
    exact: bool
    """False where the model has a tokenizer of its own, and this one stands in for it."""

    def count(self, texts: Sequence[str]) -> list[int]:
        """The first call loads the vocabulary, and holds the GIL for about a second while it does."""
        keys = [(self.encoding, len(text), hash(text)) for text in texts]
        counts = {key: _counts.get(key, -1) for key in keys}
        missing = {key: text for key, text in zip(keys, texts, strict=True) if counts[key] < 0}
        if missing:
            import toktok

            encodable = [_SURROGATES.sub("\ufffd", text) for text in missing.values()]
            counts.update(zip(missing, toktok.batch_count(encodable, self.encoding), strict=True))
            if len(_counts) > _COUNTS_KEPT:
                _counts.clear()
            _counts.update(counts)
        return [counts[key] for key in keys]


class RoughTokenizer(Tokenizer, frozen=True):
    """Estimates from the length, for a caller that cannot wait for a vocabulary to load."""

    encoding: str = "length"
    exact: bool = False

    def count(self, texts: Sequence[str]) -> list[int]:
        return [(len(text.encode(errors="replace")) + 3) // 4 for text in texts]


def tokenizer_for(model: str | None) -> Tokenizer:
    name = bare_model_name(model or "")
    known = next((encoding for pattern, encoding in _ENCODINGS if pattern.match(name)), None)
    return Tokenizer(known or DEFAULT_ENCODING, exact=known is not None)


def bare_model_name(model: str) -> str:
    """Drop what routers and fine-tuning put in front, as in `openai/gpt-4o` or `ft:gpt-4o:acme`."""
    return re.sub(r"^([a-z_-]+:(?=[a-z])|[\w.-]+/)+", "", model.strip().lower())
