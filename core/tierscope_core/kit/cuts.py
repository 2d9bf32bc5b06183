"""For a log that says how many of its oldest messages have left the model's window, but not when."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate

from msgspec import structs

from tierscope_core.kit.linear_threads import LogEntry
from tierscope_core.messages import Message

EMPTIED = "emptied"
"""The id of the entry that follows the last one if no message is left in the window."""
ESTIMATED = "The store says which messages have left the window, but not when: that is estimated."

Cuts = Mapping[int, int]
"""By an entry's position, how many of the oldest entries are gone once it is saved."""


def starts_turn(entry: LogEntry) -> bool:
    return bool(entry.messages) and entry.messages[0].starts_turn


def sliding_cuts(
    entries: Sequence[LogEntry], removed: int, size: Callable[[LogEntry], int], *, before_reply: bool
) -> Cuts:
    """Replay a window that drops its oldest turns, and that was never larger than it is now.

    It is trimmed at the end of each turn and, with `before_reply`, also when a turn begins.
    """
    if removed <= 0 or not entries:
        return {}
    last = len(entries) - 1
    removed = min(removed, len(entries))
    sizes = [0, *accumulate(map(size, entries))]
    room = sizes[-1] - sizes[removed]
    turns = [at for at, entry in enumerate(entries) if at and starts_turn(entry)]
    starts = [0, *(at for at in turns if at < removed), removed]
    cuts, dropped = {}, 0
    for at in sorted({*(at - 1 for at in turns), *(turns if before_reply else ())}):
        while (
            dropped + 1 < len(starts)
            and starts[dropped + 1] <= at
            and sizes[at + 1] - sizes[starts[dropped]] > room
        ):
            dropped += 1
            cuts[at] = starts[dropped]
    return cuts if starts[dropped] == removed else {**cuts, max(last, removed): removed}


def with_cuts(entries: Sequence[LogEntry], cuts: Cuts, summary: Sequence[Message] = ()) -> Iterator[LogEntry]:
    """The entries, with each cut made in the one that it is saved with. `summary` stands for what went."""
    if entries and len(entries) in cuts:
        entries = [*entries, structs.replace(entries[-1], id=EMPTIED, messages=())]
    for at, entry in enumerate(entries):
        if at in cuts:
            left = (message for each in entries[cuts[at] : at + 1] for message in each.messages)
            entry = structs.replace(entry, kept=0, messages=(*summary, *left))
        yield entry
