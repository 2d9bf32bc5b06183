"""The quick paths give exactly what building every fact and sorting them would."""

import io
import random
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tierscope
from support.chroma import ChromaAgent
from support.files import CHROMA_RELEASES
from tierscope.facts.files import export
from tierscope_backends.chroma import attach, newest, reader, row_order, rows
from tierscope_core.facts import FactPage, FactQuery, first_holding
from tierscope_core.forgetting import BLANK
from tierscope_core.settings import MetadataKeys, Settings
from tierscope_core.util.ids import fits

START = datetime(2025, 1, 1, tzinfo=UTC)
SORTS = ["age", "expiry", "owner", "collection"]
KEYS = [MetadataKeys(), MetadataKeys(created="when", owner="tenant", text="summary", ttl="keep_days")]


def spelled_time(rng):
    moment = START + timedelta(hours=rng.randrange(60), days=rng.choice([0, 0, 0, 30_000]))
    seconds = int(moment.timestamp())
    zoned = moment.astimezone(timezone(timedelta(hours=rng.randint(-12, 12))))
    numbers = [seconds, seconds + 0.000001, seconds * 1000, seconds * 1000.0, seconds * 10**6, str(seconds)]
    texts = [zoned.isoformat(), f"{moment:%Y-%m-%dT%H:%MZ}", f" {moment:%F %T}", f"{moment:%F}"]
    return rng.choice([*numbers, *texts, *texts, rng.choice(["", 0, "soon", "2025-02-30", True, [seconds]])])


def mixed_row(rng, number):
    times = ["created_at", "createdAt", "ts", "when", "expires_at", "expiration_date"]
    choices = {key: [spelled_time(rng)] for key in times} | {
        "ttl": [3600, "7200", "2d", 1_735_700_000, 0, "long"],
        "keep_days": [1, 0.5],
        "user_id": ["ana", "Ana", "Émile", 7, 7.0, "", True],
        "userId": ["bo", ["ana"]],
        "tenant": ["acme"],
        "type": ["fact", "Skill", "Note"],
        "tags": [["travel", "episode"], ["travel"], "work, preference"],
        "thread_id": ["t1", "t2"],
        "session_id": ["t1", 2],
        "data": ["Mem0 STRASSE", 3],
        "summary": ["a café", ""],
    }
    metadata = {key: rng.choice(values) for key, values in choices.items() if rng.random() < 0.4}
    document = rng.choice([None, "", "Straße 5", "CAFÉ 東京", "100% tea"])
    return f"{rng.choice('aZé東😀％')}-{number}", document, metadata or None


@pytest.fixture(scope="module")
def mixed_store(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("mixed"), random.Random(2)
    with ChromaAgent(folder) as agent:
        for name in ("notes", "Facts", "archive"):
            agent.add(name, [mixed_row(rng, number) for number in range(70)])
        agent.run("client.get_collection('notes').delete(where={'thread_id': 't2'})")
    return folder


@pytest.fixture(scope="module", autouse=True)
def small_chunks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows, "ROWS_PER_READ", 50)
        patch.setattr(rows, "IDS_PER_READ", 37)
        patch.setattr(newest, "IDS_PER_READ", 7)
        patch.setattr(reader, "LARGE", 0)
        patch.setattr(row_order, "FEW", 15)
        patch.setattr(newest, "WANTED", 20)
        yield


@pytest.fixture(scope="module")
def readers(mixed_store, small_chunks):
    opened = [attach(str(mixed_store), Settings(keys=keys)).facts for keys in KEYS]
    return [(facts, list(facts.scan(FactQuery()))) for facts in opened]


def seldom(*values):
    return st.sampled_from([None] * 3 * len(values) + list(values))


queries = st.builds(
    FactQuery,
    collection=seldom("notes", "Facts", "absent"),
    owner=seldom("ana", "7", "bo", "acme"),
    kind=seldom("semantic", "EPISODIC", "note", ""),
    expired_at=seldom(START + timedelta(hours=30), START + timedelta(days=20_000)),
    text=seldom("strasse", "café", "京", "%"),
    thread=seldom("t1", "2"),
    metadata=seldom(
        ("user_id", "7"), ("user_id", True), ("user_id", "ana"), ("tags", "travel"), ("keep_days", 1.0)
    ).map(lambda pair: (pair,) if pair else ()),
    sort=st.sampled_from(SORTS),
    reverse=st.booleans(),
)


@settings(max_examples=120)
@given(queries, st.sampled_from([0, 1]), st.integers(0, 9), st.sampled_from([None, 0, 3, 50]))
def test_a_page_is_a_slice_of_the_ordered_matches(readers, query, keys, offset, limit):
    facts, everything = readers[keys]
    expected = query.ordered(filter(query.matches, everything))
    assert facts.page(query, offset, limit) == FactPage(expected[offset:][:limit], len(expected))
    assert query.ordered(facts.scan(query)) == list(facts.in_order(query)) == expected


@pytest.mark.parametrize("keys", [0, 1])
@pytest.mark.parametrize(
    "words",
    [
        ["STRASSE"],
        ["ß", "5"],
        ["café", "京"],
        ["É 東京"],
        ["0% t"],
        ["a_c"],
        ['"'],
        ["mem0"],
        ["\udcff"],
        ["\0"],
    ],
)
def test_facts_are_found_by_their_words(readers, words, keys):
    facts, everything = readers[keys]
    assert facts.holding(words, 1000) == first_holding(everything, words, 1000)
    assert facts.outnumbers(len(everything) - 1)


@pytest.mark.parametrize("last", ["bo", " ", f"b{BLANK}"])
def test_the_one_fact_with_no_owner_is_counted(mixed_store, tmp_path, last):
    path = shutil.copy(mixed_store / "chroma.sqlite3", tmp_path)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("DELETE FROM embedding_metadata")
        connection.execute(
            "INSERT INTO embedding_metadata (id, key, string_value)"
            " SELECT id, 'user_id', iif(id = (SELECT max(id) FROM embeddings), ?, 'ana') FROM embeddings",
            [last],
        )
    assert attach(str(tmp_path), Settings()).facts.count_unowned(None) == (last != "bo")


@pytest.mark.parametrize("damage", ["", "DROP TABLE {0}", "UPDATE {0} SET rowid = rowid + 1000"])
@pytest.mark.parametrize("release", CHROMA_RELEASES)
def test_every_release_finds_words_and_owners(chroma_fixture, release, damage):
    folder = chroma_fixture(f"chroma-{release}").path
    with closing(sqlite3.connect(folder / "chroma.sqlite3")) as connection, connection:
        connection.execute(damage.format("embedding_fulltext_search"))
    facts = attach(str(folder), Settings()).facts
    everything = list(facts.scan(FactQuery()))
    for fact in everything:
        words, query = (fact.text or "none").upper().split()[-2:], FactQuery(owner=fact.owner)
        assert facts.holding(words, 1000) == first_holding(everything, words, 1000)
        assert list(facts.scan(query)) == list(filter(query.matches, everything))


@pytest.mark.parametrize("format", ["json", "csv"])
@pytest.mark.parametrize("owner", [None, "ana", "nobody"])
def test_an_export_on_two_cores_has_the_bytes_of_a_plain_one(mixed_store, monkeypatch, format, owner):
    monkeypatch.setattr(reader, "ROWS_PER_READ", 7)
    monkeypatch.setattr(export, "usable_cores", lambda: 2)
    with tierscope.open(mixed_store) as workspace:
        count = workspace.facts.export(forked := io.StringIO(), owner=owner, format=format)
        monkeypatch.delattr(reader.ChromaFacts, "batches")
        assert workspace.facts.export(plain := io.StringIO(), owner=owner, format=format) == count
    assert forked.getvalue() == plain.getvalue()


@pytest.mark.parametrize("inserted", ["2020-01-01", "2025-01-02", "2107-02-21", "2200-01-01"])
@pytest.mark.parametrize("keys", KEYS)
def test_the_newest_are_right_whenever_the_rows_were_inserted(mixed_store, tmp_path, inserted, keys):
    path = shutil.copy(mixed_store / "chroma.sqlite3", tmp_path)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(
            "UPDATE embeddings SET created_at = datetime(?, (id % 50) || ' hours')", [inserted]
        )
    facts = attach(str(tmp_path), Settings(keys=keys)).facts
    for query in (FactQuery(), FactQuery(collection="archive")):
        expected = query.ordered(facts.scan(query))
        for offset in range(40):
            assert facts.page(query, offset, 1) == FactPage([expected[offset]], len(expected))


@pytest.mark.parametrize(
    "junk",
    [
        "2025-01-32T10:00:00Z",
        "2025-01-02|2025-01-03",
        "2025-01-02T24:00:00",
        "2025-01-02T  10:00",
        "2025-01-02 10:00 zulu",
        4e14,
        -5,
    ],
)
def test_a_row_whose_time_only_looks_old_counts_from_its_insertion(tmp_path, mixed_store, junk):
    path = shutil.copy(mixed_store / "chroma.sqlite3", tmp_path)
    with closing(sqlite3.connect(path)) as connection, connection:
        column = "string_value" if isinstance(junk, str) else "int_value"
        [(rowid, wanted)] = connection.execute("SELECT id, embedding_id FROM embeddings ORDER BY id LIMIT 1")
        connection.execute("DELETE FROM embedding_metadata")
        insert = f"INSERT INTO embedding_metadata (id, key, {column}) VALUES (?, 'ts', ?)"
        connection.execute(insert, [rowid, junk])
        for hour, (other,) in enumerate(
            connection.execute("SELECT id FROM embeddings ORDER BY id").fetchall()[1:]
        ):
            moment = START + timedelta(hours=6 * hour)
            value = moment.isoformat() if isinstance(junk, str) else int(moment.timestamp())
            connection.execute(insert, [other, value])
        connection.execute("UPDATE embeddings SET created_at = '2200-01-01 00:00:00' WHERE id = ?", [rowid])
    assert attach(str(tmp_path), Settings()).facts.page(FactQuery(), 0, 1).facts[0].id == wanted


def test_the_first_page_of_a_large_store_does_not_order_it_all(mixed_store, monkeypatch):
    facts = attach(str(mixed_store), Settings()).facts
    expected = FactQuery().ordered(facts.scan(FactQuery()))
    monkeypatch.delattr(reader.RowOrders, "rowids")
    assert facts.page(FactQuery(), 0, 5).facts == expected[:5]


@pytest.mark.parametrize("query", [FactQuery(owner="7", kind="note"), FactQuery(text="100%", kind="note")])
def test_a_few_matches_are_paged_without_ordering_the_rest(mixed_store, monkeypatch, query):
    facts = attach(str(mixed_store), Settings()).facts
    expected = query.ordered(filter(query.matches, facts.scan(FactQuery())))
    monkeypatch.delattr(row_order.MetadataColumns, "created")
    assert expected
    assert facts.page(query, 0, None).facts == expected


@pytest.mark.parametrize("release", CHROMA_RELEASES)
def test_every_release_pages_in_every_order(chroma_fixture, release):
    facts = attach(str(chroma_fixture(f"chroma-{release}").path), Settings()).facts
    for query in (FactQuery(sort=sort) for sort in SORTS):
        expected = query.ordered(facts.scan(query))
        assert facts.page(query, 0, 3).facts == expected[:3]
        assert facts.page(query, 0, None).facts == expected


@pytest.mark.parametrize(
    ("fragment", "any_fit"), [("東-", 1), ("-12", 1), ("z-", 0), ("-", 0), ("%", 0), ("", 0), ("\udcff", 0)]
)
def test_an_id_is_found_by_its_start_or_end(readers, fragment, any_fit):
    facts, everything = readers[0]
    found = facts.find(fragment)
    assert FactQuery().ordered(found) == FactQuery().ordered(f for f in everything if fits(f.id, fragment))
    assert bool(found) == any_fit


def test_a_whole_id_is_found_in_each_collection_that_has_it(chroma_fixture):
    fixture = chroma_fixture()
    [twin] = [row["id"] for row in fixture.expected["collections"]["episodes"] if row["id"][:3] != "ep-"]
    found = attach(str(fixture.path), Settings()).facts.find(twin)
    assert [fact.collection for fact in found] == ["agent_facts", "episodes"]
