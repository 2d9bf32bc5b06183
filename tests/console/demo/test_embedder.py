import math

import pytest

from tierscope_console.demo.embedder import embed


def similarity(one, other):
    return sum(a * b for a, b in zip(*embed([one, other]), strict=True))


def test_case_endings_and_small_words_do_not_matter():
    assert similarity("Where are my REFUNDED parcels?", "parcel refund") == pytest.approx(1)


def test_texts_that_share_words_are_nearer():
    question = "Which shipping address do you have?"
    assert similarity(question, "Her shipping address is in Portland") > 0.5
    assert similarity(question, "She is allergic to wool") < 0.1


@pytest.mark.parametrize("text", ["", "the", "🎒", "東京", "a \ud800 b"])
def test_every_text_gets_a_unit_vector(text):
    assert math.hypot(*embed([text])[0]) == pytest.approx(1)
