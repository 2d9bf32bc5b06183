"""Traces that real instrumentations wrote, against the requests that their model received."""

import json
import shutil

import pytest

from support.cli import run, run_json
from support.tui import running
from tierscope.testing import StoreConformance
from tierscope_backends.otel import attach
from tierscope_core.settings import Settings

LOCKER, WEATHER = "My locker number is 4417.", "How is the weather in Porto and in Faro?"
TURNS = [LOCKER, WEATHER, "When does the pool open?", "What is my locker number?"]
CAPTURED = [
    "openinference-agents.jsonl",
    "openinference-langgraph.jsonl",
    "openinference-twice.jsonl",
    "openllmetry-indexed.jsonl",
    "openllmetry-langgraph.jsonl",
    "pydantic-ai.json",
    "pydantic-ai-twice.jsonl",
    "strands-events.jsonl",
    "strands-latest.jsonl",
]


@pytest.fixture
def traces(unpacked_fixtures):
    return unpacked_fixtures / "otel"


@pytest.fixture
def project(traces, tmp_path, monkeypatch):
    """Call with a scenario, to work in a folder that holds its checkpoints and its trace."""

    def enter(name):
        for suffix in (".db", ".jsonl"):
            shutil.copy(traces / f"{name}{suffix}", tmp_path)
        monkeypatch.chdir(tmp_path)

    return enter


def on_the_wire(request):
    """The role and text of each message, call and result, from a request to either of OpenAI's APIs."""
    said = [("system", request["instructions"])] if "instructions" in request else []
    for item in request.get("messages") or request["input"]:
        content = item.get("content") or item.get("output")
        if content:
            said.append(
                (item.get("role", "tool"), content if isinstance(content, str) else content[0]["text"])
            )
        calls = [call["function"] for call in item.get("tool_calls", ())] + [item] * ("arguments" in item)
        said += [(call["name"], json.loads(call["arguments"])) for call in calls]
    return said


def as_read(request):
    return [
        each
        for message in request.messages
        for each in [(message.role, message.text)] * bool(message.text)
        + [(call.name, call.args) for call in message.tool_calls]
    ]


@pytest.mark.parametrize("name", CAPTURED)
def test_each_request_is_what_the_model_received(traces, name):
    path = traces / name
    store = attach(str(path), Settings())
    [recorded] = store.contexts.threads()
    assert (recorded.thread.id, recorded.thread.owner, recorded.thread.preview) == ("stay-1", "ann", LOCKER)
    *answered, failed = store.contexts.requests("stay-1")
    received = json.loads(path.with_suffix(".sent.json").read_text())
    assert [*map(as_read, answered)] == [*map(on_the_wire, received[:-1])]
    assert [request.reply.usage.input_tokens for request in answered] == [101, 102, 103, 104, 105]
    assert {request.model for request in answered} == {"gpt-4o-mini"}
    assert [call.id for call in answered[1].reply.tool_calls] == ["call_Porto", "call_Faro"]
    assert [(m.tool_call_id, m.name) for m in answered[2].messages[-2:]] == [
        ("call_Porto", "weather"),
        ("call_Faro", "weather"),
    ]
    if name == "strands-events.jsonl":
        assert "lists no tool schemas" in answered[2].notes[0]
    else:
        assert [tool.name for tool in answered[0].tools] == ["weather"]
    assert failed.reply is None and "too large" in failed.error
    assert as_read(failed) in ([], on_the_wire(received[-1]))
    assert answered[0].messages[0] is answered[1].messages[0] or answered[0].messages[0].id
    assert store.gaps() == []


@pytest.mark.parametrize("name", CAPTURED)
def test_alone_it_gives_the_thread_and_no_false_finding(traces, name):
    turns = run_json("threads", "turns", "stay-1", "-s", traces / name)
    assert [turn["user"] for turn in turns[:4]] == TURNS
    assert turns[1]["reply"] == "Both are sunny."
    findings = run_json("doctor", "-s", traces / name, exits=3)["findings"]
    assert [found["check"] for found in findings] == ["crashed-run"]


@pytest.mark.parametrize("name", ["openinference-langgraph", "openllmetry-langgraph"])
def test_beside_the_checkpoints_it_shows_trimming(project, name):
    project(name)
    why = "why", "stay-1", "--turn", 4, "--expect", LOCKER
    assert run_json(*why, "-s", f"{name}.db")["verdict"] != "trimmed"
    assert run_json(*why)["verdict"] == "trimmed"
    assert [thread["id"] for thread in run_json("threads", "list")] == ["stay-1"]
    context = run_json("context", "stay-1", "--turn", 4)
    assert context["origin"] == "recorded"
    assert [part["text"] for part in context["trimmed"]] == [LOCKER, "Noted."]
    assert [part["turn"] for part in context["parts"] if part["kind"] == "user"] == [2, 3, 4]
    assert [(each["turn"], each["verdict"]) for each in run_json("incidents", exits=3)["incidents"]] == [
        (4, "trimmed")
    ]


@pytest.mark.parametrize("name", ["openinference-hidden.jsonl", "pydantic-ai-hidden.jsonl"])
def test_it_says_when_content_capture_was_off(traces, name):
    result = run("threads", "list", "--json", "-s", traces / name)
    assert json.loads(result.stdout) == []
    assert "6 model calls traced without the messages" in " ".join(result.stderr.split())


def test_a_request_that_lost_attributes_does_not_pass_for_a_trimmed_one(traces):
    store = attach(str(traces / "openinference-limited.jsonl"), Settings())
    received = json.loads((traces / "openinference-limited.sent.json").read_text())
    kept = [*map(as_read, store.contexts.requests("stay-1"))]
    assert kept == [on_the_wire(received[0]), on_the_wire(received[-1])]
    assert "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT" in store.gaps()[0]


@pytest.mark.parametrize("what", [("--owner", "ann"), ("--text", "Both are sunny")])
def test_forget_names_the_trace_that_it_cannot_erase(project, what):
    project("openinference-langgraph")
    result = run("forget", *what, "--yes", "--force", exits=1)
    assert "langgraph.jsonl:threadstay-1" in "".join(result.stderr.split())


def test_it_can_be_searched_and_not_written(traces):
    source = "-s", traces / "strands-latest.jsonl"
    assert "stay-1" in run("threads", "search", "sunny in Faro", *source).stdout
    assert [owner["id"] for owner in run_json("owners", "list", *source)] == ["ann"]
    assert "only reads" in run("threads", "delete", "stay-1", "--yes", *source, exits=4).stderr


async def test_the_tui_shows_it(traces):
    async with running(traces / "strands-latest.jsonl") as ui:
        await ui.press("1")
        assert "concierge" in ui.screen


class TestConformance(StoreConformance):
    @pytest.fixture(params=["openinference-langgraph.jsonl", "pydantic-ai.json"])
    def source(self, request, traces, tmp_path):
        return tmp_path / shutil.copy(traces / request.param, tmp_path)

    @pytest.fixture
    def fingerprint(self, source):
        return source.read_bytes
