"""Count the records that rules skip, and why."""

from bisect import insort
from collections import Counter

from tierscope_rules.decisions import Skipped

PINNED = "it is pinned"
NO_OWNER = "its owner is unknown"
_IDS_KEPT = 100


class Skips:
    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str]] = Counter()
        self._ids: dict[tuple[str, str], list[str]] = {}
        self.counted_elsewhere: list[Skipped] = []
        """`promote` and `consolidate` count their own."""

    def add(self, rule: str, reason: str, record: str) -> None:
        self._counts[rule, reason] += 1
        ids = self._ids.setdefault((rule, reason), [])
        # Kept in order, so that the answer does not depend on the order of a scan.
        insort(ids, record)
        del ids[_IDS_KEPT:]

    def listed(self) -> list[Skipped]:
        return [
            Skipped(rule=rule, reason=reason, count=count, ids=tuple(self._ids[rule, reason]))
            for (rule, reason), count in sorted(self._counts.items())
        ] + self.counted_elsewhere
