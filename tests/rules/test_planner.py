from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec import structs

from tierscope_core.errors import InvalidInput
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.requests import DeleteThread, Prune
from tierscope_core.settings import Settings
from tierscope_core.threads import Thread, ThreadState
from tierscope_rules import patterns
from tierscope_rules.explain import explain
from tierscope_rules.planner import RulePlanner

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)
CONVENTIONS = Conventions(Settings())
SECOND = timedelta(seconds=1)
SUPERSEDE = "supersede: {key: [owner, metadata.slot]}"
DECAY = "decay: {half_life: 10d, below: 0.25}"


def ago(days):
    return NOW - timedelta(days=days)


def fact(id, days=None, *, text="t", source="s", inserted=None, **metadata):
    metadata = {"user_id": "ann", **({} if days is None else {"created_at": ago(days)}), **metadata}
    stored = {
        k: v.isoformat() if isinstance(v, datetime) else v for k, v in metadata.items() if v is not None
    }
    return CONVENTIONS.fact(
        id=id, collection="facts", source=source, text=text, metadata=stored, inserted_at=inserted
    )


class Held:
    """A memory of given facts and threads. Each thread comes with its head."""

    def __init__(self, facts=(), threads=()):
        self._facts, self._heads = facts, dict(threads)

    def facts(self, query):
        return filter(query.matches, self._facts)

    def threads(self, query):
        return filter(query.matches, self._heads)

    def head(self, thread):
        return self._heads[thread]

    def declined(self, owner, text):
        return False


@pytest.fixture
def rules(load_text):
    return lambda *bodies: load_text(
        "rules:\n" + "".join(f"- {{name: r{n}, {body}}}\n" for n, body in enumerate(bodies))
    )


def decide(*arguments):
    return RulePlanner(*arguments).decide()


def due_dates(*arguments):
    return RulePlanner(*arguments).look_ahead()


def plan(rules, *facts):
    """The rule that removes each fact, and the reason that each other one was skipped for."""
    decisions = decide(rules, Held(facts), NOW, CONVENTIONS)
    removed = {removal.fact: removal.rule for removal in decisions.removals}
    return removed, {id: skipped.reason for skipped in decisions.skipped for id in skipped.ids}


@pytest.mark.parametrize("garbled", ["last week", "01/02/2024", 2024, -5, True, "0001-01-01T00:00:00Z"])
@pytest.mark.parametrize("action", ["expire: {after: 1d}", DECAY, SUPERSEDE])
def test_a_garbled_time_is_counted_and_never_acted_on(rules, action, garbled):
    facts = fact("a", created_at=garbled, slot="x", inserted=ago(99)), fact("new", 0, slot="x")
    assert plan(rules(action), *facts) == ({}, {"a": "its time of creation is garbled"})


@pytest.mark.parametrize("action", ["expire: {after: 1d}", "expire: {}", DECAY])
def test_insert_time_counts_only_where_the_rule_opts_in(rules, action):
    undated = fact("a", ttl=60, inserted=ago(99))
    removed, skipped = plan(rules(action), undated)
    assert not removed
    assert "use_insert_time" in skipped["a"]
    assert plan(rules(f"use_insert_time: true, {action}"), undated) == ({"a": "r0"}, {})


def test_an_expiry_that_is_a_moment_needs_no_time_of_creation(rules):
    facts = [
        fact("a", expires_at=NOW, inserted=NOW),
        fact("b", ttl=NOW.timestamp(), inserted=NOW),
        fact("never", expires_at=0),
        fact("span", expires_at=3600),
        fact("word", expires_at="soon"),
    ]
    garbled = dict.fromkeys(["span", "word"], "its expiry is garbled")
    assert plan(rules("expire: {}"), *facts) == ({"a": "r0", "b": "r0"}, garbled)


def test_disuse_counts_from_the_last_use(rules):
    facts = [
        fact("idle", 99, last_used_at=ago(30)),
        fact("used", 99, last_used_at=ago(30) + SECOND),
        fact("never", 99),
        fact("junk", 99, last_used_at="?"),
    ]
    removed, skipped = plan(rules("expire: {unused_for: 30d}"), *facts)
    assert (set(removed), set(skipped)) == ({"idle"}, {"never", "junk"})
    removed, skipped = plan(rules("expire: {unused_for: 30d, or_never_used: true}"), *facts)
    assert (set(removed), set(skipped)) == ({"idle", "never"}, {"junk"})


@pytest.mark.parametrize(
    ("metadata", "days"),
    [
        ({}, 20),
        ({"importance": 1.0}, 40),
        ({"importance": 10}, 40),
        ({"Importance": "critical"}, 40),
        ({"importance": 0}, 10),
        ({"access_count": 3}, 47.7259),
        ({"last_accessed_at": ago(-5)}, 25),
    ],
)
def test_decay_follows_the_documented_formula(rules, metadata, days):
    (due,) = due_dates(rules(DECAY), Held([fact("a", 0, **metadata)]), NOW, CONVENTIONS).values()
    assert (due.at - NOW) / timedelta(days=1) == pytest.approx(days, abs=1e-4)


@pytest.mark.parametrize(
    ("where", "chosen"),
    [
        ("kind: Semantic", "ab"),
        ("kind: preference", "a"),
        ("metadata: {n: 1}", "ab"),
        ("metadata: {n: [2, 3]}", "c"),
        ("text: '^tea', owner: ann", "a"),
        ("thread: '^t1$'", "c"),
        ("collection: other", ""),
    ],
)
def test_where_chooses_facts(rules, where, chosen):
    facts = [
        fact("a", 9, text="Tea", type="preference", n=1),
        fact("b", 9, text="Tea", type="fact", n="1", user_id="bob"),
        fact("c", 9, text=None, n=2, thread_id="t1"),
    ]
    assert "".join(plan(rules(f"where: {{{where}}}, expire: {{after: 1d}}"), *facts)[0]) == chosen


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({}, {"user_id": "bob"}),
        ({"user_id": None}, {"user_id": None}),
        ({"slot": None}, {"slot": None}),
        ({"slot": " "}, {"slot": " "}),
        ({"slot": 1}, {"slot": True}),
        ({}, {"source": "another store"}),
        ({"pinned": True}, {}),
        ({}, {"created_at": ago(9)}),
        ({}, {"created_at": ago(-400)}),
        ({}, {"expires_at": NOW}),
        ({"updated_at": NOW}, {}),
    ],
)
def test_supersede_keeps_both_where_the_newer_is_no_sure_heir(rules, old, new):
    facts = fact("old", 9, **{"slot": "x", **old}), fact("new", 1, **{"slot": "x", **new})
    assert plan(rules("supersede: {key: metadata.slot}"), *facts)[0] == {}


def test_the_messages_of_an_event_log_do_not_supersede_each_other(rules):
    facts = [
        structs.replace(fact(name, age, slot="x"), logged=True) for name, age in (("old", 9), ("new", 1))
    ]
    assert plan(rules(SUPERSEDE), *facts)[0] == {}


def test_supersede_can_go_by_the_last_change(rules):
    facts = fact("edited", 9, slot="x", updated_at=NOW), fact("later", 1, slot="x")
    assert plan(rules("supersede: {key: metadata.slot, by: updated}"), *facts)[0] == {"later": "r0"}


@pytest.mark.parametrize("order", [1, -1])
def test_a_fact_that_another_rule_removes_is_not_the_one_that_stays(rules, order):
    facts = fact("oldest", 9, slot="x"), fact("old", 5, slot="x"), fact("trial", 2, slot="x", temp=True)
    both = rules(*[SUPERSEDE, "where: {metadata: {temp: true}}, expire: {after: 1d}"][::order])
    removals = decide(both, Held(facts), NOW, CONVENTIONS).removals
    assert {r.fact: r.replaced_by for r in removals} == {"oldest": "old", "trial": None}


def test_the_first_rule_wins_and_the_others_say_so(rules):
    facts = fact("old", 90, slot="x"), fact("new", 50, slot="x")
    assert plan(rules(SUPERSEDE, "expire: {after: 30d}"), *facts)[0] == {"old": "r0", "new": "r1"}
    three = rules("where: {kind: episodic}, expire: {}", "expire: {after: 30d}", SUPERSEDE)
    assert [(e.matched, e.reason) for e in explain(three, facts[0], Held(facts), NOW, CONVENTIONS)] == [
        (False, 'it has no kind, and the rule asks for "episodic"'),
        (True, "it is 90d old, and the limit is 30d"),
        (False, 'the earlier rule "r1" claims it first'),
    ]


def test_a_consolidation_claims_its_episodes_from_later_rules(rules):
    facts = [fact(id, 90, text="Ann ordered green tea.", type="episodic", pinned=id == "d") for id in "abcd"]
    decisions = decide(rules("consolidate: {}", DECAY), Held(facts), NOW, CONVENTIONS)
    assert (decisions.removals, [f.id for f in decisions.candidates[0].replaces]) == ([], list("abc"))
    assert decide(rules(DECAY, "consolidate: {}"), Held(facts), NOW, CONVENTIONS).candidates == []


def test_a_pattern_that_runs_out_of_time_names_its_rule(rules, monkeypatch):
    slow = rules("where: {text: '^x(b|bb){1,8}(cd|cdcd)+$'}, expire: {}")
    monkeypatch.setattr(patterns, "TIMEOUT_SECONDS", 0.01)
    with pytest.raises(InvalidInput, match=r'rule "r0".*No rule was run'):
        plan(slow, fact("a", text="xb" + "cd" * 80 + "!"))


ACTIONS = ["expire: {}", "expire: {after: 30d}", DECAY, SUPERSEDE, "supersede: {key: metadata.topic}"]
TRAITS = st.fixed_dictionaries(
    {
        "days": st.sampled_from([None, 1, 2, 5, 25, 40]),
        "user_id": st.sampled_from(["ann", "ann", "bob", None]),
        "slot": st.sampled_from(["x", "y"]),
        "topic": st.sampled_from(["x", "y"]),
        "expires_at": st.sampled_from([None, ago(1), ago(-3)]),
        "pinned": st.sampled_from([False, False, True]),
    }
)


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(ACTIONS), min_size=1, unique=True), st.lists(TRAITS, min_size=4, max_size=12))
def test_any_rules_settle_in_one_run_and_are_explained_as_they_decide(rules, bodies, traits):
    file, facts = rules(*bodies), [fact(str(n), **each) for n, each in enumerate(traits)]
    removed, _ = plan(file, *facts)
    assert plan(file, *reversed(facts))[0] == removed
    assert plan(file, *(f for f in facts if f.id not in removed))[0] == {}
    assert not any(f.pinned for f in facts if f.id in removed)
    dates = due_dates(file, Held(facts), NOW, CONVENTIONS)
    assert {id: due.rule for (_, _, id), due in dates.items() if due.at <= NOW} == removed
    assert {
        f.id: e.rule for f in facts for e in explain(file, f, Held(facts), NOW, CONVENTIONS) if e.matched
    } == removed


def thread(id, idle_since, **head):
    found = Thread(
        id=id, source="s", owner="ann", snapshots=9, created_at=ago(200), updated_at=idle_since, head="h"
    )
    return found, ThreadState(id="h", thread=id, **head)


def test_retain_deletes_idle_threads_prunes_the_rest_and_keeps_what_waits(rules):
    threads = [
        thread("idle", ago(90)),
        thread("recent", ago(90) + SECOND),
        thread("asks", ago(99), interrupts=("ok?",)),
        thread("paused", ago(99), next=("tools",)),
        thread("sealed", ago(99), unreadable="encrypted"),
        thread("undated", None),
    ]
    both = rules("retain: {older_than: 14d, keep_last: 3}", "retain: {delete_idle_after: 90d}")
    decisions = decide(both, Held(threads=threads), NOW.astimezone(timezone(timedelta(hours=9))), CONVENTIONS)
    assert [(each.thread, each.outcome, each.request) for each in decisions.threads] == [
        ("idle", "delete", DeleteThread(threads[0][0])),
        ("recent", "prune", Prune(threads[1][0], 3, ago(14))),
    ]
    assert {id for s in decisions.skipped for id in s.ids} == {"asks", "paused", "sealed", "undated"}
