"""The folders come from a real `langgraph dev`. Others are made with the classes that it saves with."""

import json
import os
import pickle
import random
import shutil
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Annotated, TypedDict
from uuid import UUID

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.channels.transcript import TranscriptChannel
from langgraph.checkpoint.memory import InMemorySaver, PersistentDict
from langgraph.graph import START, StateGraph
from langgraph.store.memory import InMemoryStore
from pydantic import BaseModel, SecretStr

import tierscope
from support.cli import run, run_json
from support.tui import running
from tierscope.testing import StoreConformance
from tierscope_backends.langgraph.dev import attach
from tierscope_backends.langgraph.dev.names import BLOBS, CHECKPOINTS, ITEMS, OPS, VECTORS, WRITES
from tierscope_core.errors import SourceError
from tierscope_core.facts import FactQuery
from tierscope_core.history import messages_at
from tierscope_core.settings import Settings
from tierscope_core.threads import ThreadQuery


@pytest.fixture
def folder(unpacked_fixtures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(unpacked_fixtures / "dev-server-stopped", tmp_path / ".langgraph_api")


@pytest.fixture
def truth(unpacked_fixtures):
    return json.loads((unpacked_fixtures / "dev-server.json").read_bytes())


@pytest.fixture
def ids(truth):
    return {name: thread["id"] for name, thread in truth["threads"].items()}


def opened(folder):
    return attach(str(folder), Settings())


def save(path, data):
    """As the server does it."""
    path.with_suffix(".pckl.tmp").write_bytes(data if isinstance(data, bytes) else pickle.dumps(data, 2))
    path.with_suffix(".pckl.tmp").replace(path)


def head(store, thread):
    return store.threads.state(thread, store.threads.find(thread)[0].head)


def texts(state):
    return [message.text for message in state.messages]


class TestConformance(StoreConformance):
    @pytest.fixture(params=["stopped", "running"])
    def source(self, request, unpacked_fixtures, tmp_path):
        return shutil.copytree(unpacked_fixtures / f"dev-server-{request.param}", tmp_path / ".langgraph_api")

    @pytest.fixture
    def fingerprint(self, source):
        return lambda: {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in source.iterdir()}


def test_it_reads_what_the_server_reads(folder, truth):
    store = opened(folder)
    for thread in truth["threads"].values():
        steps = {step.snapshot.id: step for step in store.threads.steps(thread["id"])}
        top = [id for id, step in steps.items() if not step.snapshot.ns]
        assert top[::-1] == [state["id"] for state in thread["history"]]
        for state in thread["history"]:
            assert [m.id for m in messages_at(steps, state["id"])] == [id for id, _ in state["messages"]]
            assert list(store.threads.state(thread["id"], state["id"]).next) == state["next"]
    assert {(f.collection, f.id): (f.metadata, f.updated_at) for f in store.facts.scan(FactQuery())} == {
        (".".join(item["namespace"]), item["key"]): (
            item["value"],
            datetime.fromisoformat(item["updated_at"]),
        )
        for item in truth["items"]
    }
    assert store.facts.vector_space("memories.lena").dimension == 4
    assert store.gaps() == []


def test_owners_subgraphs_and_stops(folder, ids):
    store = opened(folder)
    owners = {thread.id: thread.owner for thread in store.threads.threads(ThreadQuery())}
    assert owners.keys() == set(ids.values())
    by_way = [owners[ids[name]] for name in ("diet", "refund", "waiting", "claimed")]
    assert by_way == ["lena", "omar", "mia", "noor"]
    assert any(step.snapshot.ns.startswith("refunds:") for step in store.threads.steps(ids["refund"]))
    assert head(store, ids["waiting"]).interrupts[0]["value"] == "Approve the refund?"
    assert "The model is down." in head(store, ids["failed"]).errors[0]


def test_it_is_found_and_diagnosed_with_no_argument(folder, ids):
    assert run_json("status")["passed_over"] == []
    assert run_json("status", "-s", folder)["passed_over"] == []
    assert len(run_json("threads", "list", "-s", folder / ITEMS)) == len(ids)
    found = run_json("why", "--owner", "lena", "--expect", "allergic to peanuts")
    assert (found["verdict"], found["fix"]) == ("overwritten", None)
    assert "its API or Studio" in found["advice"]
    assert [each["thread"] for each in run_json("incidents", exits=3)["incidents"]] == [ids["snack"]]


async def test_the_tui_lists_its_threads(folder):
    async with running([folder]) as tui:
        await tui.press("b")
        assert "Crash now." in tui.screen


def test_each_write_is_refused_with_the_reason(folder, ids):
    for write in (
        ("facts", "delete", "diet"),
        ("facts", "pin", "diet"),
        ("threads", "delete", ids["diet"]),
        ("threads", "prune", "--keep", 1),
    ):
        assert "would overwrite a change" in run(*write, "--yes", exits=4).stderr


def test_forget_names_the_folder_also_for_what_no_reader_shows(folder):
    assert b"a thread that is deleted" in (folder / BLOBS).read_bytes()
    for what in ("--text", "a thread that is deleted"), ("--owner", "lena"):
        said = run("forget", *what, "--yes", exits=1).stderr
        assert str(folder) in said
        assert "stop it and delete the folder" in said


def test_a_running_server_is_followed_though_it_saves_no_checkpoints(folder, ids, unpacked_fixtures):
    store, warnings = opened(folder), []
    store.warn = warnings.append
    before, steps = store.version(), len(store.threads.steps(ids["diet"]))
    save(folder / OPS, (folder / OPS).read_bytes())
    (folder / f"{BLOBS}.tmp").write_bytes(b"\x80\x02}q")
    assert (store.version(), warnings) == (before, [])
    for path in (unpacked_fixtures / "dev-server-running").iterdir():
        save(folder / path.name, path.read_bytes())
    assert b"has a dog" not in (folder / BLOBS).read_bytes()
    assert store.version() != before
    assert len(store.threads.steps(ids["diet"])) == steps + 1
    assert "Remember pet: Lena has a dog." in texts(head(store, ids["diet"]))
    newest = next(store.threads.threads(ThreadQuery()))
    assert (newest.owner, newest.preview) == ("lena", "Refund it.")
    assert head(store, newest.id).interrupts[0]["value"] == "Approve the refund?"
    assert [fact.text for fact in store.facts.find("pet")] == ["Lena has a dog."]
    assert len(warnings) == 1
    assert "checkpoints of 2 threads" in warnings[0]


def test_a_checkpoint_waits_for_its_values(folder, ids):
    whole = (folder / BLOBS).read_bytes()
    (folder / OPS).unlink()
    earlier = {key: blob for key, blob in pickle.loads(whole).items() if int(key[3].partition(".")[0]) <= 3}
    save(folder / BLOBS, earlier)
    store = opened(folder)
    assert [message.role for message in head(store, ids["diet"]).messages] == ["user", "assistant"]
    save(folder / BLOBS, whole)
    assert texts(head(store, ids["diet"]))[-1] == "Noted."


def test_early_releases_keep_values_in_the_checkpoint(folder, ids):
    saver, expected = InMemorySaver(), texts(head(opened(folder), ids["diet"]))
    storage, writes, saver.blobs = (
        pickle.loads((folder / n).read_bytes()) for n in (CHECKPOINTS, WRITES, BLOBS)
    )
    saver.storage.update(storage)
    for found in list(saver.list({"configurable": {"thread_id": ids["diet"]}})):
        rows, id = storage[ids["diet"]][""], found.checkpoint["id"]
        rows[id] = saver.serde.dumps_typed(found.checkpoint), *rows[id][1:]
    save(folder / CHECKPOINTS, {UUID(ids["diet"]): storage[ids["diet"]]})
    save(folder / WRITES, {key: {k: write[:3] for k, write in its.items()} for key, its in writes.items()})
    (folder / BLOBS).unlink()
    (folder / OPS).unlink()
    store = opened(folder)
    assert texts(head(store, ids["diet"])) == expected
    assert head(store, ids["diet"]).made_by
    assert store.gaps() == []


class Transcribed(TypedDict):
    messages: Annotated[list, TranscriptChannel(list)]


def test_a_transcript_is_put_together(tmp_path):
    names = (tmp_path / f".langgraph_checkpoint.{n}.pckl" for n in range(1, 6))
    with InMemorySaver(factory=lambda *args: PersistentDict(*args, filename=str(next(names)))) as saver:
        builder = StateGraph(Transcribed).add_node("model", lambda _: {"messages": AIMessage("Yes.")})
        graph, config = builder.add_edge(START, "model").compile(saver), {"configurable": {"thread_id": "t"}}
        for id, text in ("a", "One?"), ("b", "Two?"), ("b", "Three?"):
            state = graph.invoke({"messages": [HumanMessage(text, id=id)]}, config)
        assert any(saver.transcripts.values()), "The edit forks the transcript."
    assert texts(head(opened(tmp_path), "t")) == [message.text for message in state["messages"]]


class Profile(BaseModel):
    born: date
    token: SecretStr


@dataclass
class Place:
    city: str


class Runs:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_objects_in_the_store_are_data_and_a_bad_one_hides_no_other(folder):
    items, loop = InMemoryStore(), []
    loop.append(loop)
    value = {"content": "Hi", "at": datetime(2026, 3, 1, tzinfo=UTC), "tags": {"a"}, "home": Place("Porto")}
    items.put(("a",), "k", value | {"profile": Profile(born=date(1990, 1, 2), token="hush"), "run": Runs()})
    items.put(("a",), "endless", {"content": loop})
    save(folder / ITEMS, {**items._data, 7: None})
    store = opened(folder)
    [fact] = store.facts.scan(FactQuery())
    assert (fact.text, fact.metadata["at"], fact.metadata["tags"]) == (
        "Hi",
        "2026-03-01T00:00:00+00:00",
        ["a"],
    )
    assert (fact.metadata["home"], fact.metadata["profile"]["born"]) == ({"city": "Porto"}, "1990-01-02")
    assert "hush" not in repr(fact)
    assert not (folder.parent / "ran").exists()
    assert store.gaps() == [f"{folder / ITEMS}: left out 2 records that cannot be read."]


@pytest.mark.parametrize(
    ("name", "fails"),
    [(CHECKPOINTS, "threads"), (BLOBS, "threads"), (ITEMS, "facts"), (OPS, None), (VECTORS, None)],
)
def test_a_file_that_is_cut_short_is_named(folder, name, fails):
    save(folder / name, (folder / name).read_bytes()[:200])
    # With no owner in the metadata, each tier is asked who owns the other's records.
    for file in folder.iterdir():
        save(file, file.read_bytes().replace(b"user_id", b"unknown"))
    if fails:
        assert f"{folder / name}: the pickle is damaged" in run(fails, "list", exits=1).stderr
        intact = run("facts" if fails == "threads" else "threads", "list", "--json")
        assert json.loads(intact.stdout)
        assert intact.stderr.count(f"{folder / name}: the pickle is damaged") == 1
        assert str(folder / name) in run_json("status")["sources"][0]["details"][f"{fails}_problem"]
        assert [each["check"] for each in run_json("doctor", exits=3)["findings"]].count("unreadable") == 1
        assert fails == "facts" or run_json("facts", "show", "diet")
    else:
        assert run_json("threads", "list")
        assert run_json("facts", "list")
    [gap] = opened(folder).gaps()
    assert gap.startswith(f"{folder / name}: ")


def test_damage_gives_data_or_a_clear_error(folder):
    rng, store, read = random.Random(3), opened(folder), 0
    for name in (CHECKPOINTS, WRITES, BLOBS, OPS, ITEMS, VECTORS):
        whole = (folder / name).read_bytes()
        for _ in range(4):
            data = bytearray(whole)
            for _ in range(3):
                data[rng.randrange(len(data))] = rng.randrange(128)
            save(folder / name, bytes(data))
            with suppress(SourceError):
                list(store.facts.scan(FactQuery()))
                read += sum(len(store.threads.steps(t.id)) for t in store.threads.threads(ThreadQuery()))
        save(folder / name, whole)
    assert read


def test_a_folder_that_is_deleted_meanwhile_is_named(folder):
    with tierscope.open(folder) as workspace:
        assert list(workspace.threads.list())
        shutil.rmtree(folder)
        with pytest.raises(SourceError, match=r"\.langgraph_api: No such file"):
            list(workspace.threads.list())


def test_only_forget_speaks_of_erasing_and_it_claims_none(folder):
    assert "erase" not in run("facts", "delete", "diet", "--yes", exits=4).stderr
    said = run("forget", "--text", "vegetarian", "--yes", exits=1).stderr
    assert "No record was erased" in said
    assert "stop it and delete the folder" in said
