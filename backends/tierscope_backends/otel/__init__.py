"""OpenTelemetry traces as OTLP JSON. They are only read."""

import re
from pathlib import Path

from tierscope_core.backend import Store
from tierscope_core.settings import Settings

_OPENING = rb'(?:\xef\xbb\xbf)?[\s\[]*\{\s*"resource_?([sS]pans|[lL]ogs|[mM]etrics)"\s*:\s*\['
_SPANS = rb'"resource(?:S|_s)pans"\s*:'
_BYTES_BEFORE_SPANS = 2**20


def attach(source: str, settings: Settings) -> Store | None:
    if not _holds_spans(Path(source)):
        return None

    from tierscope_backends.otel.store import Traces

    return Traces(Path(source), settings)


def _holds_spans(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            opening = re.match(_OPENING, file.read(512))
            if opening is None or opening[1].lower() == b"spans":
                return opening is not None
            # A collector may write logs and metrics to the same file.
            file.seek(0)
            return bool(re.search(_SPANS, file.read(_BYTES_BEFORE_SPANS)))
    except OSError:
        return False  # the other backends say why a file cannot be opened
