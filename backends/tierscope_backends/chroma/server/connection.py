"""A server's address and token, and a client that gives up within seconds, says why, and connects again."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import httpx
from msgspec import Struct

from tierscope_core.errors import SourceError
from tierscope_core.safety.secrets import MASK, mask

TOKEN_VARIABLES = ("TIERSCOPE_CHROMA_TOKEN", "CHROMA_CLIENT_AUTH_CREDENTIALS", "CHROMA_API_KEY")
_HEADER_VARIABLE = "CHROMA_AUTH_TOKEN_TRANSPORT_HEADER"
_DEFAULTS = {"tenant": "default_tenant", "database": "default_database"}
_FORM = "Write it like http://localhost:8000?tenant=acme&database=prod."
CONNECT_SECONDS = 4.0
READ_SECONDS = 8.0
WRITE_SECONDS = 30.0


class ChromaAddress(Struct, frozen=True):
    base: str
    tenant: str
    database: str

    @property
    def url(self) -> str:
        """One spelling of the address, however it was typed."""
        place = {"tenant": self.tenant, "database": self.database}
        query = urlencode({key: value for key, value in place.items() if value != _DEFAULTS[key]})
        return f"{self.base}?{query}" if query else self.base


def parse_address(url: str) -> ChromaAddress:
    """No error repeats the URL, since it may hold a secret."""
    try:
        parts = urlsplit(url.strip())
        host, port = parts.hostname, parts.port
    except ValueError:
        host = None
    if not host:
        raise SourceError(f"The URL of a Chroma server has no valid host and port. {_FORM}")
    given = {key.lower(): value for key, value in parse_qsl(parts.query)}
    path = parts.path.rstrip("/").removesuffix("/api/v2").removesuffix("/api/v1")
    base = f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{f':{port}' if port else ''}{path}"
    if "@" in parts.netloc or given.keys() - _DEFAULTS.keys():
        raise SourceError(
            f"{base}: the URL of a Chroma server takes only a tenant and a database. {_FORM} "
            f"A token goes in {TOKEN_VARIABLES[0]}."
        )
    return ChromaAddress(base, **{**_DEFAULTS, **given})


def token() -> str | None:
    for name in TOKEN_VARIABLES:
        if value := os.environ.get(name, "").strip():
            if not (value.isascii() and value.isprintable()):
                raise SourceError(f"{name} holds characters that a token cannot have. Set it again.")
            return value.removeprefix("Bearer ")
    return None


def token_headers() -> dict[str, str]:
    """A server reads one of two headers. Both are sent, unless the environment names one."""
    if (secret := token()) is None:
        return {}
    both = {"Authorization": f"Bearer {secret}", "X-Chroma-Token": secret}
    chosen = os.environ.get(_HEADER_VARIABLE, "").replace("_", "-").lower()
    return {name: value for name, value in both.items() if name.lower() == chosen} or both


class Rejected(SourceError):
    """The server answered, and did not carry out the request."""


class ChromaConnection:
    def __init__(self, address: ChromaAddress) -> None:
        self.address = address
        self._lock = threading.Lock()
        self._client: Any = None

    @contextmanager
    def client(self) -> Iterator[Any]:
        """Use its methods that take a collection's id: a `Collection` builds the stored embedder."""
        try:
            with self._lock:
                client = self._client = self._client or self._connect()
            yield client
        except SourceError:
            raise
        except Exception as error:  # chromadb raises plain exceptions
            raise SourceError(self._said(_cause(error))) from None

    def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            client._server._session.close()
            if hasattr(client, "close"):
                client.close()

    def _connect(self) -> Any:
        self._greet()
        if (release := version("chromadb")).startswith("0."):
            raise SourceError(
                self._said(f"a server needs chromadb 1.0 or later here, not {release}. ")
                + "Install tierscope in an environment of its own."
            )
        import chromadb.config

        options: dict[str, Any] = {
            "_env_file": None,
            "anonymized_telemetry": False,
            "chroma_server_host": None,
            "chroma_server_http_port": None,
            "chroma_client_auth_provider": None,
        }
        made: Future[Any] = Future()

        def make() -> None:
            try:
                client = chromadb.HttpClient(
                    host=self.address.base,
                    headers=token_headers(),
                    settings=chromadb.config.Settings(**options),
                    tenant=self.address.tenant,
                    database=self.address.database,
                )
            except Exception as error:
                made.set_exception(error)
            else:
                made.set_result(client)

        # The client has no timeout, and makes requests before it can be given one.
        threading.Thread(target=make, daemon=True).start()
        client = made.result(READ_SECONDS)
        client._server._session.event_hooks = {"request": [_limit_time], "response": [self._require_accepted]}
        return client

    def _greet(self) -> None:
        """Check the URL, the token and the database first, since the client gives one error for all."""
        tenant, database = self.address.tenant, self.address.database
        with httpx.Client(
            base_url=f"{self.address.base}/api/v2", headers=token_headers(), timeout=CONNECT_SECONDS
        ) as http:
            beat = http.get("/heartbeat")
            self._require_authorised(beat)
            if not (beat.is_success and "nanosecond heartbeat" in beat.text):
                raise SourceError(
                    self._said(
                        f"this does not answer as a Chroma server, 0.6 or later (HTTP {beat.status_code}). "
                        "Check the host, port and path."
                    )
                )
            place = http.get(f"/tenants/{quote(tenant, safe='')}/databases/{quote(database, safe='')}")
            self._require_authorised(place)
            if place.status_code == httpx.codes.NOT_FOUND:
                missing = (
                    f'the tenant "{tenant}" has no database "{database}". Check ?tenant= and &database=.'
                )
                raise SourceError(self._said(missing))

    def _require_authorised(self, response: httpx.Response) -> None:
        if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            cause = "the server does not accept the token for this" if token() else "the server wants a token"
            raise Rejected(self._said(f"{cause} (HTTP {response.status_code}). Set {TOKEN_VARIABLES[0]}."))

    def _require_accepted(self, response: httpx.Response) -> None:
        self._require_authorised(response)
        if response.is_client_error:
            response.read()
            raise Rejected(self._said(f"the server rejected a request: {_hidden(response.text)[:300]}"))

    def _said(self, cause: str) -> str:
        return f"{self.address.url}: {cause}"


def _limit_time(request: httpx.Request) -> None:
    writes = request.url.path.endswith(("/add", "/update", "/delete"))
    limit = httpx.Timeout(WRITE_SECONDS if writes else READ_SECONDS, connect=CONNECT_SECONDS)
    request.extensions["timeout"] = limit.as_dict()


def _cause(error: Exception) -> str:
    if isinstance(error, httpx.TimeoutException | TimeoutError):
        return "the server did not answer in time. Check that it is running and not overloaded."
    detail = _hidden(str(error))[:300] or type(error).__name__
    if isinstance(error, httpx.TransportError):
        return f"the server cannot be reached ({detail}). Check the URL, and that Chroma is running."
    return f"the server failed ({detail}). See its log, and try again."


def _hidden(text: str) -> str:
    secret = token()
    return mask(text.replace(secret, MASK) if secret else text)
