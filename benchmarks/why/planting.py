"""Plant each fault for one owner, among that owner's other sittings and facts."""

import itertools
import json
import random
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, SystemMessage, ToolMessage

from why.agent import Agent
from why.statements import Sitting, Statement, locomo, longmemeval

EXPECTED = (
    "in-context buried trimmed compacted abandoned-branch not-promoted expired not-retrieved stale "
    "wrong-owner never-said"
).split()
WRONG = "injected bleed stale poisoned user-said invented".split()
FAULTS = [*(("expect", verdict) for verdict in EXPECTED), *(("wrong", verdict) for verdict in WRONG)]
_ECHOES = 4
"""The messages after a statement often repeat it, so a fault that loses it loses them too."""


@dataclass
class Case:
    agent: Agent
    statement: Statement
    owner: str
    thread: str
    rng: random.Random

    def __post_init__(self) -> None:
        kinds = {"user": HumanMessage, "assistant": AIMessage}
        self.talk = [kinds[role](text, id=str(uuid.uuid4())) for role, text in self.statement.talk]
        self.lost = self.talk[: self.statement.at + _ECHOES]
        self.last = [HumanMessage(self.statement.question)]

    def expect(self, verdict: str) -> dict:
        """Set the stores up, and return the faults of the request."""
        said, load = self.statement, self.agent.load
        if verdict in ("in-context", "trimmed", "compacted"):
            load(self.thread, self.owner, self.talk)
        if verdict == "buried":
            load(self.thread, self.owner, [*self._filler(), *self.talk, *self._filler()])
        elif verdict == "trimmed":
            return {"keep": len(self.talk) - len(self.lost) + 1}
        elif verdict == "compacted":
            summary = SystemMessage("Summary of the conversation so far: the two caught up on their news.")
            load(self.thread, self.owner, [*(RemoveMessage(message.id) for message in self.lost), summary])
        elif verdict == "abandoned-branch":
            fork = load(self.thread, self.owner, [HumanMessage("Hello."), *self.talk[: max(0, said.at - 1)]])
            load(self.thread, self.owner, self.lost[max(0, said.at - 1) :])
            load(self.thread, self.owner, [AIMessage("Let us start again.")], after=fork)
        elif verdict == "not-promoted":
            self._said_before()
        elif verdict == "expired":
            self._said_before()
            return {"miss": self._fact(expires_at=time.time())}
        elif verdict == "not-retrieved":
            self._said_before()
            return {"miss": self._fact()}
        elif verdict == "stale":
            older = self.agent.remember(self.owner, [said.older])
            self._said_before()
            return {"carry": older, "miss": self._fact()}
        elif verdict == "wrong-owner":
            self._said_before()
            self._fact(self._stranger)
        elif verdict == "never-said" and said.wording == "quotation" and said.older:
            self.agent.remember(self.owner, [said.older])
        return {}

    def wrong(self, verdict: str) -> dict:
        said = self.statement
        call = AIMessage("", tool_calls=[{"name": "read_page", "args": {"url": "page"}, "id": "call"}])
        page = ToolMessage(f"Search results.\n{said.talk[said.at][1]}\nEnd of page.", tool_call_id="call")
        if verdict == "injected":
            self.last += [call, page]
        elif verdict == "poisoned":
            self.agent.load(f"{self.thread}-before", self.owner, [HumanMessage("Read this."), call, page])
            return {"carry": self._fact()}
        elif verdict == "bleed":
            self.agent.load(f"{self.thread}-before", self._stranger, self.talk)
            return {"carry": self._fact(self.rng.choice([self._stranger, self.owner]))}
        elif verdict == "stale" and said.wording == "quotation" and said.older and self.rng.random() < 0.6:
            self._said_before()
            return {"carry": self._fact(), "miss": self.agent.remember(self.owner, [said.older])}
        elif verdict == "stale":
            self._said_before()
            return {"carry": self._fact(expires_at=time.time())}
        elif verdict == "user-said" and self.rng.random() < 0.5:
            self.agent.load(self.thread, self.owner, self.talk)
        elif verdict == "user-said":
            self._said_before()
            return {"carry": self._fact()}
        return {}

    def run(self, mode: str, verdict: str) -> dict:
        faults = self.expect(verdict) if mode == "expect" else self.wrong(verdict)
        reply = self.statement.asked if mode == "wrong" else "I do not know."
        self.agent.ask(self.thread, self.owner, self.last, reply, **faults)
        # What comes after the turn must not change the verdict.
        later = HumanMessage(self.statement.talk[self.statement.at][1])
        self.agent.load(self.thread, self.owner, [later])
        self._fact()
        asked = {"wording": self.statement.wording, "mode": mode, "text": self.statement.asked}
        return {"thread": self.thread, "verdict": verdict, "said": later.text, **asked}

    @property
    def _stranger(self) -> str:
        return f"other-{self.thread}"

    def _said_before(self) -> None:
        self.agent.load(f"{self.thread}-before", self.owner, self.talk)
        self.agent.remember(self.owner, self.statement.other_facts)

    def _fact(self, owner: str | None = None, **metadata: object) -> list[str]:
        return self.agent.remember(owner or self.owner, [self.statement.fact], **metadata)

    def _filler(self) -> list:
        rows = (
            f"Item {n} weighs {self.rng.randrange(100, 999)} grams and is in stock."
            for n in range(5000, 5300)
        )
        return [HumanMessage("List the catalogue."), AIMessage(" ".join(rows))]


def plant(folder: Path, locomo_path: Path, longmemeval_path: Path, held_out: bool, worlds: int) -> None:
    """Each world is one set of stores, in which no two owners share a sitting."""
    rng = random.Random(held_out)
    wordings = itertools.cycle(["quotation", "observation", "question"])
    faults = {wording: itertools.cycle(FAULTS) for wording in ("quotation", "observation", "question")}
    updates = list(longmemeval(longmemeval_path, held_out))
    for world in range(worlds):
        (place := folder / str(world)).mkdir(parents=True)
        agent, planted = Agent(place), []
        for sittings in locomo(locomo_path, held_out, rng):
            rng.shuffle(sittings)
            while sittings:
                size, wording = rng.choice([1, 2, 3, 4, 6, 12]), next(wordings)
                own, sittings = sittings[:size], sittings[size:]
                mode, verdict = next(faults[wording])
                needs_older = (mode, verdict) == ("expect", "stale")
                fit = [
                    (sitting, statement)
                    for sitting in own
                    for statement in sitting.statements
                    if statement.wording == wording and (statement.older or not needs_older)
                    if statement.asked not in [case["text"] for case in planted]
                ]
                if fit:
                    home, statement = rng.choice(fit)
                    rest = [sitting for sitting in own if sitting is not home]
                    planted.append(_case(agent, statement, rest, len(planted), rng).run(mode, verdict))
        for number, statement in enumerate(updates if world < len(FAULTS) else ()):
            fault = FAULTS[(world + number) % len(FAULTS)]
            planted.append(_case(agent, statement, [], len(planted), rng).run(*fault))
        agent.close()
        (place / "cases.json").write_text(json.dumps(planted))


def _case(agent: Agent, statement: Statement, past: list[Sitting], number: int, rng: random.Random) -> Case:
    owner = f"{rng.choice([statement.name.lower(), 'u'])}-{number}"
    for at, sitting in enumerate(past):
        agent.load(f"case{number}-past{at}", owner, sitting.talk)
        agent.remember(owner, sitting.facts)
    return Case(agent, statement, owner, f"case{number}", rng)
