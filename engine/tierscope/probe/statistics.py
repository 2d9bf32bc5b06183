"""Statistics for pass rates from a small number of runs."""

from math import comb, sqrt

_Z_95 = 1.959964


def wilson_interval(passed: int, runs: int) -> tuple[float, float]:
    """The 95% interval of a pass rate."""
    middle = passed + _Z_95**2 / 2
    spread = _Z_95 * sqrt(passed * (runs - passed) / runs + _Z_95**2 / 4)
    low, high = ((middle + side * spread) / (runs + _Z_95**2) for side in (-1, 1))
    return round(max(0.0, low), 4), round(min(1.0, high), 4)


def fisher_p_value(passed_a: int, runs_a: int, passed_b: int, runs_b: int) -> float:
    """Fisher's exact test, two-sided: how often equal agents would differ by this much."""
    passed = passed_a + passed_b
    ways = [comb(runs_a, in_a) * comb(runs_b, passed - in_a) for in_a in range(min(runs_a, passed) + 1)]
    return sum(count for count in ways if count <= ways[passed_a]) / sum(ways)
