"""Traces made here, for what the committed ones do not show."""

import json
import os
from base64 import b64encode

import pytest

import tierscope
from support.cli import run, run_json
from tierscope_backends.otel import attach
from tierscope_core.settings import Settings, ThreadOwner

START = 1_780_000_000 * 10**9


def any_value(value):
    match value:
        case dict():
            return {"kvlistValue": {"values": pairs(value)}}
        case list():
            return {"arrayValue": {"values": [*map(any_value, value)]}}
        case bytes():
            return {"bytesValue": b64encode(value).decode()}
        case None:
            return {}
    return {
        {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}[type(value)]: value
    }


def pairs(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def span(number, attributes, parent=None, trace=1, lasts=1, **more):
    return {
        "traceId": f"{trace:032x}",
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "startTimeUnixNano": START + number * 10**9,
        "endTimeUnixNano": str(START + (number + lasts) * 10**9),
        "attributes": pairs(attributes),
        **more,
    }


def said(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def chat(*texts, thread="t1"):
    """The user and the agent take turns, and the last text is the reply."""
    *sent, reply = (said(("user", "assistant")[at % 2], text) for at, text in enumerate(texts))
    named = {"gen_ai.conversation.id": thread} if thread else {}
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": sent,
        "gen_ai.output.messages": [reply],
        **named,
    }


def export(*spans, scope="one", **options):
    batch = {"resource": {}, "scopeSpans": [{"scope": {"name": scope}, "spans": spans}]}
    return json.dumps({"resourceSpans": [batch]}, **options) + "\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "traces.json"


@pytest.fixture
def opened(path):
    def write(text, settings=None):
        path.write_text(text)
        return attach(str(path), settings or Settings())

    return write


def replies(store, thread="t1"):
    return [request.reply.text for request in store.contexts.requests(thread)]


def test_structured_values_of_every_kind(opened):
    arguments = {"text": "a", "flag": False, "count": 3, "share": 0.5, "raw": b"hi", "none": None, "list": []}
    parts = [
        {"type": "reasoning", "content": "Look it up."},
        {"type": "tool_call", "id": "c1", "name": "find", "arguments": arguments},
    ]
    picture = {"type": "blob", "modality": "image", "content": b"\x89PNG"}
    attributes = chat("Hi", "") | {
        "gen_ai.system_instructions": [{"type": "text", "content": "Be brief."}],
        "gen_ai.input.messages": [
            {"role": "user", "parts": [{"type": "text", "content": "What is this?"}, picture]},
            {"role": "assistant", "parts": parts},
            {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": {"a": 1}}]},
        ],
        "gen_ai.tool.definitions": [{"type": "function", "name": "find"}],
    }
    [request] = opened(export(span(1, attributes))).contexts.requests("t1")
    system, user, assistant, result = request.messages
    assert (system.text, user.text, user.attachments) == ("Be brief.", "What is this?", ("image",))
    assert (assistant.reasoning, assistant.tool_calls[0].args) == ("Look it up.", arguments | {"raw": "aGk="})
    assert (result.text, result.name, request.tools[0].name) == ('{"a": 1}', "find", "find")
    assert request.at.timestamp() == 1_780_000_001


@pytest.mark.parametrize(
    "events",
    [
        {
            "gen_ai.content.prompt": {"gen_ai.prompt": '[{"role": "user", "content": "Hi"}]'},
            "gen_ai.content.completion": {"gen_ai.completion": "Hello"},
        },
        {
            "gen_ai.user.message": {"gen_ai.event.content": '{"content": "Hi"}'},
            "gen_ai.choice": {"gen_ai.event.content": '{"message": {"content": "Hello"}}'},
        },
        {"gen_ai.user.message": {"content": "Hi"}, "gen_ai.choice": {"message.content": "Hello"}},
    ],
)
def test_older_span_events(opened, events):
    listed = [{"name": name, "attributes": pairs(attributes)} for name, attributes in events.items()]
    [request] = opened(export(span(1, {"session.id": "t1"}, events=listed))).contexts.requests("t1")
    assert ([(m.role, m.text) for m in request.messages], request.reply.text) == ([("user", "Hi")], "Hello")


def test_numbered_messages_are_in_the_order_of_their_numbers(opened):
    numbered = {
        f"gen_ai.prompt.{at}.{key}": v for at in range(12) for key, v in (("role", "user"), ("content", at))
    }
    store = opened(export(span(1, dict(sorted(numbered.items())) | {"session.id": "t1"})))
    assert [m.text for m in store.contexts.requests("t1")[0].messages] == [*map(str, range(12))]


def test_a_growing_file_whose_parent_span_comes_last(opened, path):
    parent = span(1, {"metadata": '{"thread_id": "t1", "tenant": "ann"}', "thread.id": 7})
    parent["spanId"] = b64encode(bytes.fromhex(parent["spanId"])).decode()
    line = export(parent)
    settings = Settings(owner=ThreadOwner(metadata_key="tenant"))
    store = opened(export(span(2, chat("Hi", "Hello", thread=None), parent=1)) + line[:90], settings)
    assert [each.thread.id for each in store.contexts.threads()] == [f"{1:032x}"]
    assert (store.gaps(), store.details()["half_written_lines"]) == ([], 1)
    with path.open("a") as file:
        file.write(line[90:] + export(span(3, chat("Hi", "Hello", "Bye", "Farewell"), trace=2)) * 2)
    assert [(each.thread.id, each.thread.owner) for each in store.contexts.threads()] == [("t1", "ann")]
    assert replies(store) == ["Hello", "Farewell"]
    path.write_text(path.read_text().replace("Hello", "Howdy"))
    assert replies(store) == ["Howdy", "Farewell"]


@pytest.mark.parametrize(
    "spell",
    [
        lambda a, b: export(a, indent=2) + export(b, indent=2),
        lambda a, b: "\ufeff" + export(a, b).strip(),
        lambda a, b: f"[\n{export(a)},{export(b)}]",
        lambda a, b: '{"resourceLogs":[]}\r\n\r\n' + export(a, b, sort_keys=True),
    ],
)
def test_layouts_of_a_file(opened, spell):
    store = opened(spell(span(1, chat("Hi", "Olá")), span(2, chat("Bye", "Farewell"))))
    assert (replies(store), store.gaps()) == (["Olá", "Farewell"], [])


def test_damage_is_named_and_the_rest_is_read(opened, path):
    cut = chat("Hi", "Hello") | {"gen_ai.input.messages": '[{"role": "user", "par'}
    deep = chat("Hi", "Hello") | {"gen_ai.input.messages": "[" * 5000 + "]" * 5000}
    ring = span(5, chat("Hi", "Hello"), parent=6, startTimeUnixNano="9" * 30), span(6, {}, parent=5)
    store = opened(export(span(1, cut), span(2, deep)) + "oops\n" + export({"spanId": []}, *ring))
    assert replies(store) == ["Hello"]
    unreadable, lines = store.gaps()
    assert "2 model calls whose messages are damaged" in unreadable
    assert lines == f"{path}: left out what is not OTLP JSON, at line 2, 3."
    assert "not yet complete" in opened(export(span(1, chat("Hi", "Hello")), indent=2)[:300]).gaps()[0]


def test_a_wrapper_of_several_calls_or_without_content_gives_way(opened):
    outer = span(1, chat("Hi", "Whole"), lasts=9), span(11, {"gen_ai.operation.name": "chat"}, lasts=9)
    inner = [span(n, chat("Hi", f"Call {n}"), parent=parent) for n, parent in ((2, 1), (4, 1), (12, 11))]
    store = opened(export(*outer) + export(*inner, scope="client"))
    assert (replies(store), store.gaps()) == (["Call 2", "Call 4", "Call 12"], [])


def test_equal_calls_of_two_conversations_both_count(opened):
    other = export(span(2, chat("Hi", "Hello", thread="t2"), trace=2), scope="other")
    assert len(opened(export(span(1, chat("Hi", "Hello"), lasts=9)) + other).contexts.threads()) == 2


def test_a_subagent_starts_no_turn(opened, path):
    opened(
        export(
            span(1, {"gen_ai.conversation.id": "t1"}, lasts=9),
            span(2, chat("Plan a trip", "One moment"), parent=1),
            span(3, {"gen_ai.operation.name": "execute_tool"}, parent=1, lasts=3),
            span(4, chat("Find flights", "Two flights", thread="its-own"), parent=3),
            span(7, chat("Plan a trip", "One moment", "Thanks", "Welcome"), parent=1),
        )
    )
    assert [thread["id"] for thread in run_json("threads", "list", "-s", path)] == ["t1"]
    assert [turn["user"] for turn in run_json("threads", "turns", "t1", "-s", path)] == [
        "Plan a trip",
        "Thanks",
    ]


def test_any_of_a_calls_ids_ties_it_to_the_agents_own_store(opened, tmp_path):
    opened(export(span(1, chat("Hi", "Hello", thread="made-up") | {"session.id": "s1", "user.id": "ann"})))
    log = [
        {"thread_id": "s1", "role": role, "content": text} for role, text in (("user", "Hi"), ("ai", "Hello"))
    ]
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, log)))
    assert [(each["id"], each["owner"]) for each in run_json("threads", "list", "-s", tmp_path)] == [
        ("s1", "ann")
    ]
    assert run_json("context", "s1", "-s", tmp_path)["origin"] == "recorded"


def test_each_json_file_reaches_its_own_backend(opened, tmp_path):
    opened(export(span(1, chat("Hi", "Hello") | {"agent_type": "memgpt", "core_memory": "Ann keeps bees."})))
    quoting = {"thread_id": "s1", "role": "user", "content": "Hi", "trace": {"resourceSpans": []}}
    (tmp_path / "log.jsonl").write_text(json.dumps(quoting))
    (tmp_path / "metrics.json").write_text('{"resourceMetrics": []}')
    with tierscope.open(tmp_path) as workspace:
        assert [source.kind for source in workspace.status().sources] == ["jsonl", "otel"]


def test_a_trace_without_model_calls_says_so(opened, path):
    opened(export(span(1, {"gen_ai.operation.name": "embeddings", "gen_ai.prompt.0.content": "Hi"})))
    assert "none of its spans is a model call" in " ".join(run("threads", "list", "-s", path).stderr.split())


def test_a_last_line_that_stays_cut_is_a_gap(opened, path):
    line = export(span(1, chat("Hi", "Hello")))
    store = opened(line + line[:90])
    os.utime(path, (1e9, 1e9))
    assert store.gaps() == [f"{path}: left out its last line, which is cut short."]
