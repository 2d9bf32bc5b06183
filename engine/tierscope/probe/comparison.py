"""Two probes side by side, and whether their difference is more than noise."""

import json
import os
from math import comb
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from tierscope.probe.results import MAX_RUNS, ProbeReport
from tierscope_core.errors import InvalidInput

MAX_BYTES = 256 * 2**20
_NOISE_ABOVE = 0.05


class Tally(Struct, frozen=True):
    name: str
    passed: Annotated[int, Meta(ge=0)]
    runs: Annotated[int, Meta(ge=1, le=MAX_RUNS)]

    def __post_init__(self) -> None:
        if self.passed > self.runs:
            raise ValueError("more passes than runs")


class _Saved(Struct):
    version: Literal[1]
    scenarios: list[Tally]


class ProbeComparison(Struct, frozen=True, kw_only=True):
    scenario: str
    before: Tally | None
    after: Tally | None
    verdict: Literal["within-noise", "better", "worse", "not-in-both"]
    p_value: float | None = None


def compare_probes(
    before: ProbeReport | str | os.PathLike[str], after: ProbeReport | str | os.PathLike[str]
) -> list[ProbeComparison]:
    """One row for each scenario. Each side is a report or its JSON file. Raises `InvalidInput`."""
    old, new = _tallies(before), _tallies(after)
    return [_compare(name, old.get(name), new.get(name)) for name in old | new]


def _compare(name: str, old: Tally | None, new: Tally | None) -> ProbeComparison:
    if not (old and new):
        return ProbeComparison(scenario=name, before=old, after=new, verdict="not-in-both")
    chance = _fisher_p_value(old.passed, old.runs, new.passed, new.runs)
    rose = new.passed / new.runs > old.passed / old.runs
    return ProbeComparison(
        scenario=name,
        before=old,
        after=new,
        verdict="within-noise" if chance > _NOISE_ABOVE else "better" if rose else "worse",
        p_value=chance,
    )


def _tallies(report: ProbeReport | str | os.PathLike[str]) -> dict[str, Tally]:
    if isinstance(report, ProbeReport):
        return {result.name: Tally(result.name, result.passed, result.runs) for result in report.scenarios}
    try:
        with Path(report).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES // 2**20} MiB")
        saved = msgspec.convert(json.loads(data), _Saved)
    except OSError as error:
        raise InvalidInput(f"{report}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InvalidInput(f"{report}: not a probe's report ({error}). Write one with --output.") from error
    return {tally.name: tally for tally in saved.scenarios}


def _fisher_p_value(passed_a: int, runs_a: int, passed_b: int, runs_b: int) -> float:
    """Fisher's exact test, two-sided: how often equal agents would differ by this much."""
    passed = passed_a + passed_b
    ways = [comb(runs_a, in_a) * comb(runs_b, passed - in_a) for in_a in range(min(runs_a, passed) + 1)]
    return sum(count for count in ways if count <= ways[passed_a]) / sum(ways)
