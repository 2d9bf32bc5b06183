"""Token counts, offline."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress

from msgspec import Struct

from tierscope.context.counting_process import CountingProcess

DEFAULT_ENCODING = "o200k_base"

_ENCODINGS = (
    (re.compile(r"(chat)?gpt-?(4o|4\.[15]|5|oss)|o[134]\b|codex"), "o200k_base"),
    (re.compile(r"gpt-?(4|3\.?5)"), "cl100k_base"),
)
_SURROGATES = re.compile("[\ud800-\udfff]")
COUNTED_WHOLE = 2_000_000
"""The count of a text with more characters is estimated from samples."""
_SAMPLES, _SAMPLE_CHARACTERS = 200, 5000
_COUNTS_KEPT = 200_000
_counts: dict[tuple[str, int, int], int] = {}
_processes: list[CountingProcess] = []


class Tokenizer(Struct, frozen=True):
    encoding: str
    exact: bool
    """False where the model has a tokenizer of its own, and this one stands in for it."""

    def count(self, texts: Sequence[str]) -> list[int]:
        """The first call loads the vocabulary, which holds the GIL unless `counting_apart` is in force."""
        keys = [(self.encoding, len(text), hash(text)) for text in texts]
        counts = {key: _counts.get(key, -1) for key in keys}
        missing = {key: text for key, text in zip(keys, texts, strict=True) if counts[key] < 0}
        if missing:
            samples = [*map(_sample, missing.values())]
            for key, sample, count in zip(missing, samples, _counted(samples, self.encoding), strict=True):
                counts[key] = count and count * len(missing[key]) // len(sample)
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


@contextmanager
def counting_apart() -> Iterator[None]:
    """Meanwhile a child process counts. It loads the usual vocabulary at once, beside the caller's work."""
    with ExitStack() as stack:
        with suppress(OSError):
            _processes.append(process := stack.enter_context(closing(CountingProcess(DEFAULT_ENCODING))))
            stack.callback(_processes.remove, process)
        yield


def _sample(text: str) -> str:
    if len(text) <= COUNTED_WHOLE:
        return text
    return "".join(text[at : at + _SAMPLE_CHARACTERS] for at in range(0, len(text), len(text) // _SAMPLES))


def _counted(texts: list[str], encoding: str) -> list[int]:
    encodable = [text if text.isascii() else _SURROGATES.sub("\ufffd", text) for text in texts]
    for process in _processes[-1:]:
        if (counts := process.count(encodable, encoding)) is not None:
            return counts
    import toktok

    return list(toktok.batch_count(encodable, encoding))


def tokenizer_for(model: str | None) -> Tokenizer:
    name = bare_model_name(model or "")
    known = next((encoding for pattern, encoding in _ENCODINGS if pattern.match(name)), None)
    return Tokenizer(known or DEFAULT_ENCODING, exact=known is not None)


def bare_model_name(model: str) -> str:
    """Drop what routers and fine-tuning put in front, as in `openai/gpt-4o` or `ft:gpt-4o:acme`."""
    return re.sub(r"^([a-z_-]+:(?=[a-z])|[\w.-]+/)+", "", model.strip().lower())
