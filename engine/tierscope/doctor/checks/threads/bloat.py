"""Old snapshots that take much room. Each repeats the conversation, so they grow with its square."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from tierscope.doctor.check import Check, CheckOptions
from tierscope.doctor.results import Finding
from tierscope.doctor.view import ThreadView


class Bloat(Check):
    name, tier = "bloat", 2
    title = "Threads bloated with old snapshots"
    advice = "Add a `retain` rule. Pruning with --vacuum gives the space back to the disk."

    class Options(CheckOptions, frozen=True, kw_only=True):
        keep: Annotated[int, Meta(gt=0)] = 20
        info_mb: Annotated[float, Meta(ge=0)] = 2.0
        warning_mb: Annotated[float, Meta(ge=0)] = 20.0

    options: Options

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        keep, history = self.options.keep, view.history
        # A state with notes is rebuilt from its ancestors, which a prune must keep.
        if view.thread.snapshots <= 2 * keep or view.head.notes:
            return
        kept, sizes = set(history.lineage[-keep:]), view.sizes()
        dropped = [s for s in history.snapshots if s.id not in kept and s.called_from not in kept]
        megabytes = sum(sizes.get(snapshot.id, 0) for snapshot in dropped) / 1e6
        if sizes and megabytes >= min(self.options.info_mb, self.options.warning_mb):
            yield self.on_thread(
                view,
                f"Its {len(history.snapshots):,} snapshots take {sum(sizes.values()) / 1e6:,.1f} MB. "
                f"Pruning to the last {keep:,} would free about {megabytes:,.1f} MB.",
                severity="warning" if megabytes >= self.options.warning_mb else "info",
                fix=self.scan.fixes.prune(view.id, keep),
                snapshot=history.head,
            )
