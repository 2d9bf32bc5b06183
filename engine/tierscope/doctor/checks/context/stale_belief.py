"""A probability map that is still confident, though no evidence has changed it for many turns."""

from collections.abc import Iterator

from tierscope.doctor.check import Check, Finding, ThreadView
from tierscope.threads.beliefs import belief_channels, is_confident
from tierscope_core.threads import ThreadState


class StaleBelief(Check):
    name, tier = "stale-belief", 1
    title = "Beliefs that are confident, but have had no evidence"
    advice = (
        "Let beliefs drift towards uniform in each turn without evidence, or check before acting on them."
    )

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        lasts = [self.scan.threads.beliefs(view.thread, key)[-1] for key in self._confident(view.head)]
        if stale := [belief for belief in lasts if belief.stale]:
            message = " ".join(
                f'"{belief.channel}" puts {belief.probability:.0%} on "{belief.top}" '
                f"({belief.entropy:.2f} bits), with no evidence for {belief.turns_since_evidence} turns."
                for belief in stale
            )
            turn = stale[0].turn if view.history.turns else None
            yield self.on_thread(view, message, snapshot=stale[0].snapshot, turn=turn)

    def _confident(self, head: ThreadState) -> list[str]:
        """The keys that are confident at the head. Only those are worth reading in every turn."""
        settings = self.scan.settings.beliefs
        keys = [settings.channel] if settings.channel else belief_channels(head.state)
        return [key for key in keys if is_confident(head.state, key, settings)]
