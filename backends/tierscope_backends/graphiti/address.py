"""Where a FalkorDB server is, and how to log in."""

import os
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from tierscope_core.errors import SourceError

_OPTIONS = ("password", "username", "ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
# A URL that cannot be parsed cannot be masked either, so it is never quoted.
_SHAPE = (
    "Write it like falkor://[user:password@]host:6379[/graph], with a password's / ? # percent-encoded. "
    f"Its options are {', '.join(_OPTIONS)}."
)


@dataclass(frozen=True)
class FalkorAddress:
    host: str
    port: int
    tls: bool
    graph: str | None
    """None means every graph of the server."""
    options: dict[str, str] = field(repr=False)

    @property
    def location(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        path = f"/{quote(self.graph)}" if self.graph else ""
        return f"falkor{'s' * self.tls}://{host}:{self.port}{path}"


def parse_address(url: str) -> FalkorAddress:
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        raise SourceError(f"The FalkorDB URL has no readable host and port. {_SHAPE}") from None
    asked = dict(parse_qsl(parts.query))
    if not parts.hostname or "@" in parts.path + parts.fragment or not asked.keys() <= set(_OPTIONS):
        raise SourceError(f"The FalkorDB URL cannot be read. {_SHAPE}")
    if parts.username and parts.password is None and not (asked.get("password") or _password()):
        raise SourceError(f"The FalkorDB URL names a user, but no password. {_SHAPE}")
    graph = unquote(parts.path.strip("/"))
    login = {
        "username": unquote(parts.username or "") or os.environ.get("FALKORDB_USERNAME"),
        "password": unquote(parts.password or "") or _password(),
    }
    return FalkorAddress(
        host=parts.hostname,
        port=port or 6379,
        tls=parts.scheme in ("falkors", "falkordbs", "rediss"),
        # In a Redis URL, /0 is the usual database.
        graph=None if not graph or (graph == "0" and parts.scheme.startswith("redis")) else graph,
        options={name: value for name, value in login.items() if value} | asked,
    )


def _password() -> str | None:
    return os.environ.get("FALKORDB_PASSWORD")
