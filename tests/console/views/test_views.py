from datetime import UTC, datetime

import pytest

from tierscope import Effect, Fact
from tierscope_console.views.context import shares
from tierscope_console.views.facts import fact_fields
from tierscope_console.views.plans import effect_diff
from tierscope_console.views.text import excerpt

KEY = "sk-ant-1234567890abcdefghij"


def diff_of(before, after, limit=400):
    effect = Effect(action="change", what="fact", where="c", before=before, after=after)
    return [(sign.text, spans) for sign, spans in effect_diff(effect, limit)]


@pytest.mark.parametrize(
    ("counts", "width", "cells"),
    [
        ([1, 1], 10, [5, 5]),
        ([1, 9999], 10, [1, 9]),
        ([1, 1, 1, 99], 3, [0, 0, 0, 3]),
        ([0, 5], 4, [0, 4]),
        ([0], 4, [0]),
        ([3, 2], 0, [0, 0]),
    ],
)
def test_the_bar_fills_its_width_and_hides_no_kind_that_it_has_room_for(counts, width, cells):
    assert shares(counts, width) == cells


@pytest.mark.parametrize("words", [1, 20_000])
def test_a_diff_marks_the_changed_word_however_far_in_it_is(words):
    sides = diff_of("word " * words + "old", "word " * words + "new")
    marked = [(sign, span.text) for sign, spans in sides for span in spans if "reverse" in span.style]
    assert marked == [("- ", "old"), ("+ ", "new")]


def test_a_diff_says_when_the_change_is_inside_a_secret():
    [(_, spans)] = diff_of(f"key {KEY}", f"key {KEY[:-1]}x")
    shown = "".join(span.text for span in spans)
    assert "masked" in shown and "1234567890" not in shown


@pytest.mark.parametrize("before", [0, 100, 50_000])
def test_an_excerpt_shows_the_match_and_never_the_end_of_a_secret(before):
    shown = excerpt(f"{'x ' * before}{KEY} Needle\x1b {'y ' * 500}", "needle", lead_in=12, limit=80)
    assert "Needle␛" in shown and "efghij" not in shown and len(shown) <= 80


@pytest.mark.parametrize(("created_from", "label"), [("store", "inserted"), ("metadata", "created")])
def test_a_fact_says_where_its_age_comes_from(created_from, label):
    now = datetime(2030, 1, 1, tzinfo=UTC)
    fact = Fact(id="a", collection="c", source="s", text="Tea", created_at=now, created_from=created_from)
    assert {"inserted", "created"} & dict(fact_fields(fact, now)).keys() == {label}
