"""A PostgreSQL URL as people write it, for libpq, SQLAlchemy, asyncpg or Prisma."""

import re
from typing import NamedTuple
from urllib.parse import unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from tierscope_core.errors import SourceError

STATEMENT_SECONDS = 6.0

_QUERY = re.compile(r"\?(?=\w+=|$)")
_ALIASES = {"ssl": "sslmode", "currentSchema": "schema", "search_path": "schema"}
_SSL_MODES = {"true": "require", "false": "disable"}


class PostgresAddress(NamedTuple):
    shown: str
    """Without the user, the password and the parameters."""
    libpq: dict[str, str]
    """What it leaves out, libpq takes from its variables and files."""
    schema: str | None
    timeout: float


def parse(url: str) -> PostgresAddress:
    """libpq's errors quote the URL, so it is given only the part that holds no secret."""
    rest, query = [*_QUERY.split(url.strip().partition("://")[2], maxsplit=1), ""][:2]
    credentials, _, place = rest.rpartition("@")
    shown = f"postgresql://{place}"
    try:
        # What follows a colon and is no port may be a password that lacks its host.
        if "?" in place or re.search(r":\d*[^\d,]", re.sub(r"\[.*?]|/.*", "", place)):
            raise ValueError
        libpq = {key: str(value) for key, value in conninfo_to_dict(shown).items()}
    except (psycopg.Error, ValueError):
        raise SourceError(
            "The PostgreSQL URL cannot be read. Write it like postgresql://USER@HOST:5432/DATABASE, "
            "and put the password in PGPASSWORD."
        ) from None
    user, _, password = credentials.partition(":")
    pairs = [("user", user), ("password", password), *(pair.partition("=")[::2] for pair in query.split("&"))]
    libpq.update({_ALIASES.get(key, key): unquote(value) for key, value in pairs if value})
    if "sslmode" in libpq:
        libpq["sslmode"] = _SSL_MODES.get(libpq["sslmode"].lower(), libpq["sslmode"])
    if "options" in libpq:
        # A form encoder writes the space of "-c search_path=x" as a plus.
        libpq["options"] = re.sub(r"(?<=-c)\+|\+(?=-c)", " ", libpq["options"])
    schema, timeout = libpq.pop("schema", None), libpq.pop("timeout", str(STATEMENT_SECONDS))
    if not re.fullmatch(r"\d{1,5}(\.\d+)?", timeout) or float(timeout) < 0.01:
        raise SourceError(f"{shown}: timeout must be a number of seconds, such as timeout=30.")
    return PostgresAddress(shown, libpq, schema, float(timeout))
