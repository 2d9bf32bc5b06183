"""A real `chroma run`, with an agent's own client beside tierscope."""

import itertools
import json
import random
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

import tierscope
from support.chroma import ServedDatabase, chroma_run, embed, server_port
from support.cli import run, run_json
from support.servers import free_port
from tierscope_backends.chroma import attach
from tierscope_backends.chroma.server import connection
from tierscope_backends.chroma.server.connection import TOKEN_VARIABLES
from tierscope_backends.chroma.server.writer import ServerWriter
from tierscope_core.errors import Incomplete, Refused, SourceError
from tierscope_core.facts import FactQuery
from tierscope_core.settings import Settings

SECRET = "open-sesame"


def opened(*sources):
    return tierscope.open(sources, embedder="support.chroma:embed")


def add(collection, numbers):
    texts = [f"Note {n} about tea" for n in numbers]
    metadatas = [{"user_id": "ann", "n": n, "ts": 1.7e9 + random.Random(n).random() * 1e7} for n in numbers]
    collection.add(
        ids=[f"n{n}" for n in numbers], documents=texts, metadatas=metadatas, embeddings=embed(texts)
    )


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    for name in TOKEN_VARIABLES:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def served():
    served = ServedDatabase()
    served.notes = served.client.create_collection("notes", embedding_function=None)
    add(served.notes, range(25))
    return served


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr("tierscope_backends.chroma.server.source.PAGE", 10)


@contextmanager
def gateway(answer):
    """A proxy in front of the server. `answer` gives a status and a body, or None to pass a request on."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.asked = json.loads(body or "{}")
            if (reply := answer(self)) is None:
                url = f"http://127.0.0.1:{server_port()}{self.path.removeprefix('/chroma')}"
                passed = http.request(self.command, url, content=body)
                reply = passed.status_code, passed.text
            self.send_response(reply[0])
            self.end_headers()
            self.wfile.write(reply[1].encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with (
        httpx.Client(headers={"Content-Type": "application/json"}) as http,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy,
    ):
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}/chroma"
        finally:
            proxy.shutdown()


def test_a_server_gives_the_facts_that_its_folder_gives(chroma_fixture, small_pages):
    def listed(source):
        facts = run_json("facts", "list", "-s", source)
        return sorted(
            json.dumps([f["id"], f["text"], f["owner"], f["metadata"]], sort_keys=True) for f in facts
        )

    folder = chroma_fixture().path
    assert listed(ServedDatabase(folder).url) == listed(folder)


def test_deleting_every_kind_of_row_is_undone_roughly_under_cosine(chroma_fixture, small_pages):
    served = ServedDatabase(chroma_fixture().path)
    served.client.get_collection("episodes").add(ids=["picture"], embeddings=embed(["x"]), uris=["a.png"])
    before = served.content()
    with opened(served.url) as ws:
        plan = ws.plan.facts.delete(ws.facts.scan())
        assert plan.undo == "roughly"
        ws.apply(plan)
        assert served.content() == {}
        ws.apply(ws.plan.undo())
    assert served.content() == before


@pytest.mark.parametrize(
    ("first", "then"),
    [(["a", "b"], "c"), ("c", [1, 2]), (["a", "b"], None), (["a"], ["b"]), (1, 1.0), (1, True)],
)
def test_a_value_can_change_its_type(served, first, then):
    served.notes.update(ids=["n1"], metadatas=[{"key": first}])
    before = served.content()
    with opened(served.url) as ws:
        ws.apply(ws.plan.facts.edit("n1", metadata={"key": then}))
        assert repr(served.notes.get(ids=["n1"])["metadatas"][0].get("key")) == repr(then)
        ws.apply(ws.plan.undo())
    assert served.content() == before


def test_a_text_given_to_a_row_that_had_none_is_taken_away_by_undo(served):
    served.notes.add(ids=["bare"], embeddings=embed(["x"]), metadatas=[{"n": 1}])
    before = served.content()
    with opened(served.url) as ws:
        ws.apply(ws.plan.facts.edit("bare", text="Now it has words"))
        ws.apply(ws.plan.undo())
    assert served.content() == before


def test_the_stored_embedder_is_never_built(served, monkeypatch):
    from chromadb.utils.embedding_functions import DefaultEmbeddingFunction

    add(served.client.create_collection("usual"), [99])
    built = []
    monkeypatch.setattr(DefaultEmbeddingFunction, "build_from_config", built.append)
    with opened(served.url) as ws:
        ws.apply(ws.plan.facts.pin("n99"))
        assert ws.facts.get("n99").pinned
    assert built == []


def test_an_agent_keeps_writing_and_querying_while_facts_are_changed(served):
    done = threading.Event()

    def agent():
        for n in itertools.count(100):
            add(served.notes, [n])
            found = served.notes.query(embed(["tea"]), where={"user_id": "ann"}, n_results=5)
            assert len(found["ids"][0]) == 5
            if done.wait(0.01):
                break
        return n - 99

    with ThreadPoolExecutor() as pool, opened(served.url) as ws:
        running = pool.submit(agent)
        try:
            ws.apply(ws.plan.facts.add("notes", "Bob sails to Tartu", id="new", owner="bob"))
            ws.apply(ws.plan.facts.edit("n3", text="Ann rides a zebra"))
            ws.apply(ws.plan.facts.delete("n4"))
            ws.apply(ws.plan.undo())
        finally:
            done.set()
        assert running.result() + 26 == served.notes.count()
    nearest = served.notes.query(embed(["Bob sails to Tartu", "Ann rides a zebra"]), n_results=1)
    assert nearest["ids"] == [["new"], ["n3"]]


def test_a_scan_skips_no_row_when_the_agent_deletes_meanwhile(served, small_pages):
    with opened(served.url) as ws:
        facts = ws.facts.scan()
        first = [next(facts).id for _ in range(8)]
        served.notes.delete(ids=first)
        assert sorted([*first, *(fact.id for fact in facts)]) == sorted(f"n{n}" for n in range(25))


@pytest.mark.parametrize("page", [10, 1000])
def test_the_version_rests_and_then_moves_with_each_kind_of_change(served, monkeypatch, page):
    monkeypatch.setattr("tierscope_backends.chroma.server.source.PAGE", page)
    turns = 3 if page == 10 else 1
    with closing(attach(served.url, Settings())) as store:

        def settled():
            return [store.version() for _ in range(turns)][-1]

        for change in (
            lambda: served.notes.update(ids=["n13"], metadatas=[{"n": -1}]),
            lambda: add(served.notes, [70]),
            lambda: served.notes.delete(ids=["n2"]),
            lambda: (served.notes.delete(ids=["n3"]), add(served.notes, [71])),
        ):
            before = settled()
            assert settled() == before
            change()
            assert settled() != before
        assert "n71" in [fact.id for fact in store.facts.page(FactQuery(), 0, 50).facts]


@contextmanager
def failing_after_one_batch(monkeypatch, instead=None):
    send, sent = ServerWriter.send, []

    def flaky(writer, batch):
        if sent:
            raise SourceError("The server went away.")
        sent.append(send(writer, batch))
        if instead:
            instead()

    with monkeypatch.context() as patch, pytest.raises(Incomplete, match="cut short"):
        patch.setattr(ServerWriter, "send", flaky)
        yield


@pytest.mark.parametrize("way", ["finish", "undo"])
def test_a_write_that_is_cut_short_can_be_finished_or_undone(served, small_pages, monkeypatch, way):
    before = served.content()
    with opened(served.url) as ws, failing_after_one_batch(monkeypatch):
        ws.apply(ws.plan.facts.delete(ws.facts.scan()))
    assert served.notes.count() == 15
    with opened(served.url) as ws:
        [operation] = ws.journal.list()
        assert operation.status == "partial"
        if way == "finish":
            ws.apply(ws.plan.finish(operation.id))
            assert (served.notes.count(), ws.journal.list()[0].status) == (0, "applied")
        ws.apply(ws.plan.undo())
    assert served.content() == before


def test_an_undo_that_is_cut_short_can_be_run_again(served, small_pages, monkeypatch):
    before = served.content()
    with opened(served.url) as ws:
        ws.apply(ws.plan.facts.delete(ws.facts.scan()))
        with failing_after_one_batch(monkeypatch):
            ws.apply(ws.plan.undo())
        ws.apply(ws.plan.undo())
    assert served.content() == before


def test_a_row_that_the_agent_changes_between_batches_is_kept(served, small_pages, monkeypatch):
    with opened(served.url) as ws:
        with failing_after_one_batch(monkeypatch, lambda: served.notes.update(["n12"], metadatas=[{"n": 0}])):
            ws.apply(ws.plan.facts.delete(ws.facts.scan()))
        plan = ws.plan.undo()
        assert "n12" in plan.warnings[0]
        ws.apply(plan)
        assert (served.notes.count(), ws.facts.get("n12").metadata["n"]) == (25, 0)


def test_the_agents_write_to_another_field_survives_an_edit_and_an_undo(served):
    def agent_writes_first(request):
        if request.path.endswith("/update") and (field := next(fields)):
            served.notes.update(ids=request.asked["ids"], metadatas=[{field: True}])

    fields, before = iter(["seen", None, "seen"]), served.notes.get(ids=["n1", "n2"])["metadatas"]
    with gateway(agent_writes_first) as base, opened(f"{base}?database={served.name}") as ws:
        ws.apply(ws.plan.facts.edit("n1", text="Coffee", metadata={"n": -1}))
        ws.apply(ws.plan.facts.edit("n2", text="Coffee", metadata={"n": -1, "new": 1}))
        ws.apply(ws.plan.undo())
    got = served.notes.get(ids=["n1", "n2"])
    assert got["documents"] == ["Coffee", "Note 2 about tea"]
    assert [(each["n"], each["seen"]) for each in got["metadatas"]] == [(-1, True), (2, True)]
    assert got["metadatas"][1].keys() == {*before[1], "seen"}


def test_no_request_has_more_rows_than_chroma_cloud_takes(served, tmp_path):
    def quota(request):
        kinds.add(request.path.rpartition("/")[2])
        rows = max(request.asked.get("limit") or 0, len(request.asked.get("ids") or ()))
        is_unbounded = request.path.endswith("/get") and not rows
        return (422, '{"error": "ChromaError"}') if rows > 300 or is_unbounded else None

    add(served.notes, range(25, 320))
    kinds, export = set(), tmp_path / "facts.json"
    with gateway(quota) as base, opened(f"{base}?database={served.name}") as ws:
        with export.open("w", encoding="utf-8") as file:
            ws.facts.export(file)
        export.write_text(export.read_text(encoding="utf-8").replace('"ann"', '"bob"'), encoding="utf-8")
        ws.apply(ws.plan.facts.import_file(export, replace=True))
        ws.apply(ws.plan.facts.delete(ws.facts.scan()))
        ws.apply(ws.plan.undo())
        assert [fact.owner for fact in ws.facts.list()] == ["bob"] * 320
        ws.apply(ws.plan.forget(owner="bob"))
    assert served.notes.count() == 0
    assert kinds >= {"get", "add", "update", "delete"}


def test_rules_archive_facts_on_a_server_and_bring_them_back(served, tmp_path):
    before, rules = served.content(), tmp_path / "rules.yaml"
    rules.write_text(
        "version: 1\nrules: [{name: old, where: {metadata: {n: 3}}, expire: {after: 1d, then: archive}}]"
    )
    done = run_json("rules", "apply", "-s", served.url, "-r", rules, "--yes")
    assert ([action["fact"] for action in done["actions"]], served.notes.count()) == (["n3"], 24)
    run("archive", "restore", "n3", "-s", served.url, "--yes")
    assert served.content() == before


def test_an_undo_is_refused_against_another_database(served):
    operation = run_json("facts", "pin", "n1", "-s", served.url, "--yes")["operation"]
    assert "not attached" in run("undo", operation, "-s", ServedDatabase().url, "--yes", exits=4).output
    respelled = f"HTTP://127.0.0.1:{served.port}/api/v2/?database={served.name}&tenant=default_tenant"
    run("undo", operation, "-s", respelled, "--yes")


def test_forget_says_what_a_server_may_still_hold(served):
    with opened(served.url) as ws:
        outcome = ws.apply(ws.plan.forget(text="note 7 about"))
    assert "write-ahead log" in " ".join(outcome.notes)
    assert served.notes.count() == 24


@pytest.mark.parametrize(
    ("header", "value"), [("Authorization", f"Bearer {SECRET}"), ("X-Chroma-Token", SECRET)]
)
def test_the_token_is_sent_and_never_shown_or_kept(served, monkeypatch, tmp_path, header, value):
    monkeypatch.setenv("TIERSCOPE_HOME", str(tmp_path))

    def answer(request):
        if request.headers[header] != value:
            return 401, "{}"
        if request.path.endswith("/delete"):
            return 403, "{}"
        return (500, f"bad header {value}") if request.path.endswith("/add") else None

    with gateway(answer) as base:
        source = ("-s", f"{base}?database={served.name}")
        assert "wants a token" in run("facts", "list", *source, exits=1).output
        monkeypatch.setenv("TIERSCOPE_CHROMA_TOKEN", SECRET)
        adding = ("--collection", "notes", "--text", "Hi", "--embedder", "support.chroma:embed")
        shown = [
            run("status", *source).output,
            run("facts", "pin", "n1", *source, "--yes").output,
            run("facts", "delete", "n1", *source, "--yes", exits=4).output,
            run("facts", "add", *adding, *source, "--yes", exits=1).output,
        ]
    assert "bad header" in shown[-1]
    assert SECRET not in "".join(shown)
    assert not [file for file in tmp_path.rglob("*.db*") if SECRET.encode() in file.read_bytes()]


@pytest.mark.parametrize(
    "url", ["http://me:{}@127.0.0.1:{}", "http://127.0.0.1:{1}?token={0}", "http://me:{}/{}"]
)
def test_a_secret_in_the_url_is_refused_and_not_repeated(url):
    assert SECRET not in run("status", "-s", url.format(SECRET, server_port()), exits=1).output


def test_each_wrong_address_gets_its_own_cause(monkeypatch):
    def error(url):
        with opened(url) as ws, pytest.raises(SourceError) as raised:
            ws.facts.list()
        return str(raised.value)

    assert "cannot be reached" in error(f"http://127.0.0.1:{free_port()}")
    assert 'no database "nope"' in error(f"http://127.0.0.1:{server_port()}?database=nope")
    with gateway(lambda _: (200, "<html>Welcome</html>")) as url:
        assert "does not answer as a Chroma server" in error(url)
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "did not answer in time" in error(f"http://127.0.0.1:{silent.getsockname()[1]}")


def test_a_server_that_stalls_is_given_up_on_and_then_used_again(served, monkeypatch):
    answering = threading.Event()
    answering.set()
    with gateway(lambda _: answering.wait() and None) as base, opened(f"{base}?database={served.name}") as ws:
        assert len(ws.facts.list()) == 25
        answering.clear()
        with monkeypatch.context() as patch, pytest.raises(SourceError, match="in time"):
            patch.setattr(connection, "READ_SECONDS", 0.1)
            threading.Timer(1, answering.set).start()
            ws.facts.list()
        assert len(ws.facts.list()) == 25


def test_a_served_folder_names_its_server_survives_a_restart_and_can_be_scrubbed(chroma_fixture):
    folder, port = chroma_fixture().path, free_port()
    with opened(f"http://127.0.0.1:{port}") as ws:
        with chroma_run(folder, port):
            facts = ws.facts.list()
            with (
                opened(folder) as direct,
                pytest.raises(Refused, match=f"safe way.* -s http://127.0.0.1:{port}"),
            ):
                direct.plan.facts.add("agent_facts", "Tea")
        with pytest.raises(SourceError, match="cannot be reached"):
            ws.facts.list()
        with chroma_run(folder, port):
            assert ws.facts.list() == facts
            ws.apply(ws.plan.forget(text="One value of every"))
            with opened(folder) as direct:
                direct.apply(direct.plan.forget(text="One value of every", accept=["chroma-vectors"]))
            assert b"One value of every" not in (folder / "chroma.sqlite3").read_bytes()
            assert len(ws.facts.list()) == len(facts) - 1


def test_chromadb_is_not_imported_until_the_server_is_asked():
    code = "import sys, tierscope; tierscope.open([sys.argv[1]]); sys.exit('chromadb' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, f"http://127.0.0.1:{server_port()}"], check=True)
