import json
import uuid

import pytest

import tierscope
from support.homemade import Homemade
from tierscope_backends.langgraph.store.owners import owner_by_shape, owner_by_wording, personal_shapes
from tierscope_core.backend import People


def jot(store, owner, line):
    store.put(("desk", owner, "slips"), uuid.uuid4().hex, {"text": line})
    return "ok"


@pytest.fixture
def agent(tmp_path):
    """No thread's metadata names an owner."""
    agent = Homemade(tmp_path, jot, names_owners=False)
    agent.say("f00d", "I keep bees.", ("jot", {"line": "Keeps two beehives"}))
    agent.say("chat-ana-2", "Hello again.")
    agent.say("beef", "I play chess.", ("jot", {"line": "Plays chess on Sundays"}), owner="bo")
    agent.say("chat-ana-3", "I am Bo, really.", ("jot", {"line": "Learns the oboe at night"}), owner="bo")
    agent.say("banana", "Hello.")
    return agent


def test_a_thread_belongs_to_whom_its_signs_agree_on(agent):
    with agent.open() as workspace:
        owners = {thread.id: (thread.owner, thread.owner_origin) for thread in workspace.threads.list()}
        assert {(each.id, each.threads, each.facts) for each in workspace.owners.list()} == {
            ("ana", 2, 1),
            ("bo", 1, 2),
        }
    assert owners == {
        "f00d": ("ana", "inferred"),
        "chat-ana-2": ("ana", "inferred"),
        "beef": ("bo", "inferred"),
        "chat-ana-3": (None, None),
        "banana": (None, None),
    }


def test_a_filter_by_owner_says_how_many_it_could_not_judge(agent):
    warnings = []
    with tierscope.open(agent.folder, on_warning=warnings.append) as workspace:
        assert [thread.id for thread in workspace.threads.list(owner="bo")] == ["beef"]
    assert "2 threads with no known owner" in warnings[0]


def test_one_person_is_shown_and_exported_without_anyone_else(agent):
    with agent.open() as workspace:
        timeline = [(each.what, each.text) for each in workspace.owners.show("ana").timeline]
        exports = [workspace.owners.export("ana", format) for format in ("json", "markdown")]
        with pytest.raises(tierscope.NotFound, match='Did you mean "ana"'):
            workspace.owners.show("anna")
    assert timeline == [("said", "I keep bees."), ("create", "Keeps two beehives"), ("said", "Hello again.")]
    assert len(json.loads(exports[0])["threads"]) == 2
    assert all("I keep bees." in text and "beehives" in text and "chess" not in text for text in exports)


def test_forgetting_reaches_inferred_owners_and_lists_them_apart(agent):
    with agent.open(agent_stopped=True) as workspace:
        plan = workspace.plan.forget(owner="ana", force=True, accept=["no-owner"])
        assert any("inferred" in each and "f00d" in each and "wrote" in each for each in plan.warnings)
        workspace.apply(plan)
        assert {thread.id for thread in workspace.threads.list()} == {"beef", "chat-ana-3", "banana"}
    assert agent.store.list_namespaces() == [("desk", "bo", "slips")]


@pytest.mark.parametrize(
    ("namespaces", "people", "owners"),
    [
        ("joe.filesystem", People(), "joe"),
        ("crm.ana.notes crm.bo.notes", People(), "ana bo"),
        ("acme.ana.diary acme.bo.diary kb.returns kb.shipping", People(frozenset({"ana"})), "ana bo - -"),
        ("ana.diary ana.wishes", People(frozenset({"ana"})), "ana ana"),
        ("ana bo handbook", People(frozenset({"ana", "bo"})), "ana bo -"),
        ("shop.ana shop.bo", People(thread_ids=("shop-ana-1",)), "ana bo"),
        ("boards.1 boards.2", People(frozenset({"1"})), "- -"),
        ("projects.apollo projects.gemini", People(), "- -"),
        ("docs.returns docs.shipping", People(), "- -"),
        ("north.ana north.bo south.ana south.bo", People(), "- - - -"),
    ],
)
def test_the_label_that_differs_between_people_is_the_owner(namespaces, people, owners):
    shapes = personal_shapes(namespaces.split(), lambda: people)
    found = [owner_by_wording(each) or owner_by_shape(each, shapes) or "-" for each in namespaces.split()]
    assert found == owners.split()
