"""What the database finds and orders is exactly what decoding every item would give."""

import json
import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.langgraph_store import real_store
from support.postgres import sql
from tierscope_backends.langgraph import attach
from tierscope_backends.langgraph.store import order, rows
from tierscope_core.facts import FactPage, FactQuery, first_holding
from tierscope_core.forgetting import BLANK
from tierscope_core.settings import MetadataKeys, Settings

START = datetime(2025, 1, 1, tzinfo=UTC)
SETTINGS = [Settings(), Settings(keys=MetadataKeys(created="when", owner="tenant"), timezone="Asia/Tokyo")]
OWNERS = ["ana", "Ana", "Émile", "7", 'o"b\\r/', "a_%"]
NAMESPACES = ["docs", "acme.bo", "acme.ana", "users.ana.notes", *(f"memories.{owner}" for owner in OWNERS)]
TEXTS = ["Straße 5", "CAFÉ 東京 😀", "100% tea", 'say "hi"\nto a/b', "ПРИВЕТ ﬁrst", "", 3]
WORDS = [
    "strasse",
    "é 東",
    "😀",
    "%",
    '"hi"\nto a/',
    "привет",
    "FIRST",
    "size: 1e-05",
    "1e-05",
    "[1, 2",
    "\udcff",
]


def spelled_time(rng):
    moment = START + timedelta(hours=rng.randrange(400), days=rng.choice([0, 0, 0, 30_000]))
    seconds = int(moment.timestamp())
    zoned = moment.astimezone(timezone(timedelta(hours=rng.randint(-12, 12))))
    numbers = [seconds, seconds + 0.000001, seconds * 1000, seconds * 1000.0, seconds * 10**6, str(seconds)]
    texts = [zoned.isoformat(), f"{moment:%FT%TZ}", f" {moment:%F %T}", f"{moment:%F}", f"{moment:%FT%T.5}"]
    junk = [
        "",
        0,
        -5,
        4e14,
        "soon",
        "2025-02-30",
        "2025-01-02T24:00:00",
        "2025-01-02|",
        True,
        None,
        [seconds],
    ]
    return rng.choice([*numbers, *texts, *texts, *rng.sample(junk, 3)])


def mixed_value(rng):
    choices = {
        key: [spelled_time(rng)] for key in ("created_at", "Created-At", "ts", "when", "expires_at")
    } | {
        "user_id": [*OWNERS, 7, 7.0, "", " ", True, f"an{BLANK}"],
        "userId": ["bo", ["ana"]],
        "tenant": ["acme"],
        "type": ["fact", "Skill"],
        "thread_id": ["t1", 2],
        "text": TEXTS,
        "content": [{"content": text, "time": spelled_time(rng)} for text in TEXTS],
        "size": [0.00001, [1, 2]],
    }
    value = {key: rng.choice(values) for key, values in choices.items() if rng.random() < 0.25}
    if rng.random() < 0.03:
        value["deep"] = json.loads("[" * 110 + "]" * 110)
    return value if rng.random() < 0.97 else rng.choice([[value], "text", None])


def mixed_rows(rng, is_sqlite):
    for number in range(240):
        text = json.dumps(mixed_value(rng), ensure_ascii=rng.random() < 0.3)
        put_at = START + timedelta(hours=rng.randrange(500), days=rng.choice([0] * 20 + [40_000]))
        value, time = text, rng.choice([put_at] * 30 + [None])
        if is_sqlite:
            odd = [
                b"\xff{",
                text[:-1],
                text[:-1] + ', "n": NaN}',
                text[:-1] + ', "ts": 5, "t\\u0073": 1900000000}',
            ]
            value = rng.choice([text, text.replace("/", "\\/"), *[text.encode()] * 8, rng.choice(odd)])
            time = time and rng.choice([*[f"{time:%F %T}"] * 8, f"{time:%F %T}.250000+00:00", "junk", 1.8e9])
        yield rng.choice(NAMESPACES), f"{rng.choice('aZé東😀％')}-{number}", value, time


@pytest.fixture(scope="module", autouse=True)
def small_reads():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows, "_SCAN_BATCH", 30)
        patch.setattr(rows, "_MOST_SIFTED", 100)
        patch.setattr(rows, "_SPAN", 70)
        patch.setattr(rows, "_SPANS_WORTH_A_FORK", 3)
        patch.setattr(order, "LARGE", 0)
        patch.setattr(order, "SAMPLED", 60)
        patch.setattr(order, "READ_AHEAD", 4)
        patch.setattr(order, "_NEWEST_AHEAD", 0)
        yield


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def readers(request, tmp_path_factory, small_reads):
    is_sqlite = request.param == "sqlite"
    if is_sqlite:
        source = str(tmp_path_factory.mktemp("mixed") / "store.db")
    else:
        source = request.getfixturevalue("postgres_server").new_database()
    with real_store(source):
        pass
    insert = "INSERT INTO store (prefix, key, value, created_at) VALUES"
    items = list(mixed_rows(random.Random(3), is_sqlite))
    if is_sqlite:
        with closing(sqlite3.connect(source)) as connection, connection:
            connection.executemany(f"{insert} (?, ?, ?, ?)", items)
    else:
        cells = [cell for item in items for cell in item]
        sql(source, f"{insert} {', '.join(['(%s, %s, %s, %s)'] * len(items))}", cells)
    stores = [attach(source, each) for each in SETTINGS]
    # A function, since Hypothesis would print every fact of a list.
    yield [(store.facts, list(store.facts.scan(FactQuery()))) for store in stores].__getitem__
    for store in stores:
        store.close()


def seldom(*values):
    return st.sampled_from([None] * 3 * len(values) + list(values))


queries = st.builds(
    FactQuery,
    collection=seldom("docs", "memories.ana", "absent"),
    owner=seldom(*OWNERS, "bo", "acme", "\udcff"),
    kind=seldom("semantic"),
    text=seldom(*WORDS),
    thread=seldom("t1", "2"),
    sort=st.sampled_from(["age", "age", "expiry", "owner", "collection"]),
    reverse=st.booleans(),
)


@settings(max_examples=150, derandomize=True)
@given(queries, st.sampled_from([0, 1]), st.integers(0, 9), st.sampled_from([None, 0, 3, 50]))
def test_a_page_is_a_slice_of_the_ordered_matches(readers, query, keys, offset, limit):
    facts, everything = readers(keys)
    expected = query.ordered(filter(query.matches, everything))
    assert facts.page(query, offset, limit) == FactPage(expected[offset:][:limit], len(expected))
    assert query.ordered(facts.scan(query)) == list(facts.in_order(query)) == expected


@pytest.mark.parametrize("keys", [0, 1])
@pytest.mark.parametrize("collection", [None, "docs"])
def test_the_database_finds_the_newest_wherever_the_page_ends(readers, collection, keys, monkeypatch):
    facts, everything = readers(keys)
    query, found = FactQuery(collection=collection), 0
    expected = [(fact.collection, fact.id) for fact in query.ordered(filter(query.matches, everything))]
    for end in range(0, len(expected), 3):
        monkeypatch.setattr(order, "SAMPLED", [10, 60, 1000][end % 9 // 3])
        if start := order.newest(facts.rows, facts.conventions, facts._outline, query, end):
            assert start == (expected[: max(end, len(start.names))], len(expected))
            found += 1
    assert found > len(expected) / 9


def test_the_first_page_does_not_decode_the_older_items(source, monkeypatch):
    with real_store(source) as store:
        for day in range(200):
            time = START + timedelta(days=5000 + day)
            store.put(("notes",), str(day), {"ts": time.isoformat() if day % 2 else time.timestamp()})
    monkeypatch.setattr(order, "SAMPLED", 1000)
    with closing(attach(source, Settings())) as attached:
        passed, sifted = [], attached.facts.rows.sifted
        monkeypatch.setattr(attached.facts.rows, "sifted", lambda *by: passed.extend(sifted(*by)) or passed)
        page = attached.facts.page(FactQuery(), 0, 3)
    assert ([fact.id for fact in page.facts], page.total) == (["199", "198", "197"], 200)
    assert 3 <= len(passed) < 12


@pytest.mark.parametrize("keys", [0, 1])
@pytest.mark.parametrize("collection", [None, "docs", "memories.ana"])
def test_the_items_with_no_owner_are_counted(readers, collection, keys):
    facts, everything = readers(keys)
    unowned = [fact for fact in everything if fact.owner is None and collection in (None, fact.collection)]
    assert facts.count_unowned(collection) == len(unowned)


@pytest.mark.parametrize("word", WORDS)
def test_facts_are_found_by_their_words(readers, word):
    facts, everything = readers(0)
    expected = first_holding(everything, [word], 1000)
    assert expected or word == "\udcff"
    assert facts.holding([word], 1000) == expected
    assert facts.outnumbers(len(everything) - 1)


@pytest.mark.parametrize("owner", OWNERS)
def test_the_items_of_other_owners_are_not_decoded(readers, owner, monkeypatch):
    facts, everything = readers(0)
    decoded, decode = [], facts.fact
    monkeypatch.setattr(facts, "fact", lambda item: decoded.append(item) or decode(item))
    assert list(facts.scan(FactQuery(owner=owner))) == [fact for fact in everything if fact.owner == owner]
    assert len(decoded) < len(everything) / 2
