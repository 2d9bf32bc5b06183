"""Split many items into lists that one query, request or chunk can take."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

MAX_BYTES = 8_000_000


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Like `itertools.batched`, which Python 3.11 lacks."""
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def batched_by_bytes(items: Iterable[T], bytes_of: Callable[[T], int], size: int = 200) -> Iterator[list[T]]:
    return batched_by_weight(items, bytes_of, MAX_BYTES, size)


def batched_by_weight(
    items: Iterable[T], weight_of: Callable[[T], int], most: int, size: int
) -> Iterator[list[T]]:
    """Like `batched`, but a batch also ends before it weighs `most`. A heavier item gets one of its own."""
    batch: list[T] = []
    total = 0
    for item in items:
        own = weight_of(item)
        if batch and (total + own > most or len(batch) == size):
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += own
    if batch:
        yield batch
