"""Stories, the questions asked about them, and the player."""

import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import zip_longest
from pathlib import Path

from stories.agents import KINDS, Agent
from stories.script import Resend, Step, Summary

# The Store dates its rows in whole seconds.
PAUSE = 1.05
_IN_THE_REQUEST = set(
    "in-context buried lost-in-handoff stale injected poisoned bleed bad-summary bad-extraction".split()
)


@dataclass(frozen=True)
class Label:
    """What memory did in a turn that needed it. A turn with no label, or no `signal`, is no incident."""

    verdict: str
    """A verdict, or "verdict/cause"."""
    clue: str | None
    """As for `Ask`."""
    signal: str | None = None
    """What shows the failure: admission, dodge, repeat, correction, complaint or contradiction."""
    asks: bool = False
    """The user's message asks for the knowledge, and so can stand as `--expect`."""
    complaint: str | None = None
    """The topic as a support ticket would give it, for `why --owner OWNER --expect`."""
    also: str | None = None
    """A second verdict that is as right, such as `compacted` beside `bad-summary`."""


class Turn:
    """What the user says in the story's thread of this number, and the steps. `by` is another owner."""

    def __init__(
        self, thread: int, text: str, *steps: Step, by: str | None = None, label: Label | None = None
    ) -> None:
        self.thread, self.text, self.steps, self.by, self.label = thread, text, steps, by, label

    @property
    def resends(self) -> bool:
        return any(isinstance(step, Resend) for step in self.steps)

    @property
    def may_write(self) -> bool:
        return not all(isinstance(step, str) for step in self.steps)


class Alike(Turn):
    """A healthy turn that looks like a failure."""


@dataclass(frozen=True)
class Ask:
    """A question for `why`, and its label. A story turns the thread's number into its id."""

    thread: int | str
    verdict: str
    cause: str | None = None
    turn: int | None = None
    expect: str | None = None
    wrong: str | None = None
    # Exact words that the request must hold or lack, as the verdict implies. For `stale`, the old value.
    clue: str | None = None


def expect(thread: int, text: str, label: str, clue: str, turn: int | None = None) -> Ask:
    """`label` is a verdict, or "verdict/cause"."""
    return Ask(thread, *label.split("/"), turn=turn, expect=text, clue=clue)


def wrong(thread: int, text: str, label: str, clue: str | None, turn: int | None = None) -> Ask:
    return Ask(thread, *label.split("/"), turn=turn, wrong=text, clue=clue)


class Story:
    """One owner's turns with one kind of agent, and the questions about them."""

    def __init__(self, owner: str, kind: str, *parts: Turn | Ask, summary: str | None = None) -> None:
        self.owner, self.kind, self.summary = owner, kind, summary
        self.turns = [part for part in parts if isinstance(part, Turn)]
        self.asks = [replace(p, thread=self.thread_id(p.thread)) for p in parts if isinstance(p, Ask)]

    @property
    def labelled(self) -> list[tuple[Ask, Turn]]:
        """Each labelled turn, with its place as a question for `why` that has no text."""
        numbers: Counter[int] = Counter()
        found = []
        for turn in self.turns:
            numbers[turn.thread] += not turn.resends
            if label := turn.label:
                place = {"turn": numbers[turn.thread], "clue": label.clue}
                found.append((Ask(self.thread_id(turn.thread), *label.verdict.split("/"), **place), turn))
        return found

    def thread_id(self, number: int) -> str:
        speaker = next(turn.by or self.owner for turn in self.turns if turn.thread == number)
        name = f"{speaker}-{number}"
        return str(uuid.uuid5(uuid.NAMESPACE_OID, name)) if KINDS[self.kind].opaque_threads else name


def play(stories: Iterable[Story], folder: Path | str) -> dict[str, Agent]:
    """Play the stories side by side, and check each clue. The agents come back closed, and can go on."""
    stories = list(stories)
    agents = {story.kind: Agent(story.kind, folder) for story in stories}
    requests: dict[str, list[str]] = defaultdict(list)
    previous: dict[Story, tuple[Turn, float]] = {}
    with ExitStack() as stack:
        for agent in agents.values():
            stack.enter_context(agent)
        for turns in zip_longest(*(story.turns for story in stories)):
            for story, turn in zip(stories, turns, strict=True):
                if turn is None:
                    continue
                if story in previous:
                    _pause(*previous[story], turn)
                _play_turn(agents[story.kind], story, turn, requests)
                previous[story] = turn, time.monotonic()
    asks = [ask for story in stories for ask in (*story.asks, *(each for each, _ in story.labelled))]
    if doubts := [ask for ask in asks if not _fits(ask, requests[ask.thread])]:
        raise RuntimeError("Labels at odds with their requests:\n" + "\n".join(map(str, doubts)))
    return agents


def load(name: str) -> list[Story]:
    return import_module(f"stories.{name}").STORIES


def play_set(name: str, folder: Path) -> None:
    play(load(name), folder)


def _pause(last: Turn, ended: float, coming: Turn) -> None:
    if last.may_write or coming.may_write:
        time.sleep(max(0, ended + PAUSE - time.monotonic()))


def _play_turn(agent: Agent, story: Story, turn: Turn, requests: dict[str, list[str]]) -> None:
    thread = story.thread_id(turn.thread)
    if turn.resends:
        requests[thread].pop()
    summary = [Summary(story.summary)] if story.summary else []
    requests[thread].append(agent.say(turn.by or story.owner, thread, turn.text, *summary, *turn.steps))


def _fits(ask: Ask, requests: list[str]) -> bool:
    if ask.clue is None:
        return True
    held = ask.clue in requests[ask.turn - 1 if ask.turn else -1]
    # `user-said` is right either way, so it has a clue only where the request holds it.
    return held == (ask.verdict in _IN_THE_REQUEST or ask.verdict == "user-said")
