import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tierscope
from support.cli import run, run_json
from tierscope.testing import StoreConformance
from tierscope_backends import jsonl
from tierscope_backends.jsonl import log
from tierscope_core.errors import Incomplete, SourceError
from tierscope_core.settings import Settings

CALL = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Porto"}'}}


def said(text, role="user", thread="t1", **more):
    return {"thread_id": thread, "role": role, "content": text, **more}


EVENTS = [
    said("You plan trips.", "system"),
    said("I am allergic to peanuts.", user_id="ana"),
    said("Book me a table for dinner.", thread="t2", user_id="ana"),
    said(None, "assistant", tool_calls=[CALL]),
    said("Sunny in Porto, 24 degrees", "tool", tool_call_id="c1"),
    said("Noted. It is sunny.", "assistant"),
    said("Booked at the satay house.", "assistant", "t2"),
    said("Thanks, that is all."),
    {
        "type": "memory",
        "id": "f1",
        "text": "Ana lives in Lisbon.",
        "user_id": "ana",
        "expires_at": "2020-01-01",
    },
    {"type": "latency", "thread_id": "t1", "ms": 12},
]


def lines(*events):
    return b"".join(json.dumps(event, ensure_ascii=False).encode() + b"\n" for event in events)


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def texts(workspace, thread="t1"):
    return [message.text for message in workspace.threads.show(thread).messages]


@pytest.fixture
def path(tmp_path):
    (tmp_path / "logs").mkdir()
    (path := tmp_path / "logs" / "events.jsonl").write_bytes(lines(*EVENTS))
    return path


class TestJsonl(StoreConformance):
    @pytest.fixture
    def source(self, path):
        return path

    @pytest.fixture
    def fingerprint(self, path):
        return path.read_bytes


def test_openai_messages_need_no_settings(path):
    listed = run_json("threads", "list", "-s", path.parent)
    assert [(t["id"], t["owner"], t["snapshots"]) for t in listed] == [("t1", "ana", 6), ("t2", "ana", 2)]
    context = run_json("context", "t1", "--turn", 1, "-s", path)
    sent = "".join(part["text"] for part in context["parts"])
    assert context["origin"] == "reconstructed"
    assert "weather" in sent and "24 degrees" in sent and "Noted" not in sent
    assert [hit["snapshot"] for hit in run_json("threads", "search", "peanuts", "-s", path)] == ["2"]
    assert [fact["id"] for fact in run_json("facts", "list", "--expired", "-s", path)] == ["f1"]
    assert run_json("why", "t2", "--expect", "allergic to peanuts", "-s", path)["verdict"] == "not-promoted"


def test_doctor_finds_nothing_in_a_sound_log_whose_tool_is_running(path):
    path.write_bytes(lines(*EVENTS[:4]))
    assert run_json("doctor", "-s", path)["findings"] == []
    path.write_bytes(lines(*EVENTS[:4], said("Hello?")))
    [finding] = run_json("doctor", "-s", path, exits=3)["findings"]
    assert (finding["check"], finding["fix"]) == ("dangling-tool-call", None)


@pytest.mark.parametrize("write", [("threads", "delete", "t1"), ("facts", "ttl", "f1", "3d")])
def test_writes_are_refused(path, write):
    run(*write, "--yes", "-s", path, exits=4)
    assert path.read_bytes() == lines(*EVENTS)


def test_the_mapping_takes_dotted_paths_and_chooses_the_facts(path):
    (path.parent / "tierscope.yaml").write_text(
        "events: {thread: ctx.conv, role: who, text: parts.0.say, time: at, owner: ctx.u, expiry: life.end,\n"
        "  source: from, facts: {tag: [keep]}}\n"
    )
    event = {"ctx": {"conv": 7, "u": "bo"}, "who": "Human", "parts": [{"say": "Hi"}], "at": 1772359200}
    path.write_bytes(lines(event, event | {"tag": "KEEP", "life": {"end": "2030-01-01"}, "from": "crm"}))
    with tierscope.open(path) as workspace:
        [thread], [fact] = workspace.threads.list(), workspace.facts.scan()
        assert (thread.id, thread.owner, thread.updated_at.year, texts(workspace, "7")) == (
            "7",
            "bo",
            2026,
            ["Hi"],
        )
        assert thread.preview == "Hi"
        assert (fact.text, fact.expires_at.year, fact.provenance.via) == ("Hi", 2030, "crm")


@pytest.mark.parametrize(
    "event",
    [
        {"SessionId": "t1", "ROLE": "User", "Text": "Hi"},
        {"conversation_id": "t1", "message": {"role": "user", "content": [{"type": "text", "text": "Hi"}]}},
        {"threadId": "t1", "type": "human", "data": {"content": "Hi"}},
    ],
)
def test_usual_names_are_read_in_any_case(path, event):
    path.write_bytes(lines(event))
    with tierscope.open(path.parent) as workspace:
        assert [(m.role, m.text) for m in workspace.threads.show("t1").messages] == [("user", "Hi")]


@pytest.mark.parametrize(
    "time",
    [
        *(1772359200 * 1000**power for power in range(4)),
        "1772359200",
        "2026-03-01T11:00:00+01:00",
        "2026-03-01 10:00:00,000",
        "2026/03/01 10:00",
        "Sun, 01 Mar 2026 10:00:00 GMT",
    ],
)
def test_times_are_read_in_each_spelling(path, time):
    path.write_bytes(lines(said("Hi", timestamp=time)))
    with tierscope.open(path) as workspace:
        assert workspace.threads.get("t1").updated_at == datetime(2026, 3, 1, 10, tzinfo=UTC)


def test_an_ambiguous_time_is_named_and_not_guessed(path):
    path.write_bytes(lines(said("Hi", timestamp="01/02/2026")))
    result = run("threads", "list", "--json", "-s", path)
    assert json.loads(result.stdout)[0]["updated_at"] is None
    assert "01/02/2026" in result.stderr


def test_an_unknown_role_is_named(path):
    path.write_bytes(lines(said("Hi", "AI"), said("Hi", "usr")))
    assert 'line 2: "usr" is not a known role' in run("threads", "list", "-s", path).stderr


def test_a_repeated_id_hides_no_message(path):
    path.write_bytes(lines(said("One", id="a"), said("Two", "assistant", id="a"), said("Three", id="a")))
    with tierscope.open(path) as workspace:
        assert len(workspace.threads.timeline("t1").turns) == 2


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 70), min_size=1))
def test_a_file_reads_the_same_however_its_bytes_arrive(tmp_path_factory, sizes):
    data = (
        b"\xef\xbb\xbf" + lines(said("a"), said("東京")).replace(b"\n", b"\r\n\r\n") + lines(said("c"))[:-1]
    )
    path, at = tmp_path_factory.mktemp("log") / "a.jsonl", data.index(b"}") + 1
    path.write_bytes(data[:at])
    store = jsonl.attach(str(path), Settings())
    for size in [*sizes, len(data)]:
        append(path, data[at : (at := at + size)])
        assert len(store.threads.steps("t1")) == data[:at].count(b"}")
        assert store.gaps() == []
    read = [(step.snapshot.id, step.tail[0].text) for step in store.threads.steps("t1")]
    assert read == [("1", "a"), ("3", "東京"), ("5", "c")]


def test_only_new_lines_are_read(path, monkeypatch):
    with tierscope.open(path) as workspace:
        texts(workspace)
        pulse, seen, parse = workspace.pulse(), set(), log.parsed
        monkeypatch.setattr(log, "parsed", lambda line: seen.add(line) or parse(line))
        append(path, lines(said("More")))
        assert workspace.pulse() != pulse
        assert texts(workspace)[-1] == "More"
        assert seen == {lines(said("More"))}


@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.parametrize("rotated", [False, True])
def test_a_truncated_or_rotated_file_is_read_again(path, count, rotated):
    with tierscope.open(path) as workspace:
        texts(workspace)
        if rotated:
            path.rename(path.with_suffix(".1"))
            assert "No such file" in workspace.pulse().problems[0]
        path.write_bytes(lines(*[said("New")] * count))
        assert texts(workspace) == ["New"] * count


def test_bad_lines_are_named_and_hide_nothing_else(path, monkeypatch):
    monkeypatch.setattr(log, "MAX_LINE_BYTES", 200_000)
    bad = [
        b'{"thread_id": "t1", "ro',
        b"[1]",
        b'{"a": "\xff"}',
        b"[" * 100_000,
        b"x" * 700_000,
        b'{"text": "x"}',
    ]
    path.write_bytes(b"\n".join([*bad, lines(said("My code is 4711"))]))
    warnings = []
    with tierscope.open(path, on_warning=warnings.append) as workspace:
        assert (texts(workspace), workspace.threads.get("t1").head) == (["My code is 4711"], "7")
        [warning] = warnings
        for number, cause in enumerate(
            ["is not JSON", "is not a JSON o", "is not UTF-8", "is nested", "is longer"], 1
        ):
            assert f"line {number}: it {cause}" in warning
        assert 'line 6: it has no "role"' in warning
        assert [finding.check for finding in workspace.doctor().findings] == ["unreadable"]
        with pytest.raises(Incomplete, match="Not checked"):
            workspace.apply(workspace.plan.forget(text="never stored"))


def test_another_kind_of_file_is_passed_by_unless_it_is_named(path):
    (other := path.with_name("metrics.jsonl")).write_bytes(lines({"loss": 0.1}, {"text": "a prompt"}))
    warnings = []
    with tierscope.open(path.parent, on_warning=warnings.append) as workspace:
        assert ([source.location for source in workspace.status().sources], warnings) == ([str(path)], [])
    with pytest.raises(SourceError, match=r"events\.thread, events\.role and events\.text"):
        tierscope.open(other)


def test_a_named_file_without_thread_ids_is_one_thread(path):
    path.write_bytes(lines({"role": "user", "content": "Hi"}))
    result = run("threads", "list", "--json", "-s", path)
    assert [thread["id"] for thread in json.loads(result.stdout)] == ["events"]
    assert "events.thread" in result.stderr
