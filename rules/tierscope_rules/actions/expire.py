"""`expire` and `decay`: the actions that remove a fact by its age alone."""

import math
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, Literal

from tierscope_core.facts import Fact
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.util.key_names import folded_key
from tierscope_core.util.times import (
    EARLIEST,
    NEVER,
    exact_span,
    iso_moment,
    later,
    short_span,
    stored_number,
)
from tierscope_rules.fact_times import FactTimes
from tierscope_rules.schema import Decay, Expire, Rule

IMPORTANCE_KEYS = ("importance", "importance_score", "salience")
USE_COUNT_KEYS = ("access_count", "use_count", "usage_count", "retrieval_count", "uses", "hits")
_IMPORTANCE_WORDS = {"low": 0.25, "medium": 0.5, "normal": 0.5, "high": 0.75, "critical": 1.0}
_INSTANT = timedelta(microseconds=1)


class ExpireRule:
    def __init__(self, expire: Expire, times: FactTimes) -> None:
        self.then = expire.then
        self._expire = expire
        self._times = times
        waits = (expire.after, self._creation), (expire.unused_for, self._last_use)
        self._waits = [(wait, since) for wait, since in waits if wait]

    def due(self, fact: Fact) -> datetime | str | None:
        """When the fact is removed. A string is the reason that this cannot be told, and None means never."""
        dues = []
        for wait, since in self._waits:
            if isinstance(start := since(fact), str):
                return start
            dues.append(later(start, wait))
        return max(dues) if dues else self._times.expires(fact)

    def reason(self, fact: Fact, due: datetime, now: datetime) -> str:
        parts = []
        if (after := self._expire.after) and fact.created_at:
            parts.append(f"it is {_since(fact.created_at, now)} old, and the limit is {exact_span(after)}")
        if (unused_for := self._expire.unused_for) and isinstance(used := self._last_use(fact), datetime):
            limit = exact_span(unused_for)
            parts.append(f"it has gone unused for {_since(used, now)}, and the limit is {limit}")
        return "; ".join(parts) or f"it {'expired' if due <= now else 'expires'} at {iso_moment(due)}"

    def _creation(self, fact: Fact) -> datetime | str:
        return self._times.age_start("created", fact) or self._times.created(fact)

    def _last_use(self, fact: Fact) -> datetime | str:
        used = self._times.age_start("used", fact)
        if used is not None:
            return used
        if self._expire.or_never_used:
            return self._creation(fact)
        return "it records no use, and its creation counts only with or_never_used: true"


class DecayRule:
    """score = 0.5 ** (age / (half_life * 2 ** (2 * importance - 1) * (1 + ln(1 + uses))))"""

    then: Literal["delete", "archive"] = "archive"

    def __init__(self, decay: Decay, times: FactTimes) -> None:
        self._decay = decay
        self._times = times

    def due(self, fact: Fact) -> datetime | str:
        start, half_life = self._start(fact), self._half_life(fact)
        if isinstance(start, str):
            return start
        if isinstance(half_life, str):
            return half_life
        life = min(half_life * -math.log2(self._decay.below), (NEVER - EARLIEST).total_seconds())
        # A score that is just at the floor has not fallen below it.
        return later(start, timedelta(seconds=life) + _INSTANT)

    def reason(self, fact: Fact, due: datetime, now: datetime) -> str:
        start, half_life = self._start(fact), self._half_life(fact)
        assert isinstance(start, datetime) and isinstance(half_life, float)
        score = 0.5 ** (max((now - start).total_seconds(), 0) / half_life)
        own = "" if due == NEVER else f" with a half-life of {short_span(timedelta(seconds=half_life))}"
        side = "below" if due <= now else "not below"
        return f"its score is {score:.3g} after {_since(start, now)}{own}, {side} {self._decay.below:g}"

    def _start(self, fact: Fact) -> datetime | str:
        created, used = self._times.age_start("created", fact), self._times.age_start("used", fact)
        if isinstance(created, datetime) and isinstance(used, datetime):
            return max(created, used)
        return used or created or self._times.created(fact)

    def _half_life(self, fact: Fact) -> float | str:
        importance = _importance(_stored(fact, IMPORTANCE_KEYS, 0.5))
        uses = stored_number(_stored(fact, USE_COUNT_KEYS, 0))
        if importance is None:
            return "its importance is garbled"
        if uses is None or uses < 0:
            return "its count of uses is garbled"
        return self._decay.half_life.total_seconds() * math.exp2(2 * importance - 1) * (1 + math.log1p(uses))


def age_rule(rule: Rule, conventions: Conventions) -> ExpireRule | DecayRule | None:
    times = FactTimes(conventions, rule.use_insert_time)
    if rule.expire:
        return ExpireRule(rule.expire, times)
    return DecayRule(rule.decay, times) if rule.decay else None


def _since(start: datetime, now: datetime) -> str:
    gone = max(now - start, timedelta())
    return f"{gone.days}d" if gone.days else short_span(gone)


def _stored(fact: Fact, names: tuple[str, ...], default: float) -> Any:
    metadata = fact.metadata or {}
    values = (metadata[key] for key in keys_among(names, tuple(metadata)))
    return next((value for value in values if value not in (None, "")), default)


@lru_cache(maxsize=1024)
def keys_among(names: tuple[str, ...], keys: tuple[str, ...]) -> list[str]:
    return [key for name in names for key in keys if folded_key(key) == folded_key(name)]


def _importance(value: object) -> float | None:
    """From 0 to 1. A larger number is out of 10 or of 100."""
    number = stored_number(value)
    if number is None:
        return _IMPORTANCE_WORDS.get(str(value).strip().lower())
    return next((number / scale for scale in (1, 10, 100) if 0 <= number <= scale), None)
