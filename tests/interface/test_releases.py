"""A program written against an earlier release keeps working."""

from pathlib import Path

import pytest

from interface.describe import promises


@pytest.mark.parametrize("release", sorted(Path(__file__).parent.glob("release-*.txt")), ids=lambda p: p.stem)
def test_no_released_name_argument_field_or_flag_is_gone(release):
    assert sorted(set(release.read_text(encoding="utf-8").splitlines()) - promises()) == []


def test_released_helpers_that_tierscope_no_longer_calls_there_still_answer():
    from tierscope.contexts import fact_spans
    from tierscope.diagnosis import carried
    from tierscope_core.text.terms import read
    from tierscope_rules import explaining, planner

    assert (carried.fact_spans, planner.explain) == (fact_spans.fact_spans, explaining.explain)
    reading = read("Tom won't fly to Oslo at 9.")
    assert (reading.names, reading.numbers, reading.negated) == ({"oslo"}, {"9"}, True)
