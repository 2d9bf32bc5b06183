"""A server's address and key, and requests that give up within seconds and say why."""

import os
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx
import msgspec

from tierscope_backends.vector_store.servers import QDRANT_PORT, root_path
from tierscope_core.errors import SourceError
from tierscope_core.safety.secrets import MASK, mask

T = TypeVar("T")

KEY_VARIABLE = "QDRANT_API_KEY"
CONNECT_SECONDS = 4.0
READ_SECONDS = 8.0
WRITE_SECONDS = 30.0
_FORM = "Write it like qdrant://localhost:6333, or qdrant+https://HOST:6333."


class Denied(SourceError):
    """The server did not take the key, so it carried out nothing."""


class QdrantConnection:
    def __init__(self, url: str) -> None:
        """No error repeats the URL, since it may hold a secret."""
        try:
            parts = urlsplit(url.strip())
            host, port = parts.hostname, parts.port
        except ValueError:
            host = None
        if not host:
            raise SourceError(f"The URL of a Qdrant server has no valid host and port. {_FORM}")
        if "@" in url or parts.query:
            raise SourceError(
                f"The URL of a Qdrant server takes no user, password or query. {_FORM} "
                f"An API key goes in {KEY_VARIABLE}."
            )
        port = port or (QDRANT_PORT if parts.scheme.startswith("qdrant") else None)
        place = f"{f'[{host}]' if ':' in host else host}{f':{port}' if port else ''}{root_path(parts)}"
        self.location = f"{parts.scheme}://{place}"
        self.base = f"{'https' if parts.scheme.endswith('https') else 'http'}://{place}"

    def ask(self, path: str, answer: type[T], body: object = None, *, seconds: float | None = None) -> T:
        """GET, or POST if there is a body."""
        key = _key()
        try:
            response = self._http.request(
                "GET" if body is None else "POST",
                self.base + path,
                content=None if body is None else msgspec.json.encode(body),
                headers={"Content-Type": "application/json", **({"api-key": key} if key else {})},
                timeout=httpx.Timeout(seconds or READ_SECONDS, connect=CONNECT_SECONDS),
            )
        except httpx.TimeoutException:
            cause = "the server did not answer in time. Check that it is running and not overloaded."
            raise SourceError(self._said(cause)) from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
            cause = f"the server cannot be reached ({_hidden(str(error))}). Check that Qdrant is running"
            raise SourceError(self._said(f"{cause}, and that this is its REST port.")) from None
        status = f"HTTP {response.status_code}"
        if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            cause = (
                "the server does not accept the API key for this" if key else "the server wants an API key"
            )
            raise Denied(self._said(f"{cause} ({status}). Set {KEY_VARIABLE}."))
        try:
            if response.is_success:
                return msgspec.json.decode(response.content, type=answer)
            complaint = msgspec.json.decode(response.content, type=_Failure).status["error"]
        except (msgspec.DecodeError, KeyError, UnicodeError, RecursionError):
            cause = f"this does not answer as a Qdrant server ({status}). Check the host, port and path."
            raise SourceError(self._said(cause)) from None
        raise SourceError(self._said(f"the server failed a request ({status}): {_hidden(str(complaint))}"))

    def close(self) -> None:
        if http := vars(self).pop("_http", None):
            http.close()

    @cached_property
    def _http(self) -> httpx.Client:
        """It follows no redirect, so the key goes to this host alone."""
        return httpx.Client(verify=self.base.startswith("https"))

    def _said(self, cause: str) -> str:
        return f"{self.location}: {cause}"


class _Failure(msgspec.Struct):
    status: dict[str, Any]


def _key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise SourceError(f"{KEY_VARIABLE} holds characters that a key cannot have. Set it again.")
    return key


def _hidden(text: str) -> str:
    return mask(text.replace(_key(), MASK) if _key() else text)[:300]
