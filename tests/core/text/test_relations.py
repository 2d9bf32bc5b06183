import pytest

from tierscope_core.text import groups
from tierscope_core.text.groups import Known, same_groups
from tierscope_core.text.relations import is_same, relate
from tierscope_core.text.statements import read
from tierscope_core.text.thresholds import Certainty

POSSIBLE, LIKELY, SURE = Certainty


def pairs(lines):
    return [tuple(line.strip().split(" | ")) for line in lines.strip().splitlines()]


CLOSE = pairs("""
    The user likes tea. | user likes TEA
    Ana likes tea. | The user likes tea.
    I like tea | User really enjoys tea!
    User has two kids | The user has 2 children
    I don't eat meat | I do not eat meat.
    My favourite colour is grey | My favorite color is gray
    I'm allergic to peanuts | I am allergic to peanuts
    User asked for a window seat | The customer asked for the window seat.
    我喜欢喝茶 | 我喜欢喝茶。
""")
REWORDED = pairs("""
    I prefer window seats | I always prefer a window seat
    I prefer window seats | I prefer to sit by the window
    I prefer window seats | I prefer a window seat when I fly
    I prefer window seats | Just so you know, I like window seats.
    I prefer window seats | Window seats are my preference
    I am allergic to peanuts | I have a peanut allergy
    I am allergic to peanuts | Remember, I'm severely allergic to peanuts!
    I prefer tea over coffee | I prefer tea to coffee
    I prefer email | No, I prefer email
    I am vegetarian | As I said before, I'm a strict vegetarian
    I prefer short answers | I prefer brief replies
    I prefer dark mode | I prefer using dark mode
    I prefer to be contacted by email | I prefer being reached via email
    User ordered an oat latte | User ordered an oat milk latte again
    User likes hiking | The user mentioned that they love hiking
    I like cats and dogs | I like dogs and cats
    I always take the train to work | I take the train to work
    I prefer meetings in the morning | I prefer morning meetings
""")
DIFFERENT = pairs("""
    The user likes tea | The user doesn't like tea
    I like tea | i dont like tea
    I eat meat | I no longer eat meat
    I eat red meat | I stopped eating red meat
    I eat red meat | I used to eat red meat
    I eat red meat | I rarely eat red meat
    I eat red meat | I hate eating red meat
    I like tea, not coffee | I like coffee, not tea
    I take coffee with sugar | I take coffee without sugar
    I prefer tea over coffee | I prefer coffee over tea
    I prefer tea to coffee | I prefer coffee over tea
    I prefer coffee | I prefer tea to coffee
    I am allergic to peanuts | I am allergic to shellfish
    I am allergic to peanuts | I am allergic to peanuts and shellfish
    I am allergic to peanuts | My son is allergic to peanuts
    I always book a window seat on long flights | I always book an aisle seat on long flights
    My flight is at 9 | My flight is at 11
    My flight is at 9am | My flight is at 9pm
    I take 1.5 mg daily | I take 15 mg daily
    Keep the freezer at -5 | Keep the freezer at 5
    My budget is $500 | My budget is €500
    The trip is on 2025-03-04 | The trip is on 2025-04-03
    I prefer C++ | I prefer C#
    I take vitamin A | I take vitamin D
    My blood type is O+ | My blood type is O-
    User met Tom for lunch | User met Tim for lunch
    User met for lunch | User met Tom for lunch
    Bob likes green tea | The user likes green tea
    Bob manages Carol | Carol manages Bob
    I called Bob | Bob called me
    User flew from Paris to Rome | User flew to Paris from Rome
    User moved to Paris | User moved from Paris
    I live in Paris and work in Rome | I work in Paris and live in Rome
    I prefer calls before noon | I prefer calls after noon
    User turned notifications on | User turned notifications off
    User logged in | User logged out
    I want more meetings | I want fewer meetings
    I prefer email | I prefer mail
    I prefer mornings | I prefer evenings
    User likes reports | User likes notes
    User enabled alerts | User disabled alerts
    I am vegetarian | I was vegetarian
    I prefer gluten bread | I prefer gluten-free bread
    I like chocolate milk | I like milk chocolate
    I like tea | You like tea
    He likes tea | She likes tea
    Ich mag grünen Tee | Ich mag keinen grünen Tee
    我喜欢喝茶 | 我不喜欢喝茶
    मुझे दाल पसंद है | मुझे दिल पसंद है
""")


@pytest.mark.parametrize(("a", "b"), CLOSE)
def test_another_spelling_agrees_closely(a, b):
    assert agreement(a, b, "ana") == agreement(b, a, "ana") == SURE


@pytest.mark.parametrize(("a", "b"), REWORDED)
def test_a_rewording_agrees_and_is_grouped(a, b):
    assert agreement(a, b) and agreement(b, a)
    assert same_groups([a, b], None, LIKELY) == [[0, 1]]
    assert Known(None, [a]).same_as(b, LIKELY) and Known(None, [b]).same_as(a, LIKELY)


@pytest.mark.parametrize(("a", "b"), DIFFERENT)
def test_a_near_miss_never_agrees(a, b):
    assert agreement(a, b, "ana") is agreement(b, a, "ana") is None


def test_an_added_detail_is_nearly_the_same_and_another_tense_is_not():
    assert agreement("I like tea", "I like green tea") == LIKELY
    assert agreement("User lives in Oslo", "User lived in Oslo") is None


@pytest.mark.parametrize(
    ("earlier", "later"),
    pairs("""
        I prefer window seats | I don't like window seats anymore
        I prefer window seats | I prefer aisle seats now
        I prefer tea | I hate tea
        I prefer tea | I prefer coffee now
        I prefer tea over coffee | I prefer coffee over tea
        I am allergic to peanuts | Turns out I'm not allergic to peanuts
        I always drink coffee | I stopped drinking coffee
        I don't eat meat | I eat meat again
        I live in Oslo | I live in Bergen
        I have 2 kids | I have three kids
    """),
)
def test_a_later_statement_contradicts(earlier, later):
    assert relate(read(earlier), read(later), LIKELY).kind == "conflict"


@pytest.mark.parametrize(
    ("earlier", "later"),
    pairs("""
        I prefer tea | I prefer trains
        I prefer tea | I like tea, not coffee
        I prefer tea | My wife doesn't like tea
        I prefer tea | The tea has not arrived
        I prefer window seats | The window seat was broken
        I prefer window seats | Book a window seat
        I am allergic to peanuts | I am allergic to shellfish
        I am allergic to peanuts | No peanuts please
    """),
)
def test_a_shared_topic_is_no_contradiction(earlier, later):
    found = relate(read(earlier), read(later), LIKELY)
    assert found is None or found.kind == "same"


def test_groups_do_not_chain():
    texts = ["I like green tea", "I like tea", "I like black tea"]
    assert same_groups(texts, None, LIKELY) == [[0, 1], [2]]


def test_grouping_compares_only_likely_pairs(monkeypatch):
    compared = []
    monkeypatch.setattr(groups, "is_same", lambda *pair: compared.append(pair) or is_same(*pair))
    texts = [f"User ordered {size} parcel {n}" for n in range(1000) for size in ("a", "a heavy")]
    assert len(same_groups(texts, None, LIKELY)) == 1000
    assert len(compared) == 1000


def agreement(first, second, owner=None):
    found = relate(read(first, owner), read(second, owner), POSSIBLE)
    return found.certainty if found and found.kind == "same" else None


@pytest.mark.parametrize(
    ("older", "newer", "conflicts"),
    [
        ('User lives in Zürich, at "Rose" Street 5.', "User lives in Bern.", True),
        ("User lives at 5 Rose Street in Zürich.", "User lives in Bern.", True),
        ("User lives in Zürich, at Rose Street 5.", "User lives at 9 Oak Lane.", True),
        ("User lives in Zürich, at Rose Street 5.", "User lives in Zürich.", False),
        ("User lives in Zürich, at Rose Street 5.", "User lives at Rose Street 5.", False),
        ("User lives in Rome and works at Acme.", "User lives in Rome.", False),
        ("User lives in Rome and works at Acme.", "User lives in Bern.", True),
    ],
)
def test_each_part_of_an_address_is_compared_with_its_like(older, newer, conflicts):
    found = relate(read(older), read(newer), LIKELY)
    assert (found and found.reason) == ("Another value for the home" if conflicts else None)
