from datetime import UTC, datetime, timedelta

import pytest
from msgspec import structs

from tierscope.facts.consistency.conflicts import find_conflicts
from tierscope.facts.consistency.duplicates import find_duplicates
from tierscope_core.facts import Fact

NOW = datetime(2026, 6, 1, tzinfo=UTC)


def facts(*texts, **fields):
    """A day apart, oldest first."""
    given = {"collection": "facts", "source": "store", "owner": "ana", **fields}
    return [
        Fact(id=f"f{at}", text=text, created_at=NOW - timedelta(days=100 - at), **given)
        for at, text in enumerate(texts)
    ]


def pairs(table):
    return [tuple(line.strip().split(" | ")) for line in table.strip().splitlines()]


REPLACED = pairs("""
    User lives in Berlin | User lives in Lisbon
    Shipping address: 1 Elm St | Shipping address: 9 Oak Ave
    Ana lives in New York. | Ana moved to San Francisco last month.
    I live in Berlin | I now live in Lisbon
    Lives in Berlin | Lives in Lisbon
    user lives in berlin | user lives in lisbon
    The user works at Acme Corp | The user works at Globex
    User works at Acme | User started a new job at Globex
    User works as a nurse | User works as a teacher
    User's favourite colour is blue | User's favorite color is green
    User's favorite food is pizza | User's favorite food is sushi
    Ana's phone number is 555-0100 | Ana's phone number is 555-0199
    Ana's email is ana@old.example | Ana's email is ana@new.example
    Ana's address is 14 Alder Street, Portland | Ana's address is 82 Juniper Court, Denver
    Ana's manager is Tom | Ana's manager is Priya
    User's dog is named Rex | User's dog is named Max
    User is 34 years old | User is 35 years old
    User has two children | User has three children
    The monthly budget is $500 | The monthly budget is $800
    User goes to yoga twice a week | User goes to yoga three times a week
    User takes 10 mg of lisinopril | User takes 20 mg of lisinopril
    The project deadline is March 3 | The project deadline is April 10
    The team meeting is on Monday | The team meeting is on Thursday
    User wakes up at 6am | User wakes up at 7:30am
    User likes coffee | User does not like coffee
    User likes coffee | User hates coffee
    User is vegetarian | User is no longer vegetarian
    User is not allergic to peanuts | User is allergic to peanuts
    User eats meat | User doesn't eat meat anymore
    User smokes | User quit smoking
    User prefers window seats | User prefers aisle seats
    User prefers dark mode | User prefers light mode
    User prefers tea to coffee | User prefers coffee to tea
    User prefers to be contacted by email | User prefers to be contacted by phone
    User is on the Basic plan | User is on the Premium plan
    User uses Vim | User switched from Vim to Emacs
    Timezone: CET | Timezone: PST
    User wears size 9 shoes | User wears size 10 shoes
    Order 4471 arrives on 3 May | Order 4471 now arrives on 9 May
""")
SUGGESTED = pairs("""
    User drives a Honda Civic | User drives a Tesla Model 3
    User's sister lives in Rome | User's sister lives in Oslo
    I've tried three Korean restaurants in town. | Korean food is great: I've tried four restaurants so far.
    My personal best in the 5K is 27:12. | I want to beat my personal best of 25:50 in the next charity 5K.
    I have 1250 followers on Instagram. | My Instagram account is growing and is close to 1300 followers.
    I got pre-approved for $350,000 by Wells Fargo. | I was pre-approved for $400,000 from Wells Fargo.
    I have a cocktail class on Thursday. | My cocktail class is now on Friday evenings.
""")
COMPATIBLE = pairs("""
    User is allergic to peanuts | User is allergic to shellfish
    User's hobby is chess | User's hobby is climbing
    User likes hiking | User likes painting
    User likes tea | User likes coffee
    User likes tea | User does not like coffee
    User likes Python | User now likes Rust too
    User speaks French | User speaks German
    User has a dog | User has a cat
    User has 2 dogs | User has 3 cats
    User has a dog named Rex | User has a dog named Max
    User's friend is Tom | User's friend is Bea
    User placed order 4471 | User placed order 5388
    Order 4471 costs $30 | Order 5388 costs $45
    Order FW-4471 was sent to Leeds | Order FW-5388 was sent to Osaka
    User ordered 2 pizzas | User ordered 3 pizzas
    User has an open ticket #123 | User has an open ticket #456
    User visited Paris in 2019 | User visited Rome in 2021
    User visited Paris in 2019 | User visited Paris in 2021
    User ran 5 km on Monday | User ran 8 km on Tuesday
    On 2026-01-04 the user weighed 80 kg | On 2026-03-04 the user weighed 78 kg
    User runs 5 km daily | User swims 2 km daily
    User takes 10 mg of lisinopril | User takes 20 mg of atorvastatin
    The hotel budget is $500 | The flight budget is $800
    User lives in Berlin | User's sister lives in Lisbon
    User lives in Berlin | Tom lives in Lisbon
    User lives in Berlin | User lives in Berlin, Germany
    User lives in Berlin | User lives in Germany
    User lives in Berlin | User works in Potsdam
    User lives in Berlin | User wants to live in Lisbon
    User used to live in Berlin | User lives in Lisbon
    User lived in Berlin | User lives in Lisbon
    User lives in Berlin | User does not live in Lisbon
    User lives in Berlin | User lives in a small flat
    User works at Acme | User also works at Globex
    User works at Acme | User works as a nurse
    User's daughter is 5 years old | User's son is 8 years old
    User's work email is a@work.example | User's home email is a@home.example
    User's favorite color is blue | User's favorite food is sushi
    User's car is red | User's car is a Toyota
    User's manager is Tom | User's manager is strict
    User drinks coffee | User does not drink coffee after noon
    User prefers tea in the morning | User prefers coffee in the evening
    User prefers window seats | User prefers vegetarian meals
    User has yoga on Monday | User has yoga on Friday
    User has a meeting on Monday at 9am | User has a meeting on Friday at 11am
    User has a dentist appointment on March 3 | User has a dentist appointment on June 9
    User's birthday is May 3 | User's birthday is 3 May
    User owns an iPhone 12 | User owns a Pixel 8
    Fact number 1 about gardening | Fact number 2 about gardening
    Memory 1 | Memory 2
    User likes topic 1 | User likes topic 2
""")


@pytest.mark.parametrize(("old", "new"), REPLACED)
def test_a_replaced_value_is_a_sure_conflict_with_the_newest_first(old, new):
    [group] = find_conflicts(facts(old, new), NOW)
    assert (group.sure, [fact.text for fact in group.facts]) == (True, [new, old])


@pytest.mark.parametrize(("old", "new"), SUGGESTED)
def test_an_update_in_other_words_is_listed_with_nothing_to_remove(old, new):
    [group] = find_conflicts(facts(old, new), NOW)
    assert group.removable == ()


@pytest.mark.parametrize(("old", "new"), COMPATIBLE)
def test_facts_that_can_both_hold_are_no_conflict(old, new):
    assert find_conflicts(facts(old, new), NOW) == []


@pytest.mark.parametrize(("old", "new"), REPLACED + COMPATIBLE)
def test_facts_that_differ_are_never_sure_duplicates(old, new):
    assert [group for group in find_duplicates(facts(old, new), NOW) if group.sure] == []


def test_a_history_of_values_is_one_group():
    texts = [f"Ana lives in {city}" for city in ("Rome", "Oslo", "Lima")]
    for metadata, removable in (({"slot": "city"}, ("f1", "f0")), ({}, ())):
        [group] = find_conflicts(facts(*texts, metadata=metadata), NOW)
        assert ([fact.id for fact in group.facts], group.removable) == (["f2", "f1", "f0"], removable)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"pinned": True}, {}),
        ({}, {"created_at": NOW + timedelta(days=30)}),
        ({"created_at": None}, {}),
        ({"created_at": NOW}, {"created_at": NOW}),
        ({"metadata": {"slot": "city", "clinic_id": 2}}, {}),
        ({}, {"expires_at": NOW + timedelta(days=3)}),
    ],
)
def test_the_older_fact_stays_where_removing_it_could_lose_something(old, new):
    first, second = facts("Ana lives in Rome", "Ana lives in Oslo", metadata={"slot": "city"})
    [group] = find_conflicts([structs.replace(first, **old), structs.replace(second, **new)], NOW)
    assert group.removable == ()


@pytest.mark.parametrize(("slot", "groups"), [("address", 1), ("allergies", 0), ("favorite_language", 1)])
def test_a_slot_has_one_value_unless_it_names_a_list(slot, groups):
    assert len(find_conflicts(facts("Alpha", "Beta", metadata={"slot": slot}), NOW)) == groups


def test_episodes_and_logs_are_no_conflicts():
    assert find_conflicts(facts("Ana has 2 bags", "Ana has 3 bags", kind="episodic"), NOW) == []
    assert find_conflicts(facts(*(f"The sensor reads {n} degrees" for n in range(20))), NOW) == []


@pytest.mark.parametrize(
    "apart",
    [
        {"owner": "ben"},
        {"owner": None},
        {"collection": "other"},
        {"metadata": {"agent_id": "sales"}},
        {"expires_at": NOW},
    ],
)
def test_only_live_facts_of_one_owner_and_scope_are_compared(apart):
    first, copy, rival = facts("User lives in Rome", "User lives in Rome", "User lives in Oslo")
    assert find_duplicates([structs.replace(first, **apart), copy], NOW) == []
    assert find_conflicts([structs.replace(first, **apart), rival], NOW) == []


def test_facts_with_no_owner_are_compared_only_within_another_scope():
    assert find_duplicates(facts("Likes tea", "Likes tea", owner=None), NOW) == []
    for scope in ({"metadata": {"session_id": "s"}}, {"namespace": "acme.ann"}):
        assert len(find_duplicates(facts("Likes tea", "Likes tea", owner=None, **scope), NOW)) == 1


@pytest.mark.parametrize(
    ("first", "second", "sure"),
    [
        ("User likes green tea", "  user likes GREEN tea. ", True),
        ("Ana has two kids", "The user has 2 children", True),
        ("用户喜欢绿茶", "用户喜欢绿茶", True),
        ("word " * 1000, "word " * 1000, True),
        ("User is allergic to peanuts", "User has a peanut allergy", False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_rewordings_are_duplicates(first, second, sure):
    [group] = find_duplicates(facts(first, second), NOW)
    is_copy = first.lower().split() == second.lower().replace(".", "").split()
    assert (group.sure, group.removable) == (sure, ("f0",) * is_copy)


def test_the_copy_that_is_kept_is_the_pinned_or_longest_lived():
    first, second, third = facts("Likes tea", "Likes tea", "Likes tea")
    passing = structs.replace(third, expires_at=NOW + timedelta(days=1))
    assert find_duplicates([first, passing], NOW)[0].removable == ("f2",)
    assert find_duplicates([structs.replace(first, pinned=True), second], NOW)[0].removable == ("f1",)


def test_an_episode_that_recurs_is_not_removed():
    [group] = find_duplicates(facts("The parcel was late", "The parcel was late", kind="episodic"), NOW)
    assert (group.sure, group.removable) == (False, ())
