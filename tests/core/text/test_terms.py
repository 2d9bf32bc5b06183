import pytest

from tierscope_core.text.terms import is_question, sentences, terms, wording


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("twenty-five cafés", "25 cafe"),
        ("two hundred and", "200"),
        ("one thousand two hundred", "1,200"),
        ("RF-48213", "rf 48213"),
        ("She bought 5kg", "purchases five kilos"),
        ("at 09:00", "at 9"),
    ],
)
def test_spellings_of_one_thing_have_the_same_terms(a, b):
    assert terms(a) == terms(b) != []


def test_sentences_do_not_end_at_titles_or_decimals():
    assert sentences("Dr. Lee said 1.5 mg. Fine!\r\nI take vitamin D. I like it. 好。是") == [
        "Dr. Lee said 1.5 mg.",
        "Fine!",
        "I take vitamin D.",
        "I like it.",
        "好。",
        "是",
    ]


def test_a_wording_ignores_case_and_punctuation_but_not_values():
    assert wording("I DON’T like  check-ins!!") == wording("i dont like check ins")
    assert len({wording(text) for text in ("1.5", "15", "-15", "$15", "C", "C++", "C#")}) == 7


def test_questions_are_told_with_or_without_their_mark():
    assert all(map(is_question, ["I prefer tea?", "do I prefer tea", "Which seat do I prefer", "好吗？"]))
    assert not any(map(is_question, ["When I fly I prefer tea.", "What I prefer is tea", "Do not call."]))
