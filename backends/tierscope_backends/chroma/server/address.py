"""A server's URL, and the token that the environment holds for it."""

import os
from urllib.parse import parse_qsl, urlencode, urlsplit

from msgspec import Struct

from tierscope_core.errors import SourceError

TOKEN_VARIABLES = ("TIERSCOPE_CHROMA_TOKEN", "CHROMA_CLIENT_AUTH_CREDENTIALS", "CHROMA_API_KEY")
_HEADER_VARIABLE = "CHROMA_AUTH_TOKEN_TRANSPORT_HEADER"
_DEFAULTS = {"tenant": "default_tenant", "database": "default_database"}
_FORM = "Write it like http://localhost:8000?tenant=acme&database=prod."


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
