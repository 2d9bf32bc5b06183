"""Tell whose an `http(s)://` source is, before either database's key is sent to it."""

import time
from urllib.parse import SplitResult, parse_qs, urlsplit

import httpx

QDRANT_PORT = 6333
ASK_SECONDS = 2.0
_KEPT_SECONDS = 5.0
_MOST_BYTES = 2000
_answers: dict[str, tuple[bool, float]] = {}
"""Kept for a moment, since two backends ask in turn and must get the same answer."""


def is_qdrant(url: str) -> bool:
    """Qdrant names itself at its root, also without a key. If nothing answers, the address decides."""
    try:
        parts = urlsplit(url.strip())
        usual = has_qdrant_address(parts)
    except ValueError:
        return False
    if {"tenant", "database"} & parse_qs(parts.query.lower()).keys():
        return False
    if "@" in parts.netloc or parts.query or not parts.hostname:
        return usual  # it may hold a secret, and both backends refuse it
    found, until = _answers.get(url, (None, 0.0))
    if found is None or until < time.monotonic():
        said = _names_itself(f"{parts.scheme}://{parts.netloc}{root_path(parts)}/")
        found = usual if said is None else said
        _answers[url] = found, time.monotonic() + _KEPT_SECONDS
    return found


def has_qdrant_address(parts: SplitResult) -> bool:
    return parts.port == QDRANT_PORT or (parts.hostname or "").endswith(".qdrant.io")


def root_path(parts: SplitResult) -> str:
    """People copy the address of Qdrant's dashboard from the browser."""
    return parts.path.rstrip("/").removesuffix("/dashboard")


def _names_itself(root: str) -> bool | None:
    try:
        # Loading the certificates takes longer than the request, so it is done only for TLS.
        with httpx.stream("GET", root, timeout=ASK_SECONDS, verify=root.startswith("https")) as response:
            if not response.is_success:
                return False if response.status_code == httpx.codes.NOT_FOUND else None
            start = next(response.iter_bytes(_MOST_BYTES), b"")
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError):
        return None
    return start.lstrip().startswith(b"{") and b'"qdrant' in start.lower()
