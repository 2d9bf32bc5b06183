"""A probe's report, and a comparison of two, as text."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tierscope_console.cli.output.tables import Column, table
from tierscope_console.cli.output.terminal import block, details, paint, phrase
from tierscope_console.views.text import QUIET
from tierscope_core.util.groups import grouped

if TYPE_CHECKING:
    from tierscope import ProbeComparison, ProbeReport
    from tierscope.probe.comparison import Tally

_BLAMES = {"none": "no tier", "unsure": "unsure"}
_VERDICT_STYLES = {"better": "bold $success", "worse": "bold $error"}


def report_lines(report: "ProbeReport") -> Iterator[str]:
    numbers = [Column(title, number=True) for title in ("passed", "rate", "95% interval")]
    yield from table(
        [Column("scenario"), *numbers, Column("misses")],
        (
            [
                result.name,
                (f"{result.passed}/{result.runs}", "$success" if result.rate == 1 else "bold $error"),
                f"{result.rate:.0%}",
                "{:.0%} to {:.0%}".format(*result.interval),
                details(_by_tier(result.misses_by_tier), result.errors and f"errors: {result.errors}"),
            ]
            for result in report.scenarios
        ),
    )
    alike = grouped(report.findings, lambda finding: (finding.check, finding.severity, finding.verdict))
    for first, *more in alike.values():
        heading = details(first.check, first.verdict, first.tier and f"tier {first.tier}", first.subject)
        yield from (
            "",
            phrase(heading, "bold"),
            *block(first.message),
            *block(first.advice or "", "$primary"),
        )
        if more:
            yield paint(f"  and {len(more)} more like it", QUIET)
    if report.misses_by_tier:
        yield from ("", f"Misses: {_by_tier(report.misses_by_tier)}")


def comparison_lines(rows: "list[ProbeComparison]") -> Iterator[str]:
    numbers = [Column(title, number=True) for title in ("before", "after", "p")]
    return table(
        [Column("scenario"), *numbers, Column("difference")],
        (
            [
                row.scenario,
                _tally(row.before),
                _tally(row.after),
                None if row.p_value is None else f"{row.p_value:.3f}",
                (row.verdict.replace("-", " "), _VERDICT_STYLES.get(row.verdict, "")),
            ]
            for row in rows
        ),
    )


def _tally(tally: "Tally | None") -> str | None:
    return f"{tally.passed}/{tally.runs}" if tally else None


def _by_tier(counts: dict[str, int]) -> str:
    return details(*(f"{_BLAMES.get(blame, f'tier {blame}')}: {count}" for blame, count in counts.items()))
