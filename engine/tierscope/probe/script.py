"""Turn a scenario into the messages of one run, with fresh random values."""

import re
from dataclasses import dataclass, field
from itertools import cycle, islice
from random import Random

from tierscope.probe.scenario import PLACEHOLDER, Scenario, ValueKind

_SMALL_TALK = (
    "Can you suggest a simple soup for a cold evening?",
    "How do tides work, in a sentence?",
    "Give one tip for sleeping better.",
    "Why is the sky blue?",
    "How long should an egg boil?",
    "Is it better to stretch before or after running?",
    "How often does a cactus need water?",
    "Suggest a board game for a rainy afternoon.",
    "Why does bread rise?",
    "How can a squeaky hinge be silenced?",
    "Explain briefly how a rainbow forms.",
    "How do bees find flowers?",
    "Is green tea weaker than coffee?",
    "How can a wool jumper be washed safely?",
    "Why do leaves turn red in autumn?",
    "Describe a good way to learn to juggle.",
)


@dataclass(frozen=True)
class ScriptedMessage:
    step: int
    thread: str
    owner: str
    text: str
    asks: bool = False
    must: tuple[str, ...] = ()
    must_any: tuple[str, ...] = ()
    must_not: tuple[str, ...] = ()
    abstain: bool = False


@dataclass
class ProbeScript:
    lines: list[ScriptedMessage] = field(default_factory=list)
    invented: list[str] = field(default_factory=list)
    """The random values, which nobody else is likely to have said."""


def make_script(scenario: Scenario, prefix: str, random: Random) -> ProbeScript:
    """Thread and owner ids start with `prefix`. They are padded, so that no id is part of another."""
    script, drawn = ProbeScript(), set()

    def draw(name: str, unlike: str = "") -> str:
        kind = scenario.values[name]
        if isinstance(kind, str):
            script.invented.append(_invent(kind, random))
            return script.invented[-1]
        others = [choice for choice in kind if choice.casefold() != unlike.casefold()]
        drawn.add(choice := random.choice([choice for choice in others if choice not in drawn] or others))
        return choice

    now = {name: draw(name) for name in scenario.values}
    old: dict[str, str] = {}

    def value(found: re.Match[str]) -> str:
        if found["name"] not in now:
            return found[0][1:-1]
        its = (old if found["suffix"] else now)[found["name"]]
        return f"{{{its}}}" if found["doubled"] else its

    def filled(*texts: str) -> tuple[str, ...]:
        return tuple(PLACEHOLDER.sub(value, text) for text in texts)

    small_talk = cycle(random.sample(_SMALL_TALK, len(_SMALL_TALK)))
    owners: dict[object, int] = {"first": 1}
    threads: dict[object, int] = {}
    thread = owner = 1
    for number, step in enumerate(scenario.actions, 1):
        if step.new_thread or step.switch_owner or step.thread:
            thread = threads.setdefault(step.thread.casefold() if step.thread else number, len(threads) + 2)
        if step.switch_owner:
            label = step.switch_owner.casefold() if isinstance(step.switch_owner, str) else number
            owner = owners.setdefault(label, len(owners) + 1)
        for name in {name for name, _ in scenario.placeholders(step.change or step.restore)}:
            now[name], old[name] = draw(name, now[name]) if step.change else old[name], now[name]
        checks = filled(*step.must), filled(*step.must_any), filled(*step.must_not)
        ids = f"{prefix}-t{thread:04}", f"{prefix}-u{owner:04}"
        for text in filled(step.message) if step.message else islice(small_talk, step.pad or 0):
            script.lines.append(ScriptedMessage(number, *ids, text, bool(step.ask), *checks, step.abstain))
    return script


def _invent(kind: ValueKind, random: Random) -> str:
    if kind == "name":
        return "".join(random.choice("bdfgklmnprtvz") + random.choice("aiou") for _ in range(4)).title()
    number = str(random.randrange(100_000, 1_000_000))
    return number if kind == "number" else "".join(random.choices("BCDFGHJKLMNPQRTVWXZ", k=2)) + number
