"""What the name of a key says, and when two names are the same."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_BOOKKEEPING = frozenset(
    """
    added create created creation extracted ingested inserted modified recorded saved stored update updated
    written at date epoch iso ms on time timestamp ts unix utc access accessed count last retrieval usage use
    used days expiration expire expires expiry hours minutes seconds ttl until valid checkpoint conversation
    id ids message source thread turn confidence hash importance pinned score
    """.split()
)


def folded_key(name: object) -> str:
    """`createdAt`, `created_at` and `Created-At` all give `createdat`."""
    return str(name).replace("_", "").replace("-", "").replace(" ", "").casefold()


def key_words(name: str) -> list[str]:
    """`createdAt` and `created_at` both give `created` and `at`."""
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=1024)
def is_bookkeeping(name: str) -> bool:
    """True if the key describes the record, like `last_used`, and not its subject, like `due_date`."""
    words = key_words(name)
    return bool(words) and (words[0] == "tierscope" or _BOOKKEEPING.issuperset(words))
