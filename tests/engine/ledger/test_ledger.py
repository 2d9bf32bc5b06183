import json
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, ToolMessage

import tierscope
from support.homemade import NO_RESULT, Homemade
from tierscope.index.calls import Call
from tierscope.ledger import texts

BOTH, ONE = "Has asthma and keeps bees", "Keeps bees, grows figs"


def space(owner):
    return "crm", owner, "cards"


def items(store, owner):
    return store.search(space(owner), limit=50)


def stash(store, owner, gist):
    key = str(uuid.uuid4())
    store.put(space(owner), key, {"text": gist})
    return json.dumps({"ok": True, "ref": key})


def amend(store, owner, ref, gist):
    store.put(space(owner), ref, {"text": gist})
    return "Amended."


def zap(store, owner, ref):
    store.delete(space(owner), ref)
    return "Done."


def dig(store, owner, about=""):
    return "\n".join(f"{n}. {item.value['text']}" for n, item in enumerate(items(store, owner), 1)) or "None."


def slot(store, owner, heading, body):
    store.put(space(owner), heading.lower().replace(" ", "_"), {"text": body})
    return f"{heading} is set."


def overwrite(store, owner, bio):
    store.put(space(owner), "bio", {"text": bio})
    return "ok"


def numbered(store, owner, gist, number=None):
    number = number or len(items(store, owner)) + 1
    store.put(space(owner), str(number), {"text": gist})
    return f"Card #{number} filed."


def swap(store, owner, was, becomes):
    for item in items(store, owner):
        store.put(space(owner), item.key, {"text": item.value["text"].replace(was, becomes)})
    return "Swapped."


def dated(store, owner, topic, gist):
    store.put(space(owner), uuid.uuid5(uuid.NAMESPACE_OID, topic).hex, {"text": f"[2026-01-05] {gist}"})
    return "Filed."


def bulk(store, owner, gists):
    for gist in gists:
        store.put(space(owner), uuid.uuid4().hex, {"text": gist})
    return f"Filed {len(gists)}."


def fields(store, owner, **given):
    store.put(space(owner), "card", given)
    return "Filed."


def fetch_page(store, owner, url):
    return "The Harbour Inn offers free parking to every guest."


def broken(store, owner, gist, how):
    if how == "raises":
        raise RuntimeError("the disk is full")
    if how == "works":
        return stash(store, owner, gist)
    answers = {"says": "Error: the disk is full", "json": '{"success": false}', "dies": NO_RESULT}
    return answers.get(how, "Sorry, I could not file that.")


TOOLS = stash, amend, zap, dig, slot, overwrite, numbered, swap, dated, bulk, fields, fetch_page, broken


@pytest.fixture
def agent(tmp_path):
    return Homemade(tmp_path, *TOOLS)


def only_key(agent):
    [item] = items(agent.store, "ana")
    return item.key


def story(history):
    return [(each.op, each.before, each.text) for each in history]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("stash", {"gist": BOTH}), lambda key: ("amend", {"ref": key, "gist": ONE})),
        (
            ("slot", {"heading": "About me", "body": BOTH}),
            lambda _: ("slot", {"heading": "About me", "body": ONE}),
        ),
        (("overwrite", {"bio": BOTH}), lambda _: ("overwrite", {"bio": ONE})),
        (("numbered", {"gist": BOTH}), lambda _: ("numbered", {"gist": ONE, "number": 1})),
        (("overwrite", {"bio": BOTH}), lambda _: ("swap", {"was": BOTH, "becomes": ONE})),
        (("dated", {"topic": "life", "gist": BOTH}), lambda _: ("dated", {"topic": "life", "gist": ONE})),
    ],
    ids=["by id", "by key", "one document", "by number", "by old text", "by a hashed topic"],
)
def test_an_update_by_an_unknown_tool_is_traced_and_can_be_taken_back(agent, first, second):
    others = {name: value.replace(BOTH, "Plays chess") for name, value in first[1].items()}
    agent.say("b1", "I play chess.", (first[0], others), owner="bo")
    agent.say("a1", "I have asthma and I keep bees.", first)
    key = only_key(agent)
    agent.say("a2", "I grow figs too.", second(key))
    agent.say("a3", "Find me a hobby.", ("dig", {}))
    with agent.open() as workspace:
        [created, updated] = workspace.ledger.history(key, collection="crm.ana.cards")
        assert story([created, updated]) == [("create", None, BOTH), ("update", BOTH, ONE)]
        assert (created.thread, created.turn, updated.thread) == ("a1", 1, "a2")
        assert workspace.why("a3", expect="has asthma").verdict == "overwritten"
        assert [each.text for each in workspace.ledger.past("ASTHMA")] == [BOTH]
        workspace.apply(workspace.plan.facts.restore(key, collection="crm.ana.cards"))
        after = workspace.ledger.history(key, collection="crm.ana.cards")
        assert (after[-1].tool, [each.text for each in after]) == ("tierscope", [BOTH, ONE, BOTH])
        assert workspace.why("a3", expect="has asthma").verdict == "overwritten"
    assert agent.store.get(space("ana"), key).value["text"] == BOTH


def test_a_deleted_fact_keeps_its_history_and_comes_back_under_its_id(agent):
    agent.say("b1", "I play chess.", ("stash", {"gist": "Plays chess on Sundays"}), owner="bo")
    agent.say("a1", "I have asthma and I keep bees.", ("stash", {"gist": BOTH}))
    key = only_key(agent)
    agent.say("a2", "What's the weather?", ("zap", {"ref": key}))
    with agent.open() as workspace:
        history = workspace.ledger.history(key[:8])
        assert story(history) == [("create", None, BOTH), ("delete", BOTH, None)]
        assert {each.origin for each in history} == {"recorded"}
        [finding] = workspace.doctor(checks="lost-in-update").findings
        workspace.apply(workspace.plan.fix(finding.remedy))
        assert agent.store.get(space("ana"), key).value == {"text": BOTH}
        assert not workspace.doctor(checks="lost-in-update").findings
        workspace.apply(workspace.plan.undo())
    assert items(agent.store, "ana") == []


def test_a_lost_field_of_a_profile_is_put_back_beside_the_new_one(agent):
    agent.say("a1", "I'm a baker, allergic to soy.", ("fields", {"job": "baker", "allergies": ["soy"]}))
    agent.say("a2", "I live in Turin.", ("fields", {"job": "baker", "town": "Turin"}))
    agent.say("a3", "Lunch?")
    with agent.open() as workspace:
        found = workspace.why("a3", expect="allergic to soy")
        assert found.verdict == "overwritten"
        workspace.apply(workspace.plan.fix(found.remedy))
    assert agent.store.get(space("ana"), "card").value == {
        "job": "baker",
        "town": "Turin",
        "allergies": ["soy"],
    }


def test_what_is_left_of_a_rewritten_fact_does_not_pass_for_what_it_lost(agent):
    agent.say(
        "a1",
        "The van has a tow bar and a roof rack.",
        ("overwrite", {"bio": "Van has a tow bar and a roof rack"}),
    )
    agent.say("a2", "We fitted a winch.", ("overwrite", {"bio": "Van has a tow bar and a winch"}))
    agent.say("a3", "Can I carry a canoe?", ("dig", {}))
    with agent.open() as workspace:
        verdicts = [
            workspace.why("a3", expect=f"the van has a {part}").verdict for part in ("roof rack", "tow bar")
        ]
    assert verdicts == ["overwritten", "in-context"]


def test_two_addresses_in_other_words_are_a_doubtful_conflict(agent):
    agent.store.put(space("ana"), "a", {"text": "Delivery address: 3 Mill Lane, Derby", "ts": "2026-01-01"})
    agent.store.put(space("ana"), "b", {"text": "User moved to 71 Dock Road, Hull", "ts": "2026-02-01"})
    agent.say("a1", "Hello.")
    with agent.open() as workspace:
        [group] = workspace.facts.conflicts()
    assert ([fact.id for fact in group.facts], group.sure, group.removable) == (["b", "a"], False, ())


def test_a_change_that_the_user_asked_for_is_no_fault(agent):
    agent.say("a1", "I live in Turin.", ("overwrite", {"bio": "Lives in Turin"}))
    agent.say("a2", "I have moved to Genoa.", ("overwrite", {"bio": "Lives in Genoa"}))
    agent.say("a3", "Where do I live?", ("dig", {}))
    with agent.open() as workspace:
        assert not workspace.doctor(checks="lost-in-update,misstated-fact").findings
        found = workspace.why("a3", expect="lives in Turin")
    assert (found.verdict, found.fix) == ("overwritten", None)
    assert "The user had asked for this change." in [clue.what for clue in found.evidence]


def test_parallel_calls_and_lists_are_each_a_write_and_a_read_keeps_its_order(agent):
    agent.say(
        "a1",
        "Bees, figs.",
        [("stash", {"gist": "Keeps two beehives"}), ("stash", {"gist": "Grows purple figs"})],
    )
    agent.say("a1", "Chess, oboe.", ("bulk", {"gists": ["Plays chess on Sundays", "Learns the oboe"]}))
    agent.say("a1", "And?", ("dig", {"about": "hobbies"}))
    with agent.open() as workspace:
        first, second, third = workspace.threads.turns("a1")
        stored = {fact.text: fact.id for fact in workspace.facts.list()}
        kinds = [
            (part.kind, part.fact) for part in workspace.threads.context("a1").parts if part.name == "dig"
        ]
    assert {each.text: each.fact for each in (*first.memory, *second.memory)} == stored
    [read] = third.memory
    assert (read.op, read.query) == ("read", "hobbies")
    assert [each.fact for each in read.results] == [item.key for item in items(agent.store, "ana")]
    assert [fact for kind, fact in kinds if kind == "facts"] == [each.fact for each in read.results]


def test_a_page_that_is_copied_into_memory_is_no_reader_and_settings_overrule_the_guess(agent):
    page = "fetch_page", {"url": "inn"}
    agent.say(
        "a1", "Parking?", page, ("stash", {"gist": "The Harbour Inn offers free parking to every guest"})
    )
    agent.say("a2", "Parking again?", page, ("dig", {}))
    with agent.open() as workspace:
        roles = {tool.name: (tool.reads, tool.writes) for tool in workspace.ledger.sampled_tools()}
        assert roles == {"dig": (True, False), "stash": (False, True)}
        assert workspace.facts.show(only_key(agent)).provenance.flags == ("tool-result",)
    with agent.open(memory_tools={"dig": "none", "fetch_page": "read"}) as workspace:
        assert [tool.name for tool in workspace.ledger.sampled_tools() if tool.reads] == ["fetch_page"]


def test_a_search_for_the_words_that_are_saved_next_is_no_writer(agent):
    agent.say("a1", "I keep bees.", ("dig", {"about": "keeps bees"}), ("stash", {"gist": "Keeps bees"}))
    with agent.open() as workspace:
        assert [tool.name for tool in workspace.ledger.sampled_tools() if tool.writes] == ["stash"]
        assert workspace.facts.show(only_key(agent)).provenance.flags == ()


@pytest.mark.parametrize("how", ["raises", "says", "json", "apologises", "dies"])
def test_a_failed_write_is_no_write(agent, how):
    agent.say("a1", "I play chess.", ("broken", {"gist": "Plays chess on Sundays", "how": "works"}))
    agent.say("a1", "I have asthma.", ("broken", {"gist": "Has asthma", "how": how}))
    agent.say("a2", "Find me a hobby.", ("dig", {}))
    with agent.open() as workspace:
        assert [len(turn.memory) for turn in workspace.threads.turns("a1")] == [1, 0]
        assert workspace.why("a2", expect="has asthma").verdict == "not-promoted"


def test_arguments_that_are_not_json_and_a_huge_result_are_read_as_far_as_they_go(agent):
    agent.say("a1", "I keep bees.", ("stash", {"gist": "Keeps two beehives"}))
    torn = {"id": "c", "type": "function", "function": {"name": "dig", "arguments": '{"about": "be'}}
    call = AIMessage("")
    call.additional_kwargs["tool_calls"] = [torn]
    result = ToolMessage("1. Keeps two beehives\n" + "x" * 10_000_000, tool_call_id="c", name="dig")
    config = {"configurable": {"thread_id": "a1", "user_id": "ana"}}
    agent.graph.update_state(config, {"messages": [call, result]}, as_node="tools")
    with agent.open() as workspace:
        read = workspace.threads.turns("a1")[0].memory[-1]
    assert (read.query, [each.text for each in read.results]) == ('{"about": "be', ["Keeps two beehives"])


def test_memory_that_no_thread_reads_is_reported(agent):
    agent.tools["search_memory"] = lambda store, owner, query: "[]"
    agent.say("a0", "Anything?", ("search_memory", {"query": "hobbies"}))
    agent.say("a1", "I keep bees.", ("stash", {"gist": "Keeps two beehives"}))
    for number in range(2, 5):
        agent.say(f"a{number}", "Hello.")
    with agent.open() as workspace:
        assert [each.subject for each in workspace.doctor(checks="memory-never-read").findings] == ["stash"]
        agent.say("a5", "Hello.", ("dig", {}))
        assert not workspace.doctor(checks="memory-never-read").findings


def test_restore_says_what_is_missing(agent):
    agent.say("a1", "I keep bees.", ("overwrite", {"bio": "Keeps two beehives"}))
    with agent.open() as workspace:
        for name, version, message in (
            ("bio", None, "No earlier"),
            ("bio", 4, "1 to 1"),
            ("nope", None, "has or had"),
        ):
            with pytest.raises(tierscope.NotFound, match=message):
                workspace.plan.facts.restore(name, version=version)


VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=12),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=8,
)


@given(VALUES, st.sampled_from([json.dumps, repr]), st.integers(0, 40))
def test_any_result_is_read_whole_or_cut_short(value, spell, cut):
    spelled = spell([value])
    assert texts.parsed(spelled) == [value]
    place = dict.fromkeys(("source", "thread", "snapshot", "tool"), "") | dict.fromkeys(
        ("owner", "turn", "began", "ended")
    )
    call = Call(**place, args=value, result=spelled[:cut])
    assert isinstance(texts.plain_result(call), str) and texts.has_failed(call) in (True, False)


def schema(store, owner, content, id=None):
    id = id or str(uuid.uuid4())
    store.put(space(owner), id, {"content": content})
    return f"stored {id}"


def test_fields_that_are_nested_in_the_store_come_back_nested(agent):
    agent.tools["schema"] = schema
    first = {"topic": "food", "detail": "Allergic to peanuts", "rating": 5, "tags": []}
    agent.say(
        "b1", "I wear shoe size 38.", ("schema", {"content": first | {"detail": "Shoe size 38"}}), owner="bo"
    )
    agent.say("a1", "I'm allergic to peanuts.", ("schema", {"content": first}))
    key, second = only_key(agent), first | {"detail": "Loves sushi", "rating": 2}
    agent.say("a2", "I love sushi.", ("schema", {"content": second, "id": key}))
    with agent.open() as workspace:
        [finding] = workspace.doctor(checks="lost-in-update,misstated-fact").findings
        workspace.apply(workspace.plan.fix(finding.remedy))
        both = second | {"detail": "Loves sushi; Allergic to peanuts"}
        assert agent.store.get(space("ana"), key).value == {"content": both}
        workspace.apply(workspace.plan.facts.restore(key, version=1))
        assert agent.store.get(space("ana"), key).value == {"content": first}
        agent.say("a3", "Hello.", ("zap", {"ref": key}))
        workspace.apply(workspace.plan.facts.restore(key, version=1))
    assert agent.store.get(space("ana"), key).value == {"content": first}


def fichier(store, owner, geste, sujet="", texte="", combien=9):
    if geste == "noter":
        store.put(space(owner), sujet, {"sujet": sujet, "texte": texte})
    elif geste == "rayer":
        store.delete(space(owner), sujet)
    return " | ".join(item.value["texte"] for item in items(store, owner)) if geste == "lire" else "Fait."


def test_one_tool_with_an_action_in_any_language_writes_reads_and_deletes(agent):
    agent.tools["fichier"] = fichier
    for sujet, texte in (("ruche", "Garde deux ruches noires"), ("jeu", "Joue aux échecs le dimanche")):
        agent.say("a1", texte, ("fichier", {"geste": "noter", "sujet": sujet, "texte": texte}))
    agent.say(
        "a1",
        "Bon.",
        ("fichier", {"geste": "rayer", "sujet": "ruche"}),
        ("fichier", {"geste": "lire", "combien": 2}),
    )
    with agent.open() as workspace:
        assert [each.op for each in workspace.threads.turns("a1")[2].memory] == ["delete", "read"]


def test_a_query_that_is_a_facts_whole_text_does_not_make_a_writer(agent):
    agent.say(
        "a1",
        "Bees, and chess.",
        ("stash", {"gist": "Keeps bees"}),
        ("stash", {"gist": "Plays chess on Sundays"}),
    )
    for about in ("keeps bees", "chess", "hobbies"):
        agent.say("a2", "Well?", ("dig", {"about": about}))
    with agent.open() as workspace:
        roles = {tool.name: (tool.reads, tool.writes) for tool in workspace.ledger.sampled_tools()}
    assert roles == {"dig": (True, False), "stash": (False, True)}


def test_restore_passes_over_a_version_that_was_only_added_to_and_names_what_it_drops(agent):
    for bio in ("Has asthma", "Keeps bees", "Keeps bees. Grows figs."):
        agent.say("a1", f"{bio}.", ("overwrite", {"bio": bio}))
    with agent.open() as workspace:
        plan = workspace.plan.facts.restore("bio")
    assert plan.effects[0].after == "Has asthma"
    assert "Grows figs" in plan.warnings[-1]


def test_a_facts_reads_include_another_owners_but_not_those_of_their_own_twin(agent):
    for owner in ("ana", "bo"):
        agent.say(f"{owner}-1", "Note this.", ("stash", {"gist": BOTH}), owner=owner)
    agent.say("ana-1", "And this.", ("stash", {"gist": ONE}))
    for owner in ("ana", "bo"):
        agent.say(f"{owner}-2", "What do you know?", ("dig", {}), owner=owner)
    agent.tools["dig"] = lambda store, owner: f"1. {ONE}"
    agent.say("cy-1", "What do you know?", ("dig", {}), owner="cy")
    with agent.open() as workspace:
        facts = workspace.facts.list(owner="ana")
        readers = {fact.text: [read.thread for read in workspace.ledger.reads(fact)] for fact in facts}
    assert readers == {BOTH: ["ana-2"], ONE: ["ana-2", "cy-1"]}
