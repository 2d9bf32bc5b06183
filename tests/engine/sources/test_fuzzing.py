"""Real records, each with a part changed, either open or give a `TierscopeError`.

For a longer run: FUZZ_ROUNDS=500 FUZZ_SEED=7 pytest tests/engine/sources/test_fuzzing.py
"""

import io
import json
import os
import random
import shutil
import sqlite3
import traceback
from contextlib import closing, suppress
from pathlib import Path

import msgspec
import pytest
import yaml
from msgspec.msgpack import Ext

import tierscope
import tierscope_rules
from support import small_stores
from tierscope.probe.scenario import load_scenarios
from tierscope_backends.chroma.index_files import IndexFiles
from tierscope_backends.dynamodb import items
from tierscope_backends.events.mapping import EventMapping
from tierscope_core.errors import TierscopeError
from tierscope_core.settings import Settings

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "6"))
SEED = int(os.environ.get("FUZZ_SEED", "0"))
ODD = [
    *(None, True, 0, -1, 2**63 - 1, 1.5, 1e308, float("nan"), float("inf")),
    *(
        "",
        " ",
        "\0",
        "é" * 300,
        "9" * 5000,
        "{",
        "[" * 900 + "]" * 900,
        "0001-01-01T00:00+14:00",
        "9999-12-31",
    ),
    *("user", "tool", "remove", "ai", "text", "tool_use", "constructor", "99999999999d"),
    *([], [None], [[]], ["user", None], [{}], [1, "a"], {}, {"type": None}, {"type": "text"}, {"id": []}),
]


def mutated(tree, chance, odd=ODD):
    """A copy in which one node is replaced, removed, repeated or wrapped."""
    nodes = list(_nodes(tree, ()))
    path, node = chance.choice(nodes)
    other = chance.choice(nodes)[1]
    new = chance.choice([[chance.choice(odd)]] * 6 + [[], [other], [[node]], [node, node]])
    return next(iter(_replaced(tree, path, new)), None)


def _children(node):
    if isinstance(node, Ext):
        return [(0, msgspec.msgpack.decode(node.data))]
    return node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()


def _nodes(node, path):
    yield path, node
    with suppress(msgspec.DecodeError):
        children = list(_children(node))
        # A vector's numbers would outweigh all else.
        for key, child in children[-4:] if isinstance(node, list) else children:
            yield from _nodes(child, (*path, key))


def _replaced(node, path, new):
    if not path:
        return new
    pairs = [
        (key, item)
        for key, child in _children(node)
        for item in (_replaced(child, path[1:], new) if key == path[0] else [child])
    ]
    if isinstance(node, Ext):
        return [Ext(node.code, b"".join(msgspec.msgpack.encode(item) for _, item in pairs))]
    return [dict(pairs) if isinstance(node, dict) else [item for _, item in pairs]]


def garbled(data, chance):
    """Cut short, or with bytes that claim a length of gigabytes."""
    at = chance.randrange(len(data) or 1)
    patch = chance.choice(
        [b"\xdd\xff\xff\xff\xff", b"\xc9\x7f\xff\xff\xff", b"\xff" * 8, chance.randbytes(1)]
    )
    return data[:at] + (patch + data[at + len(patch) :] if chance.random() < 0.8 else b"")


def mutated_json(text, chance):
    return json.dumps(mutated(json.loads(text), chance, [*ODD, "\ud800", 10**400]))


def mutated_cell(data, chance):
    if not isinstance(data, bytes | str) or chance.random() < 0.1:
        return (
            garbled(data, chance)
            if isinstance(data, bytes)
            else chance.choice([None, -1, 1e300, "x", b"\xff"])
        )
    with suppress(ValueError):
        text = mutated_json(data, chance)
        return text if isinstance(data, str) else text.encode()
    with suppress(msgspec.DecodeError, TypeError):
        return msgspec.msgpack.encode(mutated(msgspec.msgpack.decode(data), chance))
    return chance.choice([value for value in ODD if isinstance(value, str)])


def mutate_database(path, places, chance):
    table, column, rows = chance.choice(places)
    with closing(sqlite3.connect(path)) as db, db, suppress(sqlite3.IntegrityError):
        db.execute("PRAGMA synchronous = OFF")
        rowid, data = chance.choice(db.execute(f"SELECT rowid, {column} FROM {table} {rows}").fetchall())
        db.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (mutated_cell(data, chance), rowid))


class Trials:
    """Runs calls, and keeps the faults by where they were raised."""

    def __init__(self):
        self.faults, self.answers = {}, 0

    def call(self, function, *arguments, **options):
        try:
            result = function(*arguments, **options)
        except TierscopeError:
            return None
        except Exception as error:
            frames = [
                frame for frame in traceback.extract_tb(error.__traceback__) if "tierscope" in frame.filename
            ]
            place = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames[:-4:-1])
            self.faults[place] = repr(error)[:120]
            return None
        self.answers += 1
        return result

    def shown(self, function, *arguments, **options):
        result = self.call(function, *arguments, **options)
        self.call(tierscope.to_json, result)
        return result

    def use(self, source):
        workspace = self.call(tierscope.open, source, on_warning=lambda _: None)
        if not workspace:
            return
        with workspace:
            threads, facts, plan = workspace.threads, workspace.facts, workspace.plan
            self.shown(workspace.status)
            self.shown(workspace.doctor)
            self.call(plan.forget, text="Porto", force=True)
            for fact in (self.shown(facts.list) or [])[:2]:
                self.shown(facts.show, fact.id)
                self.call(plan.facts.ttl, fact, "3d")
            self.call(facts.export, io.StringIO())
            for thread in (self.shown(threads.list) or [])[:2]:
                for read in (threads.show, threads.history, threads.context, threads.usage, threads.export):
                    self.shown(read, thread)
                self.shown(threads.search, "Porto")
                self.shown(workspace.why, thread, expect="I live in Porto.")
                self.call(plan.threads.repair, thread, force=True)
                self.call(plan.threads.compact, thread, keep=1, force=True)
                self.call(plan.threads.prune, thread, keep=1, force=True)


@pytest.fixture
def chance():
    return random.Random(SEED)


@pytest.fixture
def trials():
    return Trials()


def survived(trials):
    assert not trials.faults, "\n".join(f"{place}: {error}" for place, error in trials.faults.items())
    return trials.answers > 0


def each_copy(store, tmp_path):
    for number in range(ROUNDS):
        (folder := tmp_path / str(number)).mkdir()
        yield (shutil.copytree if store.is_dir() else shutil.copy)(store, folder / store.name)
        shutil.rmtree(folder)


NEWEST = "ORDER BY rowid DESC LIMIT 3"
CHECKPOINTS = [*[("checkpoints", "checkpoint", NEWEST)] * 4, ("checkpoints", "metadata", NEWEST)]
CHECKPOINTS += [("writes", "value", NEWEST), ("checkpoints", "parent_checkpoint_id", NEWEST)]
PLACES = {
    small_stores.checkpoints: CHECKPOINTS,
    small_stores.items: [("store", column, "") for column in ("value", "value", "created_at", "ttl_minutes")]
    + [("store_vectors", "embedding", "")],
    small_stores.requests: [*[("pieces", "data", "")] * 3, ("pieces", "refs", "WHERE refs NOT NULL")]
    + [("requests", column, "") for column in ("at", "messages", "reply", "owner", "model")],
}


@pytest.mark.parametrize("make", PLACES)
def test_rows(make, tmp_path, chance, trials):
    for path in each_copy(make(tmp_path, "Porto", None), tmp_path):
        mutate_database(path, PLACES[make], chance)
        trials.use(path)
    assert survived(trials)


@pytest.mark.parametrize("release", ["0.2.14", "1.3.6"])
def test_checkpoints_with_tool_calls_in_json_and_in_msgpack(
    release, langgraph_fixture, tmp_path, chance, trials
):
    store = langgraph_fixture(release).path
    with closing(sqlite3.connect(store)) as db, db:
        using_tools = (
            "SELECT min(thread_id) FROM checkpoints WHERE instr(checkpoint, CAST('ToolMessage' AS BLOB))"
        )
        for table in ("writes", "checkpoints"):
            db.execute(f"DELETE FROM {table} WHERE thread_id != ({using_tools})")
    for path in each_copy(store, tmp_path):
        mutate_database(path, CHECKPOINTS, chance)
        trials.use(path)
    assert survived(trials)


@pytest.mark.parametrize("make", [small_stores.events, small_stores.agent_file])
def test_json_files(make, tmp_path, chance, trials):
    for path in each_copy(make(tmp_path, "Porto", None), tmp_path):
        lines = path.read_text().splitlines()
        at = chance.randrange(len(lines))
        lines[at] = mutated_json(lines[at], chance)
        path.write_text("\n".join(lines))
        trials.use(path)
    assert survived(trials)


@pytest.mark.parametrize("make", [small_stores.items, small_stores.chroma])
def test_imports(make, tmp_path, unpacked_fixtures, chance, trials):
    with tierscope.open(make(tmp_path, "Porto", unpacked_fixtures), on_warning=lambda _: None) as workspace:
        workspace.facts.export(export := io.StringIO())
        row = json.loads(export.getvalue())[0] | {"id": "new"}
        for _ in range(ROUNDS * 2):
            (tmp_path / "rows.json").write_text(mutated_json(json.dumps(row), chance))
            if plan := trials.shown(workspace.plan.facts.import_file, tmp_path / "rows.json", replace=True):
                trials.call(workspace.apply, plan)
                trials.shown(workspace.facts.list, limit=3)
    assert survived(trials)


def test_chroma_index_files(chroma_fixture, chance, trials, monkeypatch):
    monkeypatch.setattr("tierscope_backends.chroma.index_files.sleep", lambda _: None)
    folder = min(chroma_fixture().path.glob("*/index_metadata.pickle")).parent
    ids = list(IndexFiles(folder).labels())[:20]
    for _ in range(ROUNDS * 3):
        file = folder / chance.choice(["header.bin", "header.bin", "index_metadata.pickle", "length.bin"])
        whole = file.read_bytes()
        file.write_bytes(garbled(whole[:200], chance) + whole[200:] * (chance.random() < 0.8))
        trials.call(IndexFiles(folder).vectors, ids, normalised=True)
        file.write_bytes(whole)
    assert survived(trials)


def typed(value):
    """As DynamoDB gives it. The service checks the tags, so only the content varies."""
    if isinstance(value, dict):
        return {"M": {name: typed(each) for name, each in value.items()}}
    if isinstance(value, list):
        return {"L": [typed(each) for each in value]}
    if isinstance(value, bool | str | None):
        return {"NULL": True} if value is None else {"S" if isinstance(value, str) else "BOOL": value}
    return {"N": str(value) if abs(value) < 1e125 else "9.9E+125"}


def test_dynamodb_items(tmp_path, chance, trials):
    lines, mapping = (
        small_stores.events(tmp_path, "Porto", None).read_text().splitlines(),
        EventMapping(Settings()),
    )

    def read(item):
        assert items.from_driver(items.for_driver(item)) == item
        event = mapping.read(items.plain(item), "1")
        return mapping.fact(event, id="1", collection="c", source="s"), event.message

    for _ in range(ROUNDS * 20):
        if item := typed(mutated(json.loads(chance.choice(lines)), chance)).get("M"):
            trials.shown(read, item)
    assert survived(trials)


def mutated_yaml(source, file, chance):
    text = yaml.safe_dump(mutated(yaml.safe_load(source), chance)).encode()
    file.write_bytes(garbled(text, chance) if chance.random() < 0.1 else text)
    return file


def test_rules(tmp_path, chance, trials):
    starters = sorted(Path(tierscope_rules.__file__).parent.glob("starters/*.yaml"))
    store = small_stores.items(tmp_path, "Porto", None)
    for _ in range(ROUNDS * 2):
        file = mutated_yaml(chance.choice(starters).read_text(), tmp_path / "rules.yaml", chance)
        with tierscope.open(store, rules=file, on_warning=lambda _: None) as workspace:
            trials.call(workspace.rules.plan)
    assert survived(trials)


def test_settings(tmp_path, chance, trials):
    store = small_stores.events(tmp_path, "Porto", None)
    settings = """{version: 1, model: gpt-4o, window: 8192, keep_undo: 30d, home: home, rules: rules.yaml,
        sources: [a.jsonl], owner: {metadata_key: user_id, thread_pattern: '(t)', state_key: a.b},
        keys: {created: ts, expires: ttl}, events: {text: content, time: ts, facts: {kind: [fact]}}}"""
    for _ in range(ROUNDS):
        mutated_yaml(settings, tmp_path / "tierscope.yaml", chance)
        trials.use(store)
    assert survived(trials)


def test_probe_scenarios(tmp_path, chance, trials):
    shipped = sorted(Path(tierscope.__file__).parent.glob("probe/scenarios/*.yaml"))
    for _ in range(ROUNDS * 5):
        file = mutated_yaml(chance.choice(shipped).read_text(), tmp_path / "s.yaml", chance)
        trials.call(load_scenarios, [file])
    assert survived(trials)
