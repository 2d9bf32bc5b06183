"""A thread that takes much room. Each snapshot repeats the state, so one heavy value is stored many times."""

from collections.abc import Iterator
from operator import itemgetter
from typing import Annotated

from msgspec import Meta

from tierscope.doctor.check import Check, CheckOptions, Finding, Fix, ThreadView
from tierscope_core.util.plurals import counted

_MB = 1e6
_ANCESTORS_READ = 200


class Bloat(Check):
    name, tier = "bloat", 2
    title = "Threads that take much room"
    advice = "Keep the state small and add a `retain` rule. A prune with --vacuum gives the disk space back."

    class Options(CheckOptions, frozen=True, kw_only=True):
        keep: Annotated[int, Meta(gt=0)] = 20
        info_mb: Annotated[float, Meta(ge=0)] = 2.0
        warning_mb: Annotated[float, Meta(ge=0)] = 20.0

    options: Options

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        sizes, keep = view.sizes(), self.options.keep
        total = sum(sizes.values()) / _MB
        least, much = min(self.options.info_mb, self.options.warning_mb), self.options.warning_mb
        if not sizes or total < least:
            return
        is_heavy = total >= much / 2
        if not is_heavy and (
            view.thread.snapshots <= 2 * keep or any("replayed" not in note for note in view.head.notes)
        ):
            return
        freed = _freed(view, sizes, keep)
        # Where even the newest snapshots are heavy, fewer are kept.
        while total - freed >= much / 2 and keep > 1 and (more := _freed(view, sizes, keep // 2)) >= freed:
            keep, freed = keep // 2, more
        if not (is_heavy or freed >= least):
            return
        helps = freed >= least
        outlook = "A prune cannot free much of that."
        if helps:
            outlook = f"Pruning to the last {keep:,} would free about {freed:,.1f} MB."
        yield self.on_thread(
            view,
            f"It takes {total:,.1f} MB in {counted(len(sizes), 'snapshot')}."
            f"{_heavy_key(view, sizes)} {outlook}",
            severity="warning" if total >= much else "info",
            fix=Fix("threads.prune", view.id, {"keep": keep}) if helps and view.writable else None,
            snapshot=view.history.head,
        )


def _freed(view: ThreadView, sizes: dict[str, int], keep: int) -> float:
    """The megabytes that a prune would free. It keeps the ancestors that a state is rebuilt from."""
    lineage = view.history.lineage
    oldest = start = max(len(lineage) - keep, 0)
    # What is replayed for display, a prune can store as a value.
    rebuilt = {note for note in view.state(lineage[oldest]).notes if "replayed" not in note}
    while rebuilt and oldest:
        oldest = oldest - 1 if start - oldest < _ANCESTORS_READ else 0
        rebuilt &= set(view.state(lineage[oldest]).notes)
    kept = set(lineage[oldest:])
    dropped = (s for s in view.history.snapshots if s.id not in kept and s.called_from not in kept)
    return sum(sizes.get(snapshot.id, 0) for snapshot in dropped) / _MB


def _heavy_key(view: ThreadView, sizes: dict[str, int]) -> str:
    """A heavy value may be gone from the head again, so the largest snapshot is looked at too."""
    states = view.head, view.state(max(sizes, key=sizes.__getitem__))
    weights = [(size, key, state) for state in states for key, size in state.sizes.items()]
    if not weights:
        return ""
    size, key, state = max(weights, key=itemgetter(0))
    media = sum(len(message.attachments) for message in state.messages)
    held = f" and holds {counted(media, 'attachment')}" if media and key == state.messages_channel else ""
    return f' The heaviest key is "{key}", which reaches {size / _MB:,.2f} MB{held}.'
