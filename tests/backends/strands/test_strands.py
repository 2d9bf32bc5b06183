import json
import shutil

import pytest

import tierscope
from support.cli import run, run_json
from support.files import fingerprint as files_in
from support.read_only import LOCKER, check_commands, head_messages, left_by_forget, sample  # noqa: F401
from tierscope.sources import discovery
from tierscope.testing import StoreConformance
from tierscope_core.settings import Settings, ThreadOwner

SAMPLE = "strands"
FOLDERS = ["sessions", ".strands", "history"]
JOE = "sessions/session_joe-1/agents/agent_default"


@pytest.fixture
def project(sample):  # noqa: F811
    return sample


class TestStrands(StoreConformance):
    @pytest.fixture(params=FOLDERS)
    def source(self, project, request):
        return project / request.param

    @pytest.fixture
    def fingerprint(self, source):
        return lambda: files_in(source)


def spoken(messages):
    return [m.text for m in messages if m.role in ("user", "assistant") and m.text]


def edit(path, change):
    data = json.loads(path.read_text())
    change(data)
    path.write_text(json.dumps(data))


@pytest.mark.parametrize("folder", FOLDERS)
def test_each_agent_has_what_strands_reads_back(project, folder):
    truth = json.loads((project / "truth.json").read_text())[folder]
    with tierscope.open(project / folder) as workspace:
        threads = workspace.threads.list()
        assert {t.id: (t.owner, spoken(head_messages(workspace, t))) for t in threads} == {
            id: (its["owner"], its["texts"]) for id, its in truth.items()
        }
        joe = head_messages(workspace, "joe-1")
    assert [call.args for m in joe for call in m.tool_calls] == [{"order": "A-17"}, {"order": "A-18"}]
    assert [m.tool_call_id for m in joe if m.role == "tool"] == ["A-17", "A-18"]
    assert [m.attachments for m in joe if m.attachments] == [("image",)]
    assert joe[-1].usage.output_tokens == 5


@pytest.mark.parametrize(
    ("folder", "thread"), [("sessions", "omar-1"), ("history", "omar-1"), ("history", "lena-1")]
)
def test_each_request_is_the_one_that_the_model_got(project, folder, thread):
    truth = json.loads((project / "truth.json").read_text())[folder][thread]
    with tierscope.open(project / folder) as workspace:
        requests = workspace.threads.timeline(thread).requests()
        assert [spoken(request.messages) for _, request in requests] == truth["requests"]


def test_a_summary_is_dated_by_the_prompt_that_shrank(project):
    reply = project / "sessions/session_lena-1/agents/agent_default/messages/message_7.json"
    edit(reply, lambda data: data["message"]["metadata"]["usage"].update(totalTokens=20))
    with tierscope.open(project / "sessions") as workspace:
        assert [s.turn for s in workspace.threads.timeline("lena-1").snapshots if s.compacted] == [3]


@pytest.mark.parametrize("folder", ["sessions", "history"])
def test_the_commands_work_and_change_nothing(project, folder):
    check_commands(project / folder, project)


def test_overwritten_messages_leave_compaction_open(project):
    found = run("why", "lena-1", "--expect", LOCKER, "-s", project / ".strands").output
    assert "overwritten this thread's first messages" in " ".join(found.split())


def test_forget_names_an_owner_and_a_text_in_the_state(project):
    assert "thread joe-1/billing" in left_by_forget("--owner", "joe", "-s", project / "sessions")
    assert "thread omar-1" in left_by_forget("--text", "platinum tier", "-s", project / "sessions")


def test_a_search_attaches_each_root_once_and_passes_its_files_by(project, monkeypatch):
    (project / JOE / "log.jsonl").write_text('{"thread_id": "t", "role": "user", "content": "Hi"}\n')
    shutil.copy(project / JOE / "log.jsonl", project / "sessions")
    monkeypatch.setattr(discovery, "MAX_ENTRIES", 5)
    monkeypatch.chdir(project)
    status = run_json("status")
    assert {(each["kind"], each["location"]) for each in status["sources"]} == {
        *(("strands", str(project / folder)) for folder in FOLDERS),
        ("jsonl", str(project / "sessions/log.jsonl")),
    }
    assert not status["passed_over"]


def test_one_session_can_be_named(project):
    threads = run_json("threads", "list", "-s", project / "sessions/session_joe-1")
    assert [thread["id"] for thread in threads] == ["joe-1/billing", "joe-1"]


def test_the_settings_say_where_the_owner_is(project):
    edit(project / JOE / "agent.json", lambda data: data["state"].update(account={"id": 7}))
    settings = Settings(owner=ThreadOwner(state_key="account.id", thread_pattern=r"^(len)a"))
    with tierscope.open(project / "sessions", settings=settings) as workspace:
        owners = {thread.id: thread.owner for thread in workspace.threads.list()}
    assert owners == {"joe-1": "7", "joe-1/billing": "joe", "lena-1": "len", "omar-1": "omar"}


def test_a_damaged_file_is_named_and_an_edit_is_seen(project):
    warnings = []
    with tierscope.open(project / "sessions", on_warning=warnings.append) as workspace:
        assert not workspace.threads.search("Lisbon")
        (project / JOE / "messages/message_1.json").write_text('{"message": {"ro')
        redacted = {"role": "user", "content": [{"text": "Lisbon"}]}
        edit(project / JOE / "messages/message_0.json", lambda data: data.update(redact_message=redacted))
        assert [hit.thread for hit in workspace.threads.search("Lisbon")] == ["joe-1"]
        assert spoken(head_messages(workspace, "joe-1"))[:2] == ["Lisbon", "Where are A-17 and A-18?"]
        assert [s.id for s in workspace.threads.timeline("joe-1").snapshots if s.unreadable] == ["1"]
    assert sum("message_1.json is damaged" in warning for warning in warnings) == 1
    left = left_by_forget("--text", "never stored", "-s", project / "sessions")
    assert "message_1.json is damaged" in left and "from before a redaction" in left


def test_a_window_may_be_empty(project):
    edit(
        project / JOE / "agent.json",
        lambda data: data["conversation_manager_state"].update(removed_message_count=10),
    )
    with tierscope.open(project / "sessions") as workspace:
        assert head_messages(workspace, "joe-1") == []
        assert len(workspace.threads.timeline("joe-1").turns) == 4
