import json
from datetime import UTC, datetime
from types import SimpleNamespace

from msgspec import structs

from tierscope_core.facts import Fact
from tierscope_rules.actions.consolidate import consolidate
from tierscope_rules.schema import Consolidate, Rule

NOW = datetime(2026, 1, 1, tzinfo=UTC)
TEA = "User likes tea"


def episodes(*texts, owner="ana"):
    return [
        Fact(id=f"{owner}{n}", collection="c", source="s", text=text, owner=owner, kind="episodic")
        for n, text in enumerate(texts)
    ]


def decide(facts, declined=(), **options):
    memory = SimpleNamespace(declined=lambda owner, text: text in declined)
    return consolidate(Rule(name="r", consolidate=Consolidate(**options)), facts, memory, NOW, facts)


def test_close_episodes_become_one_fact_that_cites_them():
    facts = episodes(TEA, "Ana likes tea.", "The user enjoys tea", "User doesn't like tea")
    (candidate,), _ = decide(facts)
    assert (candidate.text, candidate.waits_because, candidate.replaces) == (TEA, None, tuple(facts[:3]))
    assert json.loads(candidate.metadata["episodes"]) == ["ana0", "ana1", "ana2"]


def test_a_loose_group_waits_under_its_fullest_wording():
    (candidate,), _ = decide(episodes(TEA, TEA, "User likes green tea"))
    assert candidate.text == "User likes green tea"
    assert candidate.waits_because


def test_owners_never_mix_and_ownerless_episodes_are_counted():
    facts = episodes(TEA, TEA) + episodes(TEA, owner="bob") + episodes(TEA, TEA, TEA, owner=None)
    candidates, (skipped,) = decide(facts)
    assert (candidates, skipped.count) == ([], 3)


def test_kept_episodes_are_not_consolidated_twice():
    facts = episodes(TEA, TEA, TEA)
    (new,), _ = decide(facts, then="keep")
    made = structs.replace(facts[0], id=new.id, kind=new.kind, metadata=new.metadata)
    assert new.replaces == ()
    assert decide([*facts, made], then="keep") == ([], [])


def test_declined_words_are_not_proposed_again():
    assert decide(episodes(TEA, TEA, "Ana likes tea"), declined=["Ana likes tea"])[0] == []
