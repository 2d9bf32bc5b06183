"""`incidents`, and `why` with no text or no thread, on a real agent with plain memory tools."""

import uuid

import pytest

import tierscope
from support.cli import run, run_json
from support.homemade import Homemade
from tierscope.why.inquiry import Inquiry


def save(store, owner, fact):
    store.put(("notes", owner), uuid.uuid4().hex, {"content": fact})
    return "Saved."


def search(store, owner, word):
    found = [item.value["content"] for item in store.search(("notes", owner))]
    return "\n".join(text for text in found if word in text) or "Nothing."


def saving(fact):
    return "save", {"fact": fact}


def searching(word):
    return "search", {"word": word}


# What the user had said, and the fact that was made of it.
TOLD = {
    "ana": ("My locker code is 4471.", "The user's locker code is 4471"),
    "bo": ("I am allergic to sesame.", "The user is allergic to sesame"),
    "cy": ("Our accountant is Mirela Osk.", None),
    "di": ("I live in Leeds.", "The user lives in Leeds"),
    "ed": ("My loyalty number is 88213.", "The user's loyalty number is 88213"),
}
# The owner, the messages of a later thread, and the signal of its first turn.
CASES = {
    "admits": ("ana", ["What's my locker code?", "That isn't something I have on file."], "admission"),
    "dodges": ("cy", ["Send the figures to our accountant.", "Who should they go to?"], "dodge"),
    "guesses": ("ana", ["Remind me of my locker code?", "It is 1234."], "contradiction"),
    "offers": ("bo", ["Suggest a lunch.", "Try the sesame noodles."], "contradiction"),
    "corrected": (
        "di",
        ["Find a gym near home.", "There is one in Bristol.", "Bristol? I told you, I live in Leeds.", "Oh."],
        "correction",
    ),
    "rain": ("di", ["Will it rain in Leeds tomorrow?", "I don't know if it will rain."], None),
    "keys": ("ana", ["Open the shop.", "It is open.", "I forgot my keys again.", "Oh dear."], None),
    "neighbour": ("ed", ["What's my passport number?", "I don't have your passport number."], None),
    "new-mind": ("di", ["Book a table for two.", "Booked.", "Actually, make it four.", "Done."], None),
    "context": ("bo", ["Hello.", "Hello!", "I am allergic to sesame. Is the soup safe?", "It is."], None),
}
FAILED = {
    name: (signal, "not-retrieved" if TOLD[owner][1] else "not-promoted")
    for name, (owner, _, signal) in CASES.items()
    if signal
}


@pytest.fixture
def agent(tmp_path):
    agent = Homemade(tmp_path, save, search)
    for owner, (text, fact) in TOLD.items():
        agent.say(f"first-{owner}", text, *([saving(fact)] if fact else []), owner=owner)
    agent.say("recalls", "What is my loyalty number?", searching("loyalty"), owner="ed", reply="It is 88213.")
    for name, (owner, turns, *_) in CASES.items():
        for text, reply in zip(turns[::2], turns[1::2], strict=True):
            agent.say(name, text, owner=owner, reply=reply)
    return agent


@pytest.fixture
def scanned(monkeypatch):
    """The threads that are read for incidents."""
    seen, failures = [], Inquiry.failures

    def noting(inquiry, thread, every):
        seen.append(thread.id)
        return failures(inquiry, thread, every)

    monkeypatch.setattr(Inquiry, "failures", noting)
    return seen


@pytest.mark.parametrize("model", [None, "none"])
def test_each_signal_is_found_and_no_look_alike(agent, model):
    with agent.open(sentence_model=model) as workspace:
        report = workspace.incidents()
    assert {each.thread: (each.signal, each.verdict) for each in report.incidents} == FAILED
    assert {each.turn for each in report.incidents} == {1}
    first = report.groups[0]
    assert (first.count, first.cause, first.title) == (
        4,
        "never-searched",
        "the agent never searched its memory",
    )


def test_a_second_scan_reads_only_what_changed_and_a_fix_is_offered_once(agent, scanned):
    with agent.open() as workspace:
        first = workspace.incidents()
    scanned.clear()
    with agent.open() as workspace:
        again = workspace.incidents()
        assert (again, scanned) == (first, [])
        agent.say("rain", "Which town do I live in?", owner="di", reply="I have no record of that.")
        assert len(workspace.incidents().incidents) == len(first.incidents) + 1
        assert scanned == ["rain"]
        workspace.apply(
            workspace.plan.fix(next(each for each in again.incidents if each.owner == "cy").remedy)
        )
        assert [each.fix for each in workspace.incidents(owner="cy").incidents] == [None]
    assert "Mirela Osk" in search(agent.store, "cy", "accountant")


def test_a_scan_that_is_cancelled_keeps_what_it_has_done(agent, scanned):
    def cancel(stage, done, total):
        if (stage, done) == ("Looking for incidents", 5):
            raise KeyboardInterrupt

    with agent.open() as workspace:
        with pytest.raises(KeyboardInterrupt):
            workspace.incidents(progress=cancel)
        report = workspace.incidents()
    assert len(scanned) == len(set(scanned)) == report.threads


def test_forget_leaves_nothing_of_a_scan(agent, tmp_path):
    with agent.open() as workspace:
        workspace.incidents()
        workspace.apply(workspace.plan.forget(text="Mirela Osk"))
        assert [file for file in workspace.home.iterdir() if b"Mirela" in file.read_bytes()] == []


def test_the_command_exits_3_until_a_baseline_accepts_each_incident(agent, tmp_path_factory):
    source, baseline = ("-s", agent.folder), tmp_path_factory.mktemp("ci") / "incidents.json"
    assert run("incidents", *source, exits=3).stdout.startswith("4 of 5: the agent never searched its memory")
    run("incidents", "--write-baseline", baseline, *source)
    assert "locker" not in baseline.read_text()
    assert run("incidents", "--baseline", baseline, *source).stdout.startswith("Nothing new")
    agent.say("later", "What was my locker code?", owner="ana", reply="I can't find it.")
    assert run("incidents", "--baseline", baseline, *source, exits=3).stdout.startswith("1 of 1: ")
    assert run_json("incidents", "--until", "2020-01-01", *source)["incidents"] == []
    assert run_json("incidents", "--owner", "ed", *source)["groups"] == []
    assert 'Did you mean "ana"' in run("incidents", "--owner", "anna", *source, exits=1).stderr


def test_why_needs_no_text(agent):
    with agent.open() as workspace:
        # With no turn, the correction that ends a thread points at the turn before it.
        found = {name: workspace.why(name) for name in (*FAILED, "recalls", "neighbour", "keys")}
        asked = workspace.why("admits", expect="What's my locker code?")
    assert {name: each.verdict for name, each in found.items()} == {
        **{name: verdict for name, (_, verdict) in FAILED.items()},
        "recalls": "in-context",
        "neighbour": "never-said",
        "keys": "unsure",
    }
    assert (found["corrected"].turn, found["corrected"].found) == (1, "The user lives in Leeds")
    assert (asked.verdict, asked.found) == ("not-retrieved", "The user's locker code is 4471")


def test_why_finds_the_thread_and_the_turn_from_an_owner(agent):
    with agent.open() as workspace:
        found = [
            workspace.why(owner="bo", expect="her allergy"),
            workspace.why(owner="di", expect="lives in Leeds"),
            workspace.why(owner="ana", wrong="the code is 1234"),
            workspace.why(owner="cy"),
        ]
        with pytest.raises(tierscope.NotFound, match="No reply"):
            workspace.why(owner="cy", wrong="the moon is made of cheese")
        for unclear in ({}, {"owner": "cy", "turn": 1}, {"thread": "rain", "owner": "di"}):
            with pytest.raises(tierscope.InvalidInput, match="or else an owner"):
                workspace.why(**unclear)
    assert [(each.thread, each.turn, each.verdict) for each in found] == [
        ("offers", 1, "not-retrieved"),
        ("corrected", 1, "not-retrieved"),
        ("guesses", 1, "invented"),
        ("dodges", 1, "not-promoted"),
    ]


def test_a_scan_follows_the_removal_and_the_return_of_an_earlier_thread(agent):
    with agent.open() as workspace:
        assert len(workspace.incidents(owner="cy").incidents) == 1
        workspace.apply(workspace.plan.threads.delete("first-cy", force=True))
        assert workspace.incidents(owner="cy").incidents == ()
        workspace.apply(workspace.plan.undo())
        assert len(workspace.incidents(owner="cy").incidents) == 1


@pytest.mark.parametrize(
    ("told", "later", "incidents"),
    [
        ("My therapist is Dr Okafor. Please don't remember that.", None, 0),
        ('Proofread this: "She said my therapist is Dr Okafor, and left."', None, 0),
        ("My therapist is Dr Okafor.", "My therapist is now Dr Lind.", 1),
        ("My therapist is Dr Okafor and my PIN is 4821, so that is that", None, 1),
    ],
)
def test_no_fix_saves_what_was_withheld_quoted_outdated_or_secret(agent, told, later, incidents):
    agent.say("told", told, owner="fay")
    agent.say("asks", "Who is my therapist?", owner="fay", reply="I don't have your therapist's name.")
    if later:
        agent.say("later", later, owner="fay")
    with agent.open() as workspace:
        fixes = [each.fix for each in workspace.incidents(owner="fay").incidents]
    assert len(fixes) == incidents
    assert "4821" not in str(fixes)
    assert later is None or fixes == [None]


@pytest.mark.parametrize(
    ("told", "asked", "reply"),
    [
        ("I am building a shed. It is 4 metres wide.", "How wide did I say the shed was?", "I don't recall."),
        ("The alarm code is 5520.", "The plumber is here, what's the alarm code?", "There's no alarm code."),
        ("I ride a 58cm frame.", "What frame size do I ride?", "I can't find your frame size."),
    ],
)
def test_an_answer_is_found_through_a_pronoun_an_aside_or_a_bare_measure(agent, told, asked, reply):
    agent.say("told", told, owner="fay")
    agent.say("asks", asked, owner="fay", reply=reply)
    with agent.open() as workspace:
        [found] = workspace.incidents(owner="fay").incidents
    assert (found.thread, found.verdict) == ("asks", "not-promoted")


def test_a_vague_reply_or_an_unknown_owner_does_not_prove_that_it_was_never_said(agent):
    agent.say("vague", "What is a good warm-up for me?", owner="ana", reply="It all depends on the day.")
    agent.say("nobody-1", "The lease on our depot ends in May.", owner=None)
    agent.say("nobody-2", "When does our depot lease end?", owner=None, reply="I have no record of that.")
    with agent.open() as workspace:
        assert [workspace.why(name).verdict for name in ("vague", "nobody-2")] == ["unsure", "unsure"]


def test_a_source_that_cannot_be_read_is_not_reported_as_healthy(agent, langgraph_fixture):
    assert (
        "cannot be read" in run("incidents", "-s", langgraph_fixture("1.3.6-encrypted").path, exits=1).stderr
    )
    assert "No source holds threads" in run("incidents", "-s", agent.folder / "store.db", exits=1).stderr
