"""The report of a probe."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from math import sqrt
from typing import ClassVar, Literal

from msgspec import Struct

from tierscope.why.results import Diagnosis
from tierscope_core.safety.display import inert

MAX_RUNS = 1000
_LONGEST_QUOTE = 200
_Z_95 = 1.959964


class Answer(Struct, frozen=True, kw_only=True):
    step: int
    thread: str
    owner: str
    question: str
    text: str
    problems: tuple[str, ...] = ()
    """Empty if it passed."""
    diagnosis: Diagnosis | None = None
    undiagnosed: str | None = None
    """Why a miss has no diagnosis."""

    @property
    def tier_label(self) -> str:
        """A tier's number, `none` where memory did its job, or `unsure`."""
        if self.diagnosis is None or self.diagnosis.verdict == "unsure":
            return "unsure"
        return str(self.diagnosis.tier or "none")

    @property
    def summary(self) -> str:
        """The miss in a few sentences, with secrets masked."""
        quote = inert(self.text, one_line=True, limit=_LONGEST_QUOTE)
        found = self.diagnosis
        cause = f"{found.verdict}: {found.summary}" if found else f"Not diagnosed: {self.undiagnosed}"
        return inert(f'Asked "{self.question}", the answer "{quote}" {" and ".join(self.problems)}. {cause}')


class Run(Struct, frozen=True, kw_only=True):
    number: int
    outcome: Literal["passed", "missed", "error"]
    seconds: float
    thread: str
    """The last thread that the run used."""
    answers: tuple[Answer, ...]
    error: str | None = None
    """How the agent failed, which ended the run."""

    @property
    def misses(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.problems]


class ScenarioResult(Struct, frozen=True, kw_only=True):
    name: str
    runs: int
    passed: int
    errors: int
    rate: float
    interval: tuple[float, float]
    """The 95% Wilson interval of the rate."""
    misses_by_tier: dict[str, int]
    results: tuple[Run, ...]


class ProbeFinding(Struct, frozen=True, kw_only=True):
    check: str
    """The scenario's name."""
    tier: int | None
    severity: Literal["warning", "error"]
    subject: str
    message: str
    fix: str | None = None
    verdict: str | None = None
    advice: str | None = None
    run: int


class ProbeReport(Struct, frozen=True, kw_only=True):
    version: int = 1
    id: str
    """Every thread and owner id of this probe starts with it."""
    agent: str
    started_at: datetime
    findings: tuple[ProbeFinding, ...]
    misses_by_tier: dict[str, int]
    scenarios: tuple[ScenarioResult, ...]
    invented: tuple[str, ...] = ()
    """The random values that the agent was told."""
    sources: tuple[str, ...] = ()
    """The named sources that could be read when the probe ended."""

    not_in_json: ClassVar[tuple[str, ...]] = ("invented", "sources")

    @property
    def failed(self) -> bool:
        return bool(self.findings)


def summarise(name: str, runs: Sequence[Run]) -> ScenarioResult:
    outcomes = Counter(run.outcome for run in runs)
    return ScenarioResult(
        name=name,
        runs=len(runs),
        passed=outcomes["passed"],
        errors=outcomes["error"],
        rate=outcomes["passed"] / len(runs),
        interval=wilson_interval(outcomes["passed"], len(runs)),
        misses_by_tier=count_by_tier(runs),
        results=tuple(runs),
    )


def count_by_tier(runs: Iterable[Run]) -> dict[str, int]:
    return dict(sorted(Counter(miss.tier_label for run in runs for miss in run.misses).items()))


def findings_of(scenario: ScenarioResult) -> Iterator[ProbeFinding]:
    for run in scenario.results:
        for miss in run.misses:
            found = miss.diagnosis
            yield ProbeFinding(
                check=scenario.name,
                tier=found.tier if found else None,
                severity="warning",
                subject=miss.thread,
                message=miss.summary,
                fix=found.fix if found else None,
                verdict=found.verdict if found else None,
                advice=found.advice if found else None,
                run=run.number,
            )
        if run.error:
            yield ProbeFinding(
                check=scenario.name,
                tier=None,
                severity="error",
                subject=run.thread,
                message=run.error,
                run=run.number,
            )


def wilson_interval(passed: int, runs: int) -> tuple[float, float]:
    """The 95% interval of a pass rate."""
    middle = passed + _Z_95**2 / 2
    spread = _Z_95 * sqrt(passed * (runs - passed) / runs + _Z_95**2 / 4)
    low, high = ((middle + side * spread) / (runs + _Z_95**2) for side in (-1, 1))
    return round(max(0.0, low), 4), round(min(1.0, high), 4)
