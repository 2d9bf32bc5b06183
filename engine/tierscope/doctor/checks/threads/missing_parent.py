"""A snapshot whose parent is gone."""

from collections.abc import Iterator

from tierscope.doctor.check import Check, Finding, ThreadView


class MissingParent(Check):
    name, tier = "missing-parent", 2
    title = "Snapshots whose parent is missing"
    advice = "Remove old snapshots with `tierscope threads prune`, which keeps what the rest depend on."

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        history = view.history
        top = [snapshot for snapshot in history.snapshots if not snapshot.ns]
        orphans = [snapshot for snapshot in top if snapshot.parent and snapshot.parent not in history]
        if not orphans:
            return
        # Deleting the oldest rows leaves an orphan too. It is a hole only if older rows remain.
        orphan = orphans[-1]
        hole = (orphan.parent or "") > top[0].id
        # A state with notes is not stored whole, but rebuilt from its ancestors.
        depends = not orphan.abandoned and bool(view.state(orphan.id).notes)
        if depends:
            harm = "The state is rebuilt from earlier snapshots, so part of it is lost."
        else:
            harm = "The history breaks off there." if hole else "It is the oldest, as after a clean-up."
        yield self.on_thread(
            view,
            f"The parent of snapshot {orphan.id} is missing. {harm}",
            severity="error" if depends else "warning" if hole else "info",
            key=[snapshot.id for snapshot in orphans] if hole else None,
            snapshot=orphan.id,
            turn=orphan.turn,
        )
