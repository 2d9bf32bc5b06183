"""Words that findings share."""

from collections.abc import Iterable

from tierscope_core.safety.secrets import mask


def quoted(text: str, limit: int = 80) -> str:
    """Mask before cutting, since half of a secret can no longer be recognised."""
    words = " ".join(mask(text).split())
    return f'"{words}"' if len(words) <= limit else f'"{words[: limit - 1]}…"'


def listed(items: Iterable[str], most: int = 5) -> str:
    """`a, b and c`, or `a, b and 7 more`. Each is named once."""
    names = list(dict.fromkeys(items))
    if len(names) > most:
        names[most:] = [f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
