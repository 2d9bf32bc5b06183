"""Records that cannot be read. They were not checked, and must not look healthy."""

from collections.abc import Iterator

from tierscope.doctor.check import Check, Finding, ThreadView, listed


class UnreadableRecords(Check):
    """The scan also reports under this name a source or a record that another check could not read."""

    name, tier, severity = "unreadable", 2, "error"
    title = "Records that cannot be read"

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        snapshots = view.history.snapshots
        if broken := [snapshot for snapshot in snapshots if snapshot.unreadable]:
            at_head = any(snapshot.id == view.history.head for snapshot in broken)
            causes = listed((snapshot.unreadable or "" for snapshot in broken), 2)
            yield self.on_thread(
                view,
                f"{len(broken):,} of {len(snapshots):,} snapshots{', the newest too,' if at_head else ''} "
                f"cannot be read, and went unchecked: {causes}.",
                severity="error" if at_head else "warning",
                snapshot=broken[-1].id,
                turn=broken[-1].turn,
            )
