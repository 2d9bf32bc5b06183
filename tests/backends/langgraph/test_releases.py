"""Stores of every release give what that release reads back."""

import json
from datetime import datetime

import pytest

import tierscope
from support.files import AES_KEY, LANGGRAPH_RELEASES, fingerprint

ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool"}


def text_of(content):
    blocks = content if isinstance(content, list) else [content]
    return "\n".join(
        b if isinstance(b, str) else b["text"] for b in blocks if isinstance(b, str) or "text" in b
    )


def as_recorded(messages):
    return [(ROLES[m["type"]], m["id"], text_of(m["content"])) for m in messages]


def as_read(messages):
    return [(m.role, m.id, m.text) for m in messages]


@pytest.mark.parametrize("release", [*LANGGRAPH_RELEASES, "1.3.6-encrypted", "1.3.6-postgres"])
def test_every_checkpoint_reads_as_its_release_reads_it(release, langgraph_fixture, monkeypatch, tmp_path):
    monkeypatch.setenv("LANGGRAPH_AES_KEY", AES_KEY)
    fixture = langgraph_fixture(release)
    before = fingerprint(tmp_path)
    with tierscope.open(fixture.path) as workspace:
        threads = workspace.threads.list()
        assert {t.id: t.head for t in threads} == {
            k: t["head"] for k, t in fixture.expected["threads"].items()
        }
        assert [t.head for t in threads] == sorted((t.head for t in threads), reverse=True)
        for thread in threads:
            recorded = sorted(fixture.expected["threads"][thread.id]["checkpoints"], key=lambda c: c["id"])
            history = workspace.threads.timeline(thread)
            assert [(s.id, s.parent, s.ns, s.step, s.trigger, s.created_at) for s in history.snapshots] == [
                (c["id"], c["parent"], c["ns"], c["step"], c["source"], datetime.fromisoformat(c["ts"]))
                for c in recorded
            ]
            for checkpoint in recorded:
                state = workspace.threads.show(thread, checkpoint["id"])
                assert as_read(state.messages) == as_recorded(checkpoint["messages"])
                assert as_read(history.messages_at(state.id)) == as_recorded(checkpoint["messages"])
                assert sorted(state.next) == sorted(checkpoint["next"])
                assert state.unreadable is None
            assert json.loads(workspace.threads.export(thread))["id"] == thread.id
            assert (
                workspace.threads.usage(thread).turns[-1].tokens == workspace.threads.context(thread).tokens
            )
    assert fingerprint(tmp_path) == before


@pytest.mark.parametrize("release", [*LANGGRAPH_RELEASES, "1.3.6-postgres"])
def test_typed_state_is_plain_data_without_bookkeeping(release, langgraph_fixture):
    fixture = langgraph_fixture(release)
    with tierscope.open(fixture.path) as workspace:
        state = workspace.threads.show(fixture.thread("typed_state")).state
        batch = workspace.threads.show(fixture.thread("no_messages"))
    assert state.keys() == {"profile", "budget", "extras"}
    assert state["profile"].keys() == {"name", "cities"}
    assert state["budget"]["currency"] == "EUR"
    extras = state["extras"]
    assert datetime.fromisoformat(extras["when"]).year == 2025
    assert extras["tier"] in ("free", "paid")
    assert extras["booking"].count("-") == 4
    assert extras["stay"].endswith("0:00:00")
    assert batch.messages == ()
    assert batch.state["total"] == len(batch.state["topics"]) == len(batch.state["results"])


@pytest.mark.parametrize("release", [*LANGGRAPH_RELEASES, "1.3.6-postgres"])
def test_each_snapshot_names_the_node_and_the_write_that_made_it(release, langgraph_fixture):
    fixture = langgraph_fixture(release)
    with tierscope.open(fixture.path) as workspace:
        thread = fixture.thread("chat")
        head = workspace.threads.show(thread)
        assert workspace.threads.history(thread)[-1].nodes == ("agent",)
        batch = workspace.threads.history(fixture.thread("no_messages"))
    assert [(w.node, w.channel, w.messages) for w in head.made_by] == [
        ("agent", "messages", head.messages[-1:])
    ]
    assert [s.nodes for s in batch[-2:]] == [("work",), ("tally",)]


@pytest.mark.parametrize("release", [*LANGGRAPH_RELEASES[2:], "1.3.6-postgres"])
def test_interrupts_errors_and_finished_work_are_shown_apart(release, langgraph_fixture):
    fixture = langgraph_fixture(release)
    with tierscope.open(fixture.path) as workspace:
        waiting = workspace.threads.show(fixture.thread("interrupted"))
        crashed = workspace.threads.show(fixture.thread("crashed"))
        assert workspace.threads.history(waiting.thread)[-1].interrupted
        assert workspace.threads.history(crashed.thread)[-1].failed
    assert waiting.interrupts[0]["value"]["question"].startswith("Approve")
    assert "billing service is down" in crashed.errors[0]
    assert [m.role for m in crashed.messages] == ["user"]
    assert [m.role for write in crashed.pending_writes for m in write.messages] == ["assistant"]


@pytest.mark.parametrize("release", [*LANGGRAPH_RELEASES[2:], "1.3.6-postgres"])
def test_owner_comes_from_metadata_and_secrets_there_are_masked(release, langgraph_fixture):
    fixture = langgraph_fixture(release)
    with tierscope.open(fixture.path) as workspace:
        head = workspace.threads.show(fixture.thread("chat"))
        owned = workspace.threads.list(owner=head.metadata["user_id"])
    assert [thread.id for thread in owned if thread.owner_origin == "recorded"] == [head.thread]
    assert "service_password" in head.metadata
    assert "fake-" not in tierscope.to_json(head)


def test_delta_channel_with_its_own_reducer_is_shown_as_its_writes(langgraph_fixture):
    fixture = langgraph_fixture()
    with tierscope.open(fixture.path) as workspace:
        head = workspace.threads.show(fixture.thread("delta"))
    assert len(head.state["notes"]["writes"]) == sum(m.role == "user" for m in head.messages)
    assert any("delta channel" in note for note in head.notes)


def test_pickles_are_named_as_opaque_and_hide_nothing_else(langgraph_fixture):
    fixture = langgraph_fixture("1.3.6-pickle")
    with tierscope.open(fixture.path) as workspace:
        history = workspace.threads.history(fixture.thread("pickled"))
        assert "pickle" in workspace.threads.show(fixture.thread("pickled")).unreadable
        assert workspace.threads.show(fixture.thread("chat")).messages
        with pytest.raises(tierscope.Unreadable, match="pickle"):
            workspace.threads.context(fixture.thread("pickled"))
    assert history[0].unreadable is None
    assert history[-1].step is not None


@pytest.mark.parametrize(
    ("key", "cause"), [("", "set LANGGRAPH_AES_KEY"), ("x" * 16, "not its key"), ("short", "16, 24 or 32")]
)
def test_encrypted_store_without_its_key_lists_threads_and_says_why(
    key, cause, langgraph_fixture, monkeypatch
):
    monkeypatch.setenv("LANGGRAPH_AES_KEY", key)
    fixture = langgraph_fixture("1.3.6-encrypted")
    with tierscope.open(fixture.path) as workspace:
        threads = workspace.threads.list()
        assert len(threads) == 3
        assert all(thread.updated_at for thread in threads)
        assert cause in workspace.threads.show(threads[0]).unreadable
