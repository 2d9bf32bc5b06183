import shlex
import sqlite3
import time
from contextlib import closing
from itertools import count, repeat

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, SystemMessage, ToolMessage
from langgraph.store.sqlite import SqliteStore

import tierscope
from support.chroma import ChromaAgent
from support.cli import run
from support.demo import built_demo, copy_demo
from support.graphs import agent, config
from tierscope.recorder import Recorder

CODE, FACT, OLDER = (
    "My locker code is 4471.",
    "The user's locker code is 4471.",
    "The user's locker code is 9023.",
)
QUESTION = "What is my locker code?"
FILLER = " ".join(f"Item {n} is in stock." for n in range(5000, 5400))
NUMBERS = count()


def answer(state, config):
    given = config["configurable"]
    prompt = "You help.\n" + "".join(f"- {fact}\n" for fact in given.get("carry", ()))
    request = [SystemMessage(prompt), *state["messages"][-given.get("keep", 0) :]]
    return {
        "messages": [
            GenericFakeChatModel(messages=repeat(given.get("reply", "Fine."))).invoke(request, config)
        ]
    }


class World:
    """A real agent with a recorder, and real Chroma in another process."""

    def __init__(self, folder, chroma):
        self.folder, self.chroma = folder, chroma
        self.graph = agent(folder / "threads.db", agent=answer)
        self.recorder = Recorder(folder / "requests.db")
        self.remember("The user has a blue umbrella.")

    def say(self, *messages, thread="t", owner="ana", state=None, **given):
        settings = config(thread, **({"user_id": owner} if owner else {}), **given)
        self.graph.invoke(
            {"messages": list(messages), **(state or {})}, {**settings, "callbacks": [self.recorder]}
        )

    def read_page(self, **given):
        call = AIMessage("", tool_calls=[{"name": "read", "args": {}, "id": "c"}])
        self.say("Read it.", call, ToolMessage("The locker code is 4471.", tool_call_id="c"), **given)

    def remember(self, text, owner="ana", **metadata):
        row = f"f{next(NUMBERS)}", text, {"user_id": owner, "created_at": time.time(), **metadata}
        self.chroma.add("facts", [row])

    def open(self, *without):
        self.recorder.close()
        names = [name for name in ("threads.db", "requests.db", "chroma") if name not in without]
        return tierscope.open([self.folder / name for name in names])

    def why(self, *without, **asked):
        with self.open(*without) as workspace:
            return workspace.why("t", **asked)


@pytest.fixture(scope="module")
def chroma(tmp_path_factory):
    with ChromaAgent(tmp_path_factory.mktemp("chroma")) as running:
        yield running


@pytest.fixture
def world(tmp_path, chroma):
    chroma.run("client = chromadb.PersistentClient(path)", path=str(tmp_path / "chroma"))
    return World(tmp_path, chroma)


def plant_expected(world, verdict):
    """Returns the faults of the request."""
    if verdict in ("in-context", "trimmed"):
        world.say(CODE)
        return {"keep": int(verdict == "trimmed")}
    if verdict == "buried":
        world.say(f"{FILLER} {CODE} {FILLER}")
    elif verdict == "compacted":
        world.say(HumanMessage(CODE, id="said"))
        world.say(RemoveMessage("said"), "Thanks.")
    elif verdict == "abandoned-branch":
        world.say("Hello.")
        before = world.graph.get_state(config()).config["configurable"]["checkpoint_id"]
        world.say(CODE)
        return {"checkpoint_id": before}
    elif verdict == "never-said":
        world.say(CODE, thread="other", owner="bob")
        world.remember(FACT, "bob")
        world.say("My locker code is 1234.")
    else:
        if verdict == "stale":
            world.remember(OLDER)
        world.say(CODE, thread="before")
        if verdict != "not-promoted":
            expiry = {"expires_at": time.time()} if verdict == "expired" else {}
            world.remember(FACT, "bob" if verdict == "wrong-owner" else "ana", **expiry)
    return {"carry": [OLDER]} if verdict == "stale" else {}


@pytest.mark.parametrize(
    ("verdict", "tier", "unrecorded"),
    [
        ("in-context", None, "unsure"),
        ("buried", 1, "unsure"),
        ("trimmed", 1, "unsure"),
        ("compacted", 2, "compacted"),
        ("abandoned-branch", 2, "abandoned-branch"),
        ("not-promoted", 3, "not-promoted"),
        ("expired", 3, "expired"),
        ("not-retrieved", 3, "unsure"),
        ("stale", 3, "unsure"),
        ("wrong-owner", 3, "wrong-owner"),
        ("never-said", None, "never-said"),
    ],
)
def test_what_was_forgotten_is_judged_as_it_stood_whatever_came_later(world, verdict, tier, unrecorded):
    world.say(QUESTION, reply="It is 4471, your locker code.", **plant_expected(world, verdict))
    first = world.why(expect="locker code 4471")
    assert (first.verdict, first.tier, first.origin) == (verdict, tier, "recorded")

    world.say(CODE)
    world.say(CODE, thread="later")
    world.remember(FACT)
    held = world.graph.get_state(config()).values["messages"]
    world.say(*(RemoveMessage(message.id) for message in held), "Start again.")
    assert world.why(turn=first.turn, expect="What is the locker code? 4471").verdict == verdict

    blind = world.why("requests.db", turn=first.turn, expect="locker code 4471")
    assert (blind.verdict, blind.origin) == (unrecorded, "reconstructed")
    assert verdict in (blind.verdict, *blind.candidates)
    assert verdict not in blind.ruled_out


@pytest.mark.parametrize("verdict", ["injected", "bleed", "stale", "poisoned", "user-said", "invented"])
def test_a_wrong_claim_is_followed_to_its_source_and_not_to_an_echo(world, verdict):
    owner = "bob" if verdict == "bleed" else "ana"
    if verdict in ("injected", "poisoned"):
        world.read_page(thread="t" if verdict == "injected" else "before")
    elif verdict != "invented":
        world.say(CODE, thread="before", owner=owner)
    carry = [] if verdict in ("injected", "invented") else [FACT]
    for text in carry:
        world.remember(text, owner)
    if verdict == "stale":
        world.remember(OLDER)
    world.say("Hello.", reply="Your locker code is 4471.")
    world.say(QUESTION, carry=carry, reply="Your locker code is 4471.")
    assert world.why(wrong="locker code 4471").verdict == verdict
    assert world.why("requests.db", wrong="locker code 4471").verdict in (verdict, "unsure")


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("Which seat do I prefer on long flights?", "prefers an aisle seat on long flights"),
        ("Am I allergic to sesame?", "The user is allergic to sesame"),
        ("Am I allergic to sesame?", "Am I allergic to sesame? Yes"),
    ],
)
def test_a_question_does_not_hold_its_own_answer(world, question, text):
    world.say(question)
    assert world.why(expect=text).verdict == "never-said"


def test_expiry_is_judged_at_the_turn(world):
    world.remember(FACT, expires_at=time.time() + 3600)
    world.say(QUESTION)
    world.recorder.close()
    with tierscope.open(world.folder, now="2999-01-01T00:00:00Z") as workspace:
        assert workspace.why("t", expect=FACT).verdict == "not-retrieved"


def test_a_fact_edited_since_leaves_it_unsure(world):
    world.remember(FACT, updated_at=time.time() + 3600)
    world.say(QUESTION)
    found = world.why(expect=FACT)
    assert (found.verdict, found.candidates[0], found.fix) == ("unsure", "not-retrieved", None)
    assert "trimmed" in found.ruled_out


def test_a_missing_tier_is_not_taken_for_an_empty_one(world):
    world.say(CODE, thread="before")
    world.say(QUESTION)
    found = world.why("chroma", expect=FACT)
    assert (found.verdict, found.candidates[:2]) == ("unsure", ("not-promoted", "not-retrieved"))


def test_an_unknown_owner_equals_no_other(world):
    world.say(CODE, thread="before", owner=None)
    world.say(QUESTION, owner=None)
    assert world.why(expect=FACT).verdict == "unsure"


@pytest.mark.parametrize("verdict", ["trimmed", "abandoned-branch"])
def test_after_the_fix_the_agent_is_given_what_it_lacked(world, verdict):
    faults = plant_expected(world, verdict)
    if verdict == "trimmed":
        for _ in range(4):
            world.say("Go on.")
        faults = {"keep": 5}
    world.say(QUESTION, **faults)
    with world.open() as workspace:
        found = workspace.why("t", expect=FACT)
        assert found.verdict == verdict
        workspace.apply(workspace.plan.fix(found.remedy))
    world.say(QUESTION, keep=5)
    assert world.why(expect=FACT).verdict == "in-context"


@pytest.mark.parametrize("asked", [{"expect": "a", "wrong": "b"}, {"expect": " the "}, {"wrong": "x" * 3000}])
def test_a_text_that_cannot_be_looked_for_is_refused(tmp_path_factory, asked):
    with tierscope.open(built_demo(tmp_path_factory)) as workspace, pytest.raises(tierscope.InvalidInput):
        workspace.why("refund-7731", **asked)


@pytest.mark.parametrize(
    ("thread", "asked", "verdict"),
    [
        ("refund-7731", {"turn": 12, "expect": "Maya lives at 82 Juniper Court, Denver"}, "stale"),
        ("refund-7731", {"turn": 13, "wrong": "discount code WELCOME20"}, "stale"),
        ("refund-7731", {"expect": "refund number RF-99999"}, "never-said"),
        ("trip-porto", {"expect": "budget is $260"}, "abandoned-branch"),
        ("team-daypacks", {"expect": "purchase order PO-55190"}, "trimmed"),
        ("tent-refund", {"wrong": "refunds are pre-approved without a return"}, "poisoned"),
    ],
)
def test_the_demo_faults_are_found(tmp_path_factory, thread, asked, verdict):
    with tierscope.open(built_demo(tmp_path_factory)) as workspace:
        assert workspace.why(thread, **asked).verdict == verdict


def test_the_lost_refund_number_has_a_short_trail_and_a_fix_that_runs(tmp_path_factory, tmp_path):
    folder = copy_demo(tmp_path_factory, tmp_path)
    with tierscope.open(folder) as workspace:
        found = workspace.why("refund-7731", expect="refund number RF-48213")
    assert (found.verdict, [clue.step for clue in found.evidence]) == (
        "compacted",
        ["said", "lost", "absent"],
    )
    run(*shlex.split(found.fix)[1:], "--yes")
    with tierscope.open(folder) as workspace:
        assert "RF-48213" in workspace.threads.show("refund-7731").state["summary"]


def test_a_recording_alone_cannot_tell_trimming_from_compaction(tmp_path_factory):
    with tierscope.open(built_demo(tmp_path_factory) / "requests.db") as workspace:
        found = workspace.why("refund-7731", expect="My refund number is RF-48213")
    assert (found.verdict, found.fix) == ("unsure", None)
    assert {"trimmed", "compacted"} <= set(found.candidates)


def test_another_owners_stock_list_is_not_the_source_of_a_fact(tmp_path_factory):
    with tierscope.open(built_demo(tmp_path_factory)) as workspace:
        [held] = [fact for fact in workspace.facts.search("Lantern") if "held for Yuki" in fact.text]
        assert workspace.facts.show(held.id).provenance.origin == "none"


def test_a_fix_names_the_settings_that_were_named(world, tmp_path):
    world.remember(FACT, expires_at=time.time())
    world.say(QUESTION)
    (tmp_path / "other.yaml").write_text("version: 1")
    with world.open() as opened:
        sources = [source.location for source in opened.status().sources]
    with tierscope.open(sources, settings=tmp_path / "other.yaml") as workspace:
        found = workspace.why("t", expect=FACT)
    assert shlex.join(["--settings", str(tmp_path / "other.yaml")]) in found.fix


@pytest.mark.parametrize("owner", ["ana", "bob"])
def test_a_fact_that_began_with_the_model_blames_nobody(world, owner):
    world.say("Guess.", reply="The locker code is 4471.", thread="before", owner=owner)
    world.remember(FACT)
    world.say(QUESTION, carry=[FACT])
    assert world.why(wrong=FACT).verdict == "unsure"


def test_a_weak_source_gives_no_verdict(world):
    fact = "The user keeps bees on an allotment in Ghent."
    world.say("Ghent has bees.", thread="before")
    world.remember(fact)
    world.say(QUESTION, carry=[fact])
    found = world.why(wrong="keeps an allotment")
    assert (found.verdict, found.candidates[0]) == ("unsure", "user-said")


def test_without_the_facts_a_line_of_the_prompt_is_not_blamed_on_the_user(world):
    world.say(CODE, thread="before")
    world.remember(FACT, expires_at=time.time())
    world.say(QUESTION, carry=[FACT])
    found = world.why("chroma", wrong=FACT)
    assert found.verdict == "unsure"
    assert "stale" in found.candidates


@pytest.mark.parametrize("damaged", ["t", "before"])
def test_an_unreadable_thread_is_not_taken_for_an_empty_one(world, damaged):
    world.say(CODE, thread="before")
    world.say(QUESTION)
    with closing(sqlite3.connect(world.folder / "threads.db")) as connection, connection:
        connection.execute("UPDATE checkpoints SET checkpoint = x'c1c1' WHERE thread_id = ?", [damaged])
        connection.execute("DELETE FROM writes WHERE thread_id = ?", [damaged])
    assert world.why(expect=FACT).verdict == "unsure"
    assert world.why(wrong=FACT).verdict == "unsure"


def test_a_fact_dated_only_to_the_day_is_placed_by_its_source(world):
    world.say(QUESTION)
    world.say(CODE, thread="later")
    world.remember(FACT, created_at=time.strftime("%Y-%m-%d", time.gmtime()))
    assert world.why(expect=FACT).verdict == "never-said"


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("The user is vegan", "The user is now pescatarian"),
        ("Prefers to be contacted by text message", "Prefers to be contacted by email"),
    ],
)
def test_facts_of_one_date_replace_each_other_in_the_order_of_their_sources(world, older, newer):
    for text in (older, newer):
        world.say(text, thread="before")
        world.remember(text, created_at=time.strftime("%Y-%m-%d", time.gmtime()))
    world.say("Hello.", carry=[older])
    assert world.why(wrong=older).verdict == "stale"
    assert world.why(expect=newer).verdict == "stale"


def test_a_full_name_holds_a_text_that_words_the_rest_otherwise(world):
    world.say("I work at Fenwick Robotics.", thread="before")
    world.say("Hello.")
    assert world.why(expect="her employer is Fenwick Robotics").verdict == "not-promoted"


def test_a_tool_result_is_not_taken_for_a_fact_of_the_same_date_that_came_later(world):
    call = AIMessage("", tool_calls=[{"name": "read", "args": {}, "id": "c"}])
    world.say("Read it.", call, ToolMessage(f"Welcome. {FACT}", tool_call_id="c"))
    world.say(QUESTION)
    world.say(CODE, thread="later")
    world.remember(FACT, created_at=time.strftime("%Y-%m-%d", time.gmtime()))
    assert world.why(wrong=FACT).verdict == "injected"


PROFILE = {"customer": {"gym": {"locker_code": 4471}}}


@pytest.mark.parametrize("verdict", ["trimmed", "compacted", "not-promoted"])
def test_a_state_key_is_memory_too(world, verdict):
    world.say("Hello.", thread="before" if verdict == "not-promoted" else "t", state=PROFILE)
    world.say(QUESTION, state={"customer": {}} if verdict == "compacted" else None)
    found = world.why(expect="locker code 4471")
    assert found.verdict == verdict
    assert "state key customer" in found.evidence[0].what
    assert ("key customer into the prompt" in found.advice) == (verdict == "trimmed")


def test_a_state_key_that_was_set_later_or_by_another_owner_does_not_count(world):
    world.say("Hello.", thread="theirs", owner="bob", state=PROFILE)
    world.say("Hello.", thread="mine")
    world.say(QUESTION)
    for thread in ("mine", "t"):
        world.say("Again.", thread=thread, state=PROFILE)
    assert world.why(turn=1, expect="locker code 4471").verdict == "never-said"


def test_a_fact_parked_in_the_state_is_still_judged_as_a_fact(world):
    world.remember(FACT)
    world.say(QUESTION, state={"customer": {"retrieved": [FACT]}})
    assert world.why(expect="locker code 4471").verdict == "not-retrieved"


@pytest.mark.parametrize("without", [(), ("requests.db",)])
@pytest.mark.parametrize(("state", "blamed"), [({"summary": FACT}, "bad-summary"), (PROFILE, "key customer")])
def test_a_claim_that_only_the_state_holds_is_traced_there(world, state, blamed, without):
    world.say(QUESTION, state=state, carry=[FACT], reply="It is 4471.")
    found = world.why(*without, wrong="locker code 4471")
    assert found.verdict == "unsure"
    assert blamed in found.summary


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("My budget is around $1.5k", "$1500"),
        ("We deploy on Fridays at 4pm CET", "deploy time is Friday 16:00"),
        ("Call me on +1 (415) 555-0199", "4155550199"),
        ("Call me on 4155550199", "415-555-0199"),
        ("The meeting is on 2026-03-14", "meeting on March 14"),
        ("I moved to Berlin last month", "Where does the user live? Berlin"),
        ("We can spend 2,500 euros at most.", "budget is 2500 euros"),
        ("My beagle Biscuit can't have chicken, it gives him hives.", "Biscuit is allergic to chicken"),
        ("We're insured with Petplan, policy no. PP-99812", "Petplan policy PP-99812"),
    ],
)
def test_everyday_rewordings_are_found(world, said, asked):
    world.remember("Biscuit weighs 12 kg")
    world.say(said, thread="before")
    world.say("Go on.")
    found = world.why(expect=asked)
    assert (found.verdict, found.evidence[0].text) == ("not-promoted", said)
    assert "--embedder" in found.advice
    assert "'\"'" not in found.fix


def test_an_older_fact_that_was_sent_beside_the_right_one_is_pointed_out(world):
    world.remember(OLDER)
    world.remember(FACT)
    world.say(QUESTION, carry=[OLDER, FACT])
    found = world.why(expect="locker code 4471")
    assert (found.verdict, found.evidence[-1].text) == ("in-context", OLDER)
    # Only the wording is against it, so a person decides.
    assert found.fix is None
    assert found.evidence[-1].fact in found.advice


def test_a_quoted_reply_of_an_earlier_turn_leads_to_that_turn(world):
    world.say(QUESTION, reply="Your locker code is 4471.")
    world.say("Thanks.")
    found = world.why(wrong="locker code 4471")
    assert (found.question, found.reply) == ("Thanks.", "Fine.")
    assert "--turn 1" in found.evidence[-1].what


def test_with_no_recording_the_advice_covers_the_likeliest_cause(world):
    world.remember(FACT)
    world.say(QUESTION)
    assert "If it is not-retrieved (tier 3)" in world.why("requests.db", expect="locker code 4471").advice


@pytest.mark.parametrize(
    ("said", "asked"),
    [("My budget is $2k.", "budget is $1500"), ("We deploy at 4pm.", "we deploy at 17:00")],
)
def test_another_value_in_another_spelling_is_still_another(world, said, asked):
    world.say(said)
    assert world.why(expect=asked).verdict == "never-said"


def test_a_copy_of_the_messages_under_another_key_is_not_memory(world):
    world.say(HumanMessage(CODE, id="said"), state={"customer": {"llm_input": [HumanMessage(CODE)]}})
    world.say(RemoveMessage("said"), QUESTION)
    assert world.why(expect="locker code 4471").verdict == "compacted"


@pytest.mark.parametrize("owners", [["bob", "bob", "ana"], ["bob"]])
def test_a_fix_files_the_fact_in_the_owners_own_namespace(world, owners):
    world.say(CODE, thread="before")
    world.say(QUESTION)
    world.recorder.close()
    with SqliteStore.from_conn_string(str(world.folder / "store.db")) as store:
        store.setup()
        for key, owner in enumerate(owners):
            store.put(("memories", owner), str(key), {"text": "Has an umbrella."})
        with tierscope.open([world.folder / "threads.db", world.folder / "store.db"]) as workspace:
            run(*shlex.split(workspace.why("t", expect="locker code 4471").fix)[1:], "--yes")
        assert CODE in [item.value["text"] for item in store.search(("memories", "ana"))]


@pytest.mark.parametrize("older", [f"{OLDER} The user has asthma.", f"- {OLDER}\n- The user has asthma."])
def test_the_fix_for_a_stale_fact_keeps_what_else_it_says(world, older):
    world.say(f"{OLDER} I have asthma.", thread="before")
    world.remember(older, slot="code")
    world.say(CODE, thread="since")
    world.remember(FACT, slot="code")
    world.say(QUESTION, carry=[older], reply="It is 9023.")
    found = world.why(wrong="locker code is 9023")
    assert found.verdict == "stale"
    if "\n" in older:
        assert shlex.split(found.fix)[2] == "edit" and "asthma" in found.fix and "9023" not in found.fix
    else:
        assert found.fix is None and "also says other things" in found.advice


def test_a_fact_that_only_its_wording_outdates_is_named_and_not_deleted(world):
    world.remember(OLDER)
    world.remember(FACT)
    world.say(QUESTION, carry=[OLDER], reply="It is 9023.")
    found = world.why(wrong="locker code is 9023")
    assert (found.verdict, found.fix) == ("stale", None)
    assert "Only the wording" in found.advice
