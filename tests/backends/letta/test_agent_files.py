import json

import pytest

import tierscope
from support.cli import run, run_json
from support.tui import running
from tierscope.testing import StoreConformance
from tierscope_backends.letta import attach
from tierscope_backends.letta.file import MAX_BYTES
from tierscope_core.settings import Settings

TEMPLATE = "You are a helpful concierge with a memory that you can edit."
HUMAN = "Ann keeps bees on her roof in Porto."
RULES = "The front desk closes at midnight on Sundays."
PROMPT = f"{TEMPLATE}\n<human>\n{HUMAN}\n</human>\n<house>\n{RULES}\n</house>"
LOCKER = "My locker number is 4417."
QUESTION = 'Is the "blue" pool open?\nI swim at dawn.'
ANSWER = "The sauna costs nineteen euros."
SECRET = "hunter-two-9931"
TOOL = {"name": "send_message", "json_schema": {"name": "send_message"}, "source_code": "raise SystemExit(9)"}


def message(role, text, **more):
    return {"role": role, "content": [{"type": "text", "text": text}], **more}


def packed(kind, **fields):
    return message("user", json.dumps({"type": kind, **fields, "time": "noon"}))


def reply(call, text):
    function = {"name": "send_message", "arguments": json.dumps({"message": text})}
    return [
        message("assistant", "Thinking it over.", tool_calls=[{"id": call, "function": function}]),
        message("tool", '{"status": "OK"}', tool_call_id=call, name="send_message"),
    ]


def blocks():
    return [{"label": "human", "value": HUMAN, "limit": 72}, {"label": "house", "value": RULES, "limit": 40}]


def v1(in_context=(0, 7, 4, 5, 6, 8, 9, 10, 11, 12, 13)):
    messages = [
        message("system", PROMPT),
        packed("user_message", message=LOCKER),
        *reply("c1", "Noted."),
        packed("user_message", message="Good morning."),
        *reply("c2", "Morning!"),
        packed("system_alert", message="The following is a summary of the previous messages: small talk."),
        *[packed("heartbeat", reason="timer")] * 3,
        packed("user_message", message=QUESTION),
        *reply("c3", ANSWER),
    ]
    return {
        "agent_type": "memgpt_agent",
        "core_memory": blocks(),
        "name": "concierge",
        "system": TEMPLATE,
        "llm_config": {"model": "gpt-4", "context_window": 7000},
        "messages": [{**m, "created_at": f"2026-03-01T10:{n:02}:00"} for n, m in enumerate(messages)],
        "in_context_message_indices": list(in_context),
        "tools": [TOOL],
        "tool_exec_environment_variables": [{"key": "DESK", "value": SECRET}],
    }


def v2():
    common = {"system": TEMPLATE, "tool_ids": ["tool-0"], "secrets": {"DESK": SECRET}, "memory_blocks": []}
    said = [message("system", PROMPT), message("user", QUESTION), message("assistant", ANSWER)]
    return {
        "agents": [
            {
                **common,
                "id": "agent-0",
                "name": "concierge",
                "block_ids": ["block-0", "block-1"],
                "messages": [{**m, "id": f"message-{n}"} for n, m in enumerate(said)],
                "in_context_message_ids": ["message-0", "message-1", "message-2"],
            },
            {**common, "id": "agent-1", "name": "porter", "block_ids": ["block-1"], "messages": []},
        ],
        "blocks": [{**block, "id": f"block-{n}"} for n, block in enumerate(blocks())],
        "tools": [{**TOOL, "id": "tool-0"}],
    }


SHAPES = {"v1": v1(), "v2": v2(), "v2 in a string": json.dumps(v2())}


@pytest.fixture
def saved(tmp_path):
    def save(document, name="agent.af", encoding="utf-8"):
        (tmp_path / name).write_text(json.dumps(document), encoding=encoding)
        return tmp_path / name

    return save


class TestAgentFile(StoreConformance):
    @pytest.fixture(params=SHAPES)
    def source(self, request, saved):
        return saved(SHAPES[request.param])

    @pytest.fixture
    def fingerprint(self, source):
        return source.read_bytes


def test_the_context_is_in_prompt_order_with_nothing_twice(saved):
    context = run_json("context", "concierge", "-s", saved(v1()))
    whole = "".join(part["text"] for part in context["parts"])
    assert (context["turn"], context["window"], context["trimmed"]) == (3, 7000, [])
    assert [whole.count(text) for text in (PROMPT, HUMAN, RULES, ANSWER, LOCKER)] == [1, 1, 1, 1, 0]
    assert whole.index("small talk") < whole.index("Good morning")
    assert [part["fact"] for part in context["parts"] if part["fact"]] == [
        "concierge:human",
        "concierge:house",
    ]
    assert [part["name"] for part in context["parts"] if part["kind"] == "tools"] == ["send_message"]


def test_an_agent_with_no_messages_has_its_template_blocks_and_tools(saved):
    parts = run_json("context", "agent-1", "-s", saved(v2()))["parts"]
    assert [(part["kind"], part["text"]) for part in parts[:2]] == [("system", TEMPLATE), ("facts", RULES)]
    assert [part["kind"] for part in parts[2:]] == ["tools"]


def test_the_thread_reads_as_people_spoke_and_keeps_what_was_evicted(saved):
    path = saved(v1())
    messages = run_json("threads", "show", "concierge", "-s", path)["messages"]
    spoken = [m["text"] for m in messages if m["role"] in ("user", "assistant")]
    assert spoken == ["Good morning.", "Morning!", QUESTION, ANSWER]
    (hit,) = run_json("threads", "search", "locker", "-s", path)
    assert (hit["text"], hit["status"], hit["removed_in"]) == (LOCKER, "removed", "compaction")
    assert LOCKER in run("threads", "export", "concierge", "-s", path).stdout


def test_a_prompt_that_was_compiled_again_replaces_the_old_one(saved):
    document = v1(in_context=(14, 11, 12, 13))
    document["messages"].append(message("system", f"{PROMPT}\nCompiled again."))
    with tierscope.open(saved(document)) as workspace:
        prompts = [m.text for m in workspace.threads.show("concierge").messages if m.role == "system"]
        assert prompts == [f"{PROMPT}\nCompiled again."]
        assert workspace.threads.context("concierge").turns == 3


@pytest.mark.parametrize(
    ("document", "flag", "text", "verdict"),
    [
        (v1(), "--expect", LOCKER, "compacted"),
        (v1(in_context=(0, 11, 12, 13)), "--expect", LOCKER, "compacted"),
        (v1(in_context=(0, 7)), "--expect", "I swim at dawn", "compacted"),
        (v1(), "--expect", HUMAN, "in-context"),
        (v1(), "--expect", "I swim at dawn", "in-context"),
        (v1(), "--expect", ANSWER, "never-said"),
        (v1(), "--wrong", ANSWER, "invented"),
    ],
)
def test_why_knows_what_the_context_held(saved, document, flag, text, verdict):
    assert run_json("why", "concierge", flag, text, "-s", saved(document))["verdict"] == verdict


def test_doctor_finds_the_lossy_compaction_and_nothing_else(saved):
    findings = run_json("doctor", "-s", saved(v1()), exits=3)["findings"]
    assert [finding["check"] for finding in findings] == ["lossy-compaction"]
    findings = run_json("doctor", "-s", saved(v2()))["findings"]
    assert findings == []


def test_a_shared_block_is_one_fact_with_its_fill(saved):
    path = saved(v2())
    facts = run_json("facts", "list", "-s", path)
    assert {fact["id"]: fact["metadata"]["agents"] for fact in facts} == {
        "block-0": ["agent-0"],
        "block-1": ["agent-0", "agent-1"],
    }
    assert "45 of 40 characters (112%), over its limit" in run("facts", "show", "block-1", "-s", path).stdout


def test_two_exports_with_the_same_ids_keep_their_own_contexts(saved, tmp_path):
    saved(v2(), "a.af")
    saved(json.loads(json.dumps(v2()).replace("sauna", "gym")), "b.af")
    with tierscope.open(tmp_path) as workspace:
        threads = sorted(workspace.threads.list(text="agent-0"), key=lambda thread: thread.source)
        contexts = [workspace.threads.context(thread) for thread in threads]
    assert ["gym" in context.parts[-1].text for context in contexts] == [False, True]
    assert [{part.source for part in c.parts if part.fact} for c in contexts] == [{t.source} for t in threads]


@pytest.mark.parametrize(("shape", "thread"), [("v1", "concierge"), ("v2", "agent-0")])
def test_secrets_and_tool_code_are_never_shown(saved, shape, thread):
    path = saved(SHAPES[shape])
    commands = [["status"], ["facts", "list"], ["context", thread], ["threads", "export", thread]]
    shown = "".join(run(*command, "--json", "-s", path).output for command in commands)
    assert HUMAN in shown and SECRET not in shown and "SystemExit" not in shown


@pytest.mark.parametrize(
    "command",
    [
        ["facts", "delete", "block-0"],
        ["facts", "edit", "block-0", "--text", "x"],
        ["facts", "add", "--collection", "human", "--text", "x"],
        ["threads", "delete", "agent-0"],
    ],
)
def test_writes_are_refused(saved, command):
    path = saved(v2())
    before = path.read_bytes()
    run(*command, "--yes", "-s", path, exits=4)
    assert path.read_bytes() == before


def test_a_changed_file_is_read_again(saved):
    with tierscope.open(saved(v1())) as workspace:
        assert [(thread.id, thread.preview) for thread in workspace.threads.list()] == [("concierge", LOCKER)]
        saved(v2())
        assert [thread.id for thread in workspace.threads.list()] == ["agent-0", "agent-1"]


@pytest.mark.parametrize(
    ("name", "encoding"), [("A.AF", "utf-8-sig"), ("a.af", "utf-16"), ("a.json", "utf-8")]
)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_file_is_found_however_it_was_saved(saved, shape, name, encoding):
    store = attach(str(saved(SHAPES[shape], name, encoding)), Settings())
    assert [found.name for found in store.facts.collections()] == ["house", "human"]


def test_other_json_is_passed_over(saved):
    assert attach(str(saved({"agents": [{"name": "crew"}]}, "crew.json")), Settings()) is None


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(v2())[:300].encode(), "cut short"),
        (b"", "empty"),
        (b"\x89PNG\xff\xfe", "not JSON"),
        (b"[" * 200_000, "nested"),
        (b"[1]", "neither"),
        (b'{"agents": [{"messages": 3}]}', "$.agents[0].messages"),
        (b'{"agents": [{"messages": [{}]}]}', "no role"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_file_gets_one_clear_error(tmp_path, content, cause):
    (tmp_path / "bad.af").write_bytes(content)
    assert cause in run("threads", "list", "-s", tmp_path / "bad.af", exits=1).stderr


def test_an_oversize_file_is_refused(tmp_path):
    with (tmp_path / "huge.af").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    assert "128 MiB" in run("status", "-s", tmp_path / "huge.af", exits=1).stderr


async def test_the_tui_shows_all_three_tiers(saved):
    async with running(saved(v1())) as ui:
        await ui.press("1")
        assert "7,000" in ui.screen
        await ui.press("2")
        assert "sauna" in ui.screen
        await ui.press("3")
        assert "45 of 40 characters" in ui.screen
