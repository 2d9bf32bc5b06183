"""A passage that holds the text asked about, and the conclusion that rests on such passages."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from tierscope.index.passages import Said
from tierscope.why.turn_state import is_state_value
from tierscope_core.context import Context, Part
from tierscope_core.facts import Fact
from tierscope_core.text.support import Support
from tierscope_core.util.times import seconds

BY_WORDS = "It was matched by words alone, and may have been said in other words."
NO_HISTORY = "The store does not say which earlier turns this request held."
NOT_RECORDED = "The request was not recorded, so"


class RequestPart(NamedTuple):
    part: Part
    number: int
    fact: Fact | None
    """The fact that it quotes."""


T = TypeVar("T", Said, Fact, RequestPart)


@dataclass(frozen=True)
class Match(Generic[T]):
    """A passage, and how fully it holds the text."""

    item: T
    support: Support


@dataclass
class Conclusion:
    """A verdict, and what it rests on."""

    verdict: str
    """The name of one of the `verdicts`, or `unsure`."""
    said: Match[Said] | None = None
    fact: Match[Fact] | None = None
    sent: Match[RequestPart] | None = None
    older: Fact | None = None
    """A fact that the request carried in place of `said` or `fact`."""
    newer: Fact | None = None
    """A fact that replaces `fact`."""
    cause: str | None = None
    misstated: str | None = None
    """How `said` differs from the fact or the summary that was made of it."""
    subagent: Context | None = None
    doubts: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    """With `doubts`, what else it may be."""

    def doubted(self, why: str, *others: str) -> "Conclusion":
        self.doubts.append(why)
        self.others += others
        return self


def above(matches: Iterable[Match[T]], bar: float) -> list[Match[T]]:
    return [match for match in matches if match.support.score >= bar]


def earliest(matches: Iterable[Match[Said]]) -> Match[Said] | None:
    """Among sources, the owner's words go first, then tool results; an echo goes last."""

    def standing(match: Match[Said]) -> tuple[int, float]:
        said = match.item
        role = (
            3
            if said.message.summary or is_state_value(said)
            else {"user": 0, "tool": 1}.get(said.message.role, 2)
        )
        return role, seconds(said.at)

    return min(matches, key=standing, default=None)
