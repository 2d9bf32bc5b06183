"""The ways to write a source, and how to show one without its secrets."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from tierscope_core.safety.secrets import MASK, is_secret_key, mask

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_SQLITE_URL = re.compile(r"sqlite(?:\+\w+)?:///([^?]*)", re.IGNORECASE)


def local_path(source: str) -> Path | None:
    """The file or folder that a source names, or None if it is the URL of a server."""
    if sqlite_url := _SQLITE_URL.match(source):
        source = sqlite_url[1]
        # SQLAlchemy wants a fourth slash before an absolute path, and people often leave it out.
        if not os.path.exists(source) and os.path.isfile(f"/{source}"):  # noqa: PTH110, PTH113
            source = f"/{source}"
    elif source.lower().startswith("file://"):
        from urllib.request import url2pathname

        source = url2pathname(urlsplit(source).path)
    elif _SCHEME.match(source):
        return None
    # Path.expanduser raises on a name such as "~old.db".
    return Path(os.path.expanduser(source))  # noqa: PTH111


def is_compressed(opening: bytes) -> bool:
    """True if these first bytes are those of gzip, zip, xz, Zstandard or bzip2."""
    return opening.startswith((b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh"))


def without_secrets(url: str) -> str:
    """Mask a URL's password, however it is spelled, and query values such as `api_key`."""
    url = re.sub(r"(?<=://)([^:/@]*:)?.*@", lambda match: f"{match[1] or ''}{MASK}@", url, count=1)
    return mask(re.sub(r"([^?&=]+)=[^&]*", lambda m: f"{m[1]}={MASK}" if is_secret_key(m[1]) else m[0], url))


def without_password(source: str) -> str:
    """The source without its secrets, for a printed command. That takes them from the environment."""
    if local_path(source) is not None:
        return source
    place, query = [*re.split(r"\?(?=\w+=)", source, maxsplit=1), ""][:2]
    place = re.sub(r"(?<=://)([^:/]*):.*@", r"\1@", place, count=1).replace("://@", "://")
    kept = [pair for pair in query.split("&") if pair and not is_secret_key(pair.partition("=")[0])]
    return f"{place}?{'&'.join(kept)}" if kept else place
