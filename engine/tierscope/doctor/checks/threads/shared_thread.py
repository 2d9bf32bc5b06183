"""One thread used by two owners, so that each is shown what the other said."""

from collections.abc import Iterator

from tierscope.doctor.check import Check, Finding, ThreadView, listed
from tierscope_core.bookmarks import value_at
from tierscope_core.metadata.conventions import owner_name


class SharedThread(Check):
    name, tier, severity = "shared-thread", 2, "error"
    title = "One thread used by two owners"
    advice = "Make the owner's id part of the thread's id."

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        firsts: dict[str, str] = {}
        for snapshot, owner in self._owners(view):
            if owner:
                firsts.setdefault(owner, snapshot)
        if len(firsts) < 2:
            return
        second, came = list(firsts.items())[1]
        yield self.on_thread(
            view,
            f"It was used by {listed(firsts)}, so {second} was answered from another owner's conversation.",
            fix=view.rollback_before(came),
            key=list(firsts.values())[1:],
            related=tuple(firsts),
            snapshot=came,
            turn=view.turn_from(came),
        )

    def _owners(self, view: ThreadView) -> Iterator[tuple[str, str | None]]:
        """Each snapshot with its owner. Abandoned branches and edits by staff are not uses of the thread."""
        history, where = view.history, self.scan.settings.owner
        if where.state_key and not where.metadata_key:
            for turn in history.turns:
                state = view.state(turn.first).state
                yield turn.first, owner_name(value_at(state, tuple(where.state_key.split("."))))
            return
        asked = {turn.first for turn in history.turns}
        runs = [s for s in map(history.snapshot, history.lineage) if s.trigger != "update" or s.id in asked]
        if any(snapshot.owner for snapshot in runs):
            yield from ((snapshot.id, snapshot.owner) for snapshot in runs)
        else:
            for turn in history.turns:
                yield from (
                    (turn.first, sent.owner) for sent in view.turn_requests.by_turn.get(turn.number, ())
                )
