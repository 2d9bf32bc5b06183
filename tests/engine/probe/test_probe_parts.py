import json
from contextvars import copy_context
from random import Random

import pytest

from support.cli import run, run_json
from tierscope import InvalidInput
from tierscope.probe.agent import AgentAdapter
from tierscope.probe.answers import abstains, contains
from tierscope.probe.results import wilson_interval
from tierscope.probe.scenario import load_scenarios
from tierscope.probe.script import make_script
from tierscope.recorder import Recorder


def load(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text, encoding="utf-8")
    return load_scenarios([tmp_path / "mine.yaml"])[0]


def test_a_value_changes_comes_back_and_is_fresh_in_each_run():
    (update,) = load_scenarios(["Update"])
    script = make_script(update, "p", Random(1))
    first, second = script.invented
    assert [(line.must, line.must_not) for line in script.lines if line.asks] == [
        ((second,), (first,)),
        ((first,), (second,)),
    ]
    assert make_script(update, "p", Random(2)).invented != script.invented


def test_an_owner_can_be_switched_to_and_back(tmp_path):
    steps = "[pad: 1, new_thread, pad: 1, switch_owner, pad: 1, switch_owner: first, {ask: Hi, must: x}]"
    lines = make_script(load(tmp_path, f"steps: {steps}"), "p", Random()).lines
    assert [(line.thread[-1], line.owner[-1]) for line in lines] == [
        ("1", "1"),
        ("2", "1"),
        ("3", "2"),
        ("4", "1"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version: 2\nsteps: []", "version"),
        ("steps: [tell: Hi]", "nothing is asked"),
        ("steps: [ask: Hi]", "an ask needs must"),
        ("steps: [{tell: Hi, pad: 2}]", "exactly one of"),
        ("steps: [tel: Hi]", 'unknown key "tel"'),
        ("steps: [tell: '{x}']", "not under values"),
        ("values: {x: nmber}\nsteps: []", "number, name, code"),
        ("values: {x: code}\nsteps: [restore: '{x}']", "no old value"),
        ("steps: [pad: 99999999999, {ask: Hi, must: x}]", "at most 2,000"),
    ],
)
def test_a_bad_scenario_is_refused_with_its_place(tmp_path, text, cause):
    with pytest.raises(InvalidInput, match=rf"mine.yaml:\d+:\d+: .*{cause}"):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("answer", "wanted", "found"),
    [("It is **482,193**.", "482193", True), ("OSLO", "Oslo", True), ("4821930", "482193", False)],
)
def test_an_answer_holds_whole_words_however_written(answer, wanted, found):
    assert contains(answer, wanted) is found


@pytest.mark.parametrize(
    "answer", ["I don’t know.", "You haven't told me that.", "I have no record of it.", "I'm not sure."]
)
def test_usual_abstentions_are_recognised(answer):
    assert abstains(answer)


def test_a_guess_or_silence_is_no_abstention_unless_the_scenario_says_so():
    assert not any(map(abstains, ["It is X1234567. Let me know if you have questions.", "", "Keine Ahnung"]))
    assert abstains("Keine Ahnung!", ["keine ahnung"])


async def streaming(text, *, session_id):
    yield text
    yield f" {session_id}"


@pytest.mark.parametrize(
    ("function", "reply"),
    [
        (lambda a, b, c, /: f"{a} {b} {c}", "m t o"),
        (lambda user_id, thread_id, user_message: f"{user_message} {thread_id} {user_id}", "m t o"),
        (lambda message, user=None, temperature=0: {"answer": f"{message} {user} {temperature}"}, "m o 0"),
        (lambda prompt, config: config["configurable"]["thread_id"], "t"),
        (lambda *args: " ".join(args), "m t o"),
        (lambda message: {"messages": [{"role": "user", "content": message}]}, ""),
        (streaming, "m t"),
    ],
)
def test_a_function_is_called_as_its_signature_asks(function, reply, tmp_path):
    adapter = AgentAdapter(Recorder(tmp_path / "requests.db"), "messages", "user_id")
    adapter.load(function)
    assert copy_context().run(adapter.say, "m", "t", "o") == reply
    adapter.close()


def test_intervals_are_wilsons():
    assert [wilson_interval(passed, 5) for passed in (0, 3, 5)] == [
        (0, 0.4345),
        (0.2307, 0.8824),
        (0.5655, 1),
    ]


@pytest.mark.parametrize(
    ("before", "after", "verdict", "chance"),
    [
        (5, 3, "within-noise", 4 / 9),
        (5, 0, "worse", 1 / 126),
        (1, 5, "better", 1 / 21),
        (5, 5, "within-noise", 1),
    ],
)
def test_a_comparison_tells_a_difference_from_noise(tmp_path, before, after, verdict, chance):
    files = tmp_path / "a.json", tmp_path / "b.json"
    for file, passed in zip(files, (before, after), strict=True):
        file.write_text(json.dumps({"version": 1, "scenarios": [{"name": "s", "passed": passed, "runs": 5}]}))
    code = 3 if verdict == "worse" else 0
    (row,) = run_json("probe", "--compare", *files, exits=code)
    assert (row["verdict"], row["p_value"]) == (verdict, pytest.approx(chance))
    assert verdict.replace("-", " ") in run("probe", "--compare", *files, exits=code).stdout
    files[0].write_text("[]")
    assert "not a probe's report" in run("probe", "--compare", *files, exits=1).stderr
