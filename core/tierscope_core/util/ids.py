"""Shortened ids."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from tierscope_core.errors import AmbiguousId

T = TypeVar("T")


def fits(whole: str, fragment: str) -> bool:
    return whole == fragment or (bool(fragment) and (whole.startswith(fragment) or whole.endswith(fragment)))


def pick(
    fragment: str,
    records: Iterable[T],
    *,
    noun: str,
    id_of: Callable[[T], str] = str,
    describe: Callable[[T], str] | None = None,
    way_out: str = "Give more of the id.",
) -> T | None:
    """Return the one record that `fragment` names, or None. A whole id beats a shortened one."""
    fitting = [record for record in records if fits(id_of(record), fragment)]
    chosen = [record for record in fitting if id_of(record) == fragment] or fitting
    if len(chosen) > 1:
        raise AmbiguousId(noun, fragment, [*map(describe or id_of, chosen)], way_out)
    return chosen[0] if chosen else None


def short_snapshot(snapshot_id: str) -> str:
    """The end of the id, since time-ordered ids begin alike."""
    return snapshot_id[-8:]
