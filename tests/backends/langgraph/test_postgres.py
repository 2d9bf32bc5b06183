"""What is particular to a server. The recorded answers and the write recipes are tested beside SQLite's."""

import os
import signal
import sys

import psycopg
import pytest
from langgraph.checkpoint.postgres import PostgresSaver, ShallowPostgresSaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.types import Send

import tierscope
from support import graphs
from support.files import AES_KEY
from support.postgres import PASSWORD, checkpoint_rows, sql
from tierscope.sources.locations import without_password
from tierscope_backends.langgraph import attach
from tierscope_core.errors import Refused, SourceError, TierscopeError
from tierscope_core.settings import Settings


def talk(url, *texts, serde=None, **config):
    with psycopg.connect(url, autocommit=True) as connection:
        saver = PostgresSaver(connection, serde=serde)
        saver.setup()
        graph = graphs.line(agent=graphs.echo).compile(checkpointer=saver)
        graphs.talk(graph, *texts, **config)
        return [m.content for m in graph.get_state(graphs.config()).values.get("messages", [])]


@pytest.fixture
def url(postgres_url):
    talk(postgres_url, "I live in Oslo", user_id="ann", city="Oslo")
    return postgres_url


def first_text(source):
    with tierscope.open(source) as ws:
        return ws.threads.show("t").messages[0].text


def test_every_spelling_of_a_url_names_the_same_store(url, postgres_server, monkeypatch):
    spellings = [
        url.replace("postgresql", s) for s in ("postgres", "postgresql+psycopg", "postgresql+asyncpg")
    ]
    spellings += [f"{url}?ssl=disable&schema=public", "postgresql://"]
    given = {"HOST": "localhost", "PORT": postgres_server.port, "USER": "agent", "PASSWORD": PASSWORD}
    for name, value in {**given, "DATABASE": url.rpartition("/")[2]}.items():
        monkeypatch.setenv(f"PG{name}", str(value))
    stores = [attach(spelling, Settings()) for spelling in spellings]
    assert len({store.identity for store in stores}) == 1
    for store in stores:
        assert store.kind == "langgraph-postgres"
        assert PASSWORD not in store.location + store.identity
        store.close()


def test_a_schema_is_a_store_of_its_own(url):
    sql(url, "CREATE SCHEMA bots")
    other = f"{url}?options=-csearch_path%3Dbots"
    talk(other, "Elsewhere")
    assert first_text(other) == first_text(f"{url}?schema=bots") == "Elsewhere"
    with tierscope.open(other) as ws:
        operation = ws.apply(ws.plan.threads.delete("t")).operation
    with tierscope.open(url) as ws, pytest.raises(TierscopeError, match="bots"):
        ws.apply(ws.plan.undo(operation))
    assert first_text(url) == "I live in Oslo"
    with pytest.raises(SourceError, match=r"They are in bots, public: add \?schema="):
        first_text(f"{url}?schema=none")


def test_a_select_grant_reads_and_is_refused_a_write(url):
    sql(url, f"CREATE ROLE looker LOGIN PASSWORD '{PASSWORD}'")
    sql(url, "GRANT SELECT ON ALL TABLES IN SCHEMA public TO looker")
    with tierscope.open(url.replace("agent", "looker")) as ws:
        assert list(ws.threads.search("Oslo"))
        assert sql(url, "SELECT DISTINCT state FROM pg_stat_activity WHERE usename = 'looker'") == [("idle",)]
        with pytest.raises(Refused, match="read-only for this user"):
            ws.plan.threads.delete("t")


def test_no_password_shows_in_an_error_or_a_fix(url):
    wrong = url.replace(PASSWORD, "hun/ter@2%")
    for source in (wrong, wrong.replace("agent:", "agent?password=").replace("//", "//["), f"{wrong}?odd=1"):
        with pytest.raises(SourceError) as raised:
            first_text(source)
        assert "hun" not in str(raised.value)
    named_in_a_fix = without_password(f"{wrong}?password=hunter&schema=bots")
    assert named_in_a_fix == f"{url.replace(f':{PASSWORD}', '')}?schema=bots"


def test_a_missing_driver_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(SourceError, match=r"pip install 'tierscope\[postgres]'"):
        attach("postgresql://", Settings())


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_shallow_saver_is_named(postgres_url):
    with ShallowPostgresSaver.from_conn_string(postgres_url) as saver:
        saver.setup()
    with pytest.raises(SourceError, match="ShallowPostgresSaver"):
        first_text(postgres_url)


def test_a_stopped_server_is_an_error_and_the_next_call_reconnects(url, postgres_server):
    with tierscope.open(url) as ws:
        postgres_server.stop()
        try:
            with pytest.raises(SourceError, match="server is running"):
                ws.threads.list()
        finally:
            postgres_server.start()
        assert ws.threads.get("t").owner == "ann"


def test_a_slow_server_is_an_error_and_a_busy_table_refuses_a_write(url):
    with tierscope.open(f"{url}?timeout=0.5") as ws:
        plan = ws.plan.threads.delete("t")
        with psycopg.connect(url) as other:
            other.execute("LOCK checkpoints IN ROW EXCLUSIVE MODE")
            with pytest.raises(Refused, match="Nothing was changed"):
                ws.apply(plan)
            other.execute("LOCK checkpoints")
            with pytest.raises(SourceError, match=r"more than 0\.5 s"):
                ws.threads.list()


def test_a_connection_that_hangs_is_replaced(url):
    with tierscope.open(f"{url}?timeout=0.5") as ws:
        ours = "datname = current_database() AND application_name = 'tierscope'"
        ((process,),) = sql(url, f"SELECT pid FROM pg_stat_activity WHERE {ours}")
        os.kill(process, signal.SIGSTOP)
        try:
            assert [thread.id for thread in ws.threads.list()] == ["t"]
        finally:
            os.kill(process, signal.SIGCONT)


def test_new_checkpoints_and_changes_in_place_are_followed(url):
    with tierscope.open(url) as ws:
        assert len(ws.threads.history("t")) == 3
        talk(url, "More")
        assert len(ws.threads.history("t")) == 6
        moved = "decode(replace(encode(blob, 'escape'), 'Oslo', 'Rome'), 'escape')"
        sql(url, f"UPDATE checkpoint_blobs SET blob = {moved}")
        timeline = ws.threads.timeline("t")
        assert timeline.messages_at(timeline.snapshots[-1].id)[0].text == "I live in Rome"


def test_pages_and_filters_lose_no_thread(url, monkeypatch):
    monkeypatch.setattr("tierscope_backends.langgraph.postgres_tables._FIRST_PAGE", 2)
    for thread, owner in (("b1", "Ann"), ("a2", "anna"), ("c3", "bob"), ("d4", "ann")):
        talk(url, "Hi", thread=thread, user_id=owner)
    with tierscope.open(url) as ws:
        assert [t.id for t in ws.threads.list()] == ["d4", "c3", "a2", "b1", "t"]
        assert [t.id for t in ws.threads.list(owner="ann")] == ["d4", "t"]
        assert ws.threads.get("3").id == "c3"


def test_an_encrypted_thread_stays_encrypted(postgres_url, monkeypatch):
    serde = EncryptedSerializer.from_pycryptodome_aes(key=AES_KEY.encode())
    talk(postgres_url, "I live in Oslo", serde=serde)
    with tierscope.open(postgres_url) as ws:
        assert "LANGGRAPH_AES_KEY" in ws.threads.show("t").unreadable
    monkeypatch.setenv("LANGGRAPH_AES_KEY", AES_KEY)
    with tierscope.open(postgres_url) as ws:
        ws.apply(ws.plan.threads.edit("t", "#1", "Oslo or Rome"))
        ws.apply(ws.plan.forget(text="oslo"))
    assert talk(postgres_url, "More", serde=serde)[0] == "[forgotten] or Rome"
    assert "Rome" not in str(checkpoint_rows(postgres_url))


def test_forget_reaches_inline_values_metadata_and_orphaned_blobs(url):
    inline = """jsonb_set(checkpoint, '{channel_values,summary}', '"In Oslo"')"""
    sql(url, f"UPDATE checkpoints SET checkpoint = {inline}")
    sql(url, r"INSERT INTO checkpoint_blobs VALUES ('gone', '', 'note', '1', 'msgpack', '\244Oslo')")
    with tierscope.open(url) as ws:
        outcome = ws.apply(ws.plan.forget(text="oslo"))
        assert ws.threads.show("t").state["summary"] == "In [forgotten]"
    assert "Oslo" not in str(checkpoint_rows(url))
    assert "write-ahead log" in tierscope.to_json(outcome)
    assert {each.where.partition(":")[0] for each in outcome.receipt.erased} == {"postgresql"}


def test_the_layout_of_saver_2_0_is_read_and_pruned_with_its_sends(url):
    sql(url, "ALTER TABLE checkpoint_writes DROP task_path")
    sql(url, """UPDATE checkpoints SET checkpoint = checkpoint - 'channel_values' || '{"v": 1}'""")
    with tierscope.open(url) as ws:
        head = ws.threads.show("t")
        kind, blob = PostgresSaver.serde.dumps_typed(Send("work", {}))
        send = "INSERT INTO checkpoint_writes VALUES ('t', '', %s, 'task', 0, '__pregel_tasks', %s, %s)"
        sql(url, send, [head.parent, kind, blob])
        ws.apply(ws.plan.threads.prune("t", keep=1, force=True))
        pruned = ws.threads.show("t")
        assert (pruned.next, pruned.messages, ws.threads.get("t").snapshots) == (("work",), head.messages, 2)
