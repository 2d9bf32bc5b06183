"""A question about one person reads only a part of a large store, whatever the index holds already."""

import random
import time

import pytest

from support.homemade import Homemade
from tierscope.index.update import Updater
from tierscope_backends.langgraph.store.reader import ItemReader

TOPICS = "locker bicycle parcel dentist violin kayak".split()


def save(store, owner, fact, under=None):
    store.put(("notes", under or owner), f"{random.getrandbits(128):032x}", {"content": fact})
    return "Saved."


def search(store, owner, word, of=None):
    found = [item.value["content"] for item in store.search(("notes", of or owner), limit=100)]
    return "\n".join(text for text in found if word in text) or "Nothing."


def tell(agent, thread, owner, topic, number, **misfiled):
    saving = "save", {"fact": f"The user's {topic} code is {number}", **misfiled}
    agent.say(thread, f"My {topic} code is {number}.", saving, owner=owner)


@pytest.mark.parametrize("seed", [1, 2])
def test_an_answer_is_the_same_with_and_without_the_index(tmp_path, monkeypatch, as_if_large, seed):
    rng, agent, questions = random.Random(seed), Homemade(tmp_path, save, search), []
    for number in range(1000, 1014):
        owner, topic, thread = f"owner{rng.choice('abcd')}", rng.choice(TOPICS), f"t{number}"
        tell(agent, thread, owner, topic, number, **rng.choice([{}, {}, {"under": "ownerz"}]))
        searching = "search", {"word": rng.choice(TOPICS), **rng.choice([{}, {"of": "ownerz"}])}
        agent.say(thread, f"What is my {rng.choice(TOPICS)} code?", searching, owner=owner, reply="No idea.")
        text = f"{rng.choice(TOPICS)} code is {rng.randrange(1000, 1014)}"
        questions.append((owner, thread, {rng.choice(["expect", "wrong"]): text}))

    def answer(workspace, owner, thread, text):
        fact = next(iter(workspace.facts.list(owner=owner)), None)
        return (
            workspace.why(thread, **text),
            workspace.owners.show(owner),
            fact and workspace.facts.show(fact.id),
        )

    with agent.open() as workspace:
        workspace.incidents()  # indexes everything
        indexed = [answer(workspace, *each) for each in questions[-5:]]
    for number, each in enumerate(questions[-5:]):
        monkeypatch.setenv("TIERSCOPE_HOME", str(tmp_path / f".home-{number}"))
        with agent.open() as workspace:
            assert repr(answer(workspace, *each)) == repr(indexed[number])


def test_other_people_are_read_only_where_the_verdict_hangs_on_them(tmp_path, monkeypatch, as_if_large):
    agent = Homemade(tmp_path, save, search)
    tell(agent, "told", "ana", "locker", 4471)
    tell(agent, "misfiled", "ana", "kayak", 5520, under="bo")
    tell(agent, "theirs", "cy", "violin", 8812)
    for number in range(12):
        tell(agent, f"other-{number}", f"stranger{chr(97 + number)}", "parcel", number)
    time.sleep(1)  # The Store dates its rows in whole seconds.
    agent.say("asks", "Hello.", ("search", {"word": "locker"}))
    agent.say(
        "asks", "Any codes?", ("search", {"word": "violin", "of": "cy"}), reply="Your violin code is 8812."
    )
    read, index_threads = set(), Updater.threads

    def noting(updater, reader, only=None):
        read.update(thread.id for thread in only)
        index_threads(updater, reader, only)

    monkeypatch.setattr(Updater, "threads", noting)
    monkeypatch.setattr(ItemReader, "marks", lambda reader: pytest.fail("every fact was read"))
    with agent.open() as workspace:
        assert workspace.why("asks", turn=1, expect="locker code is 4471").verdict == "in-context"
        assert read == {"told", "misfiled", "asks", "other-11", "other-10"}
        assert workspace.why("asks", expect="kayak code is 5520").verdict == "wrong-owner"
        assert workspace.why("asks", wrong="violin code is 8812").verdict == "bleed"
        marked = [part.text for part in workspace.threads.context("asks").parts if part.fact]
    assert marked == ["The user's locker code is 4471", "The user's violin code is 8812"]


def test_facts_that_name_no_owner_are_all_read(tmp_path, as_if_large):
    def note(store, owner, key, fact):
        store.put(("notes",), key, {"content": fact})
        return "Saved."

    agent = Homemade(tmp_path, note)
    for fact in ("The locker code is 4471", "The bicycle is blue"):
        agent.say("told", fact, ("note", {"key": "about_them", "fact": fact}))
    agent.say("asks", "What is my locker code?")
    with agent.open() as workspace:
        assert workspace.why("asks", expect="locker code is 4471").verdict == "overwritten"


def test_an_open_workspace_keeps_no_past_text_that_was_forgotten(tmp_path):
    agent = Homemade(tmp_path, save, search)
    agent.say("hello", "Hello.")
    agent.store.put(("notes", "ana"), "pet", {"content": "Keeps a wombat"})
    with agent.open() as workspace:
        workspace.apply(workspace.plan.facts.edit("pet", text="Keeps a cat"))
        assert [each.text for each in workspace.ledger.past("wombat", owner="ana")] == ["Keeps a wombat"]
        workspace.apply(workspace.plan.forget(text="wombat"))
        assert workspace.ledger.past("wombat", owner="ana") == []
