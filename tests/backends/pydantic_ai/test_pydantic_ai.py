import json
import os

import pytest

import tierscope
from support.cli import run_json
from support.files import fingerprint as files_in
from support.read_only import check_commands, head_messages, left_by_forget, sample  # noqa: F401
from tierscope.testing import StoreConformance
from tierscope_backends import letta, pydantic_ai
from tierscope_core.errors import SourceError
from tierscope_core.settings import Settings

SAMPLE = "pydantic_ai"


@pytest.fixture
def chats(sample):  # noqa: F811
    return sample / "chats"


class TestPydanticAi(StoreConformance):
    @pytest.fixture(params=["", "joe-1.json"])
    def source(self, chats, request):
        return chats / request.param

    @pytest.fixture
    def fingerprint(self, chats):
        return lambda: files_in(chats)


def request(text, at="2025-03-01T10:00:00Z"):
    """As earlier releases write it: with no ids, and with a time only on the part."""
    return {"parts": [{"content": text, "timestamp": at, "part_kind": "user-prompt"}], "kind": "request"}


def test_each_conversation_has_what_the_library_reads_back(chats):
    with tierscope.open(chats) as workspace:
        heads = {thread.id: head_messages(workspace, thread) for thread in workspace.threads.list()}
    assert {
        id: [m.text for m in messages if m.text and (m.summary or m.role in ("user", "assistant"))]
        for id, messages in heads.items()
    } == json.loads((chats.parent / "truth.json").read_text())


def test_instructions_retries_thinking_files_and_usage(chats):
    with tierscope.open(chats / "joe-1.json") as workspace:
        timeline, messages = workspace.threads.timeline("joe-1"), head_messages(workspace, "joe-1")
    assert len(timeline.turns) == 5
    assert [[m.text for m in timeline.request(turn).messages[:2]] for turn in (2, 3)] == [
        [f"Today is {day}.", "You are a support agent."] for day in ("Monday", "Tuesday")
    ]
    assert [(m.tool_call_id, m.failed) for m in messages if m.role == "tool"] == [
        ("A-17", False),
        ("A-0", True),
    ]
    assert [(m.reasoning, m.tool_calls[0].args) for m in messages if m.tool_calls] == [
        ("I should look.", {"order": "A-17"})
    ]
    assert [m.attachments for m in messages if m.attachments] == [("image",)]
    assert messages[-1].usage.input_tokens and messages[-1].model


def test_the_commands_work_and_change_nothing(chats):
    check_commands(chats, chats)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([request("x" * 100_000)]),
        json.dumps([request("Hi")], sort_keys=True, indent=4),
        "\ufeff" + json.dumps({"user_id": "ana", "messages": [request("Hi")]}),
        json.dumps([request("Hi") | {"metadata": {"agent_type": 1, "core_memory": 2}}]),
    ],
    ids=["long", "sorted", "wrapped", "like letta"],
)
def test_a_search_knows_the_file(tmp_path, content, monkeypatch):
    (tmp_path / "history.json").write_text(content)
    monkeypatch.chdir(tmp_path)
    assert [each["kind"] for each in run_json("status")["sources"]] == ["pydantic-ai"]
    [thread] = run_json("threads", "list")
    assert (thread["id"], thread["owner"]) == ("history", "ana" if "ana" in content else None)
    assert thread["updated_at"].startswith("2025-03-01T10:00")
    assert letta.attach(str(tmp_path / "history.json"), Settings()) is None


@pytest.mark.parametrize(
    "data",
    [
        [],
        [{"parts": [{"text": "Hi"}], "role": "user"}],
        [{"parts": [{"content": "Hi", "type": "text"}], "role": "user"}],
        {"agent_type": "a", "core_memory": [], "messages": [request("Hi")]},
    ],
)
def test_other_json_is_left_alone(tmp_path, data):
    (tmp_path / "other.json").write_text(json.dumps(data))
    assert pydantic_ai.attach(str(tmp_path / "other.json"), Settings()) is None


def test_a_named_file_may_have_any_ending(chats):
    path = (chats / "joe-1.json").rename(chats / "joe.history")
    assert [thread["id"] for thread in run_json("threads", "list", "-s", path)] == ["joe"]


def test_damage_is_named_and_hides_nothing_else(chats):
    half = chats / "joe-1.json"
    half.write_bytes(half.read_bytes()[:900])
    (chats / "odd.json").write_text(json.dumps([request("Hi"), 7, {"kind": "response"}, request("Bye")]))
    with pytest.raises(SourceError, match=r"joe-1\.json is damaged or half-written"):
        tierscope.open(half)
    assert [turn["user"] for turn in run_json("threads", "turns", "odd", "-s", chats)] == ["Hi", "Bye"]
    left = left_by_forget("--text", "never stored", "-s", chats)
    assert "joe-1.json is damaged" in left and "odd.json: item 2" in left


def test_the_first_page_reads_only_the_newest_files(tmp_path):
    for day, name in enumerate(["damaged", "old", "new"], 1):
        text = json.dumps([request("Hi", f"1970-01-0{day}T00:00:01Z")])
        (tmp_path / f"{name}.json").write_text(text[:-3] if name == "damaged" else text)
        os.utime(tmp_path / f"{name}.json", (0, (day - 1) * 86400 + 1))
    warnings = []
    with tierscope.open(tmp_path, on_warning=warnings.append) as workspace:
        assert [thread.id for thread in workspace.threads.list(limit=1)] == ["new"]
        assert not warnings
        os.utime(tmp_path / "old.json")
        assert [thread.id for thread in workspace.threads.list()] == ["new", "old"]
    assert len(warnings) == 1
