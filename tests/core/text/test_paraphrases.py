from collections import Counter
from pathlib import Path

import pytest

from tierscope.embedding.sentences import SentenceModel
from tierscope_core.text.clauses import clauses, qualified_by
from tierscope_core.text.likeness import can_tell
from tierscope_core.text.misstatements import misstatement
from tierscope_core.text.paraphrases import weighed
from tierscope_core.text.query import Query
from tierscope_core.text.support import support
from tierscope_core.text.thresholds import LIKELY, POSSIBLE


@pytest.fixture(scope="module")
def meaning():
    return SentenceModel(None, pytest.fail).meaning()


def score(claim, passage, meaning):
    query = Query(claim, None)
    return weighed(query, support(query, passage), passage, meaning, scan=True).score


def test_the_model_finds_most_paraphrases_and_few_near_misses(meaning):
    lines = Path(__file__).with_name("paraphrase_pairs.txt").read_text().splitlines()[1:]
    pairs = [line.split("|") for line in lines]
    held = Counter(sign for sign, claim, passage in pairs if score(claim, passage, meaning) >= LIKELY)
    assert held["+"] >= 40 and held["-"] <= 9, held


@pytest.mark.parametrize(
    ("claim", "passage"),
    [
        ("the limit is 150 euros", "The limit is 510 euros."),
        ("I eat fish", "I do not eat fish."),
        ("The user is vegan", "My sister is vegan."),
        ("allergic to peanuts", "The user is allergic to shellfish"),
    ],
)
def test_values_denial_and_the_subject_overrule_likeness(meaning, claim, passage):
    assert score(claim, passage, meaning) < POSSIBLE


@pytest.mark.parametrize(
    ("claim", "source", "differs"),
    [
        ("User plays golf", "I need a gift for my dad, he plays golf.", "says it of someone else"),
        ("User smokes", "My landlord smokes in the hall.", "says it of someone else"),
        ("Needs a halal meal", "Book a halal meal for my colleague.", "says it of someone else"),
        ("Likes cilantro", "I can't stand cilantro.", "denies it"),
        ("User smokes", "I used to smoke.", "denies it"),
        ("Owns his home", "I'm not a homeowner, I rent.", "denies it"),
        ("Is teetotal", "I don't drink alcohol.", None),
        ("Gets around by bus", "I don't have a car.", None),
        ("Is lactose intolerant", "I can't digest milk.", None),
        ("Is single", "I'm not married.", None),
        ("Is deaf", "I cannot hear.", None),
        ("Rent is 1,800", "My rent is 1,080 a month.", "gives another value"),
        ("Lives in Leeds", "I live in Leicester.", "gives another value"),
        ("Prefers window seats", "I prefer aisle seats.", "gives another value"),
        ("User is diabetic", "My doctor says I am diabetic.", None),
        ("User's sister is vegan", "My sister is visiting and she's vegan.", None),
        ("Avoids gluten", "I can't eat gluten.", None),
        ("User is vegetarian", "I don't eat meat.", None),
        ("Flies on 14 March", "I fly next Friday.", None),
        ("Is vegan", "My wife and I are vegan.", None),
    ],
)
def test_a_retelling_is_checked_against_its_source(meaning, claim, source, differs):
    assert misstatement(claim, source, None, meaning) == differs


@pytest.mark.parametrize(
    "text", ["Ich wohne in Berlin", "No puedo subir escaleras", "私は東京に住んでいます"]
)
def test_the_model_is_not_asked_about_other_languages(meaning, text):
    assert not can_tell(meaning, text)
    assert can_tell(meaning, "Has photosensitive epilepsy")


def test_a_clause_keeps_the_names_that_follow_it():
    text = "I live at 8 Quay Road, Hull, and I keep bees. No figs!"
    assert clauses(text) == ["I live at 8 Quay Road, Hull", "I keep bees.", "No figs!"]
    assert clauses("I live at 8 Quay Road, Zürich") == ["I live at 8 Quay Road, Zürich"]


@pytest.mark.parametrize(
    ("text", "qualifies"),
    [
        ('I live in Zürich, at "Rose" Street 5.', True),
        ("User works at Acme, in the sales team.", True),
        ("The review is on Friday, at 3pm.", True),
        ("I live in Zürich, with a guide dog.", False),
        ("I live in Zürich, at weekends I sail.", False),
        ("User is vegetarian, on warfarin.", False),
        ("I live in Zürich. In debt since May.", False),
    ],
)
def test_a_phrase_qualifies_the_value_before_it(text, qualifies):
    head, last = clauses(text)
    assert qualified_by(last, text) == (head if qualifies else None)
