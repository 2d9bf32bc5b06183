"""Facts as CSV: out to a spreadsheet, and back."""

import csv
import io
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tierscope
from support.cli import run, run_json
from support.langgraph_store import ANN, real_store
from tierscope.facts.files import read_rows
from tierscope.facts.files.csv_format import HEADER, csv_lines
from tierscope.facts.files.rows import exported
from tierscope_core.errors import InvalidInput
from tierscope_core.facts import Fact

EMBEDDER = "--embedder", "support.langgraph_store:embed"
NOTES = ("notes",)


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with real_store("s.db", {"refresh_on_read": True}) as store:
        store.put(ANN, "007", {"text": '=HYPERLINK("x"); tea,\n"Porto"', "note": None}, ttl=60)
        store.put(NOTES, "n", {"text": "Café in the rain", "parts": ["tea"], "user_id": "bo", "kind": "fact"})
        yield store


def export():
    run("facts", "export", "-o", "f.csv")
    with Path("f.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["id"].lstrip("'"): row for row in csv.DictReader(file)}


def save(rows, without=(), **dialect):
    rows = list(rows.values())
    with Path("f.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(
            file, [c for c in rows[0] if c not in without], extrasaction="ignore", **dialect
        )
        writer.writeheader()
        writer.writerows(rows)


def bring(*options, exits=0):
    return run("facts", "import", "f.csv", "--yes", *options, exits=exits).output


def vectors():
    with closing(sqlite3.connect("s.db")) as connection:
        return connection.execute(
            "SELECT key, field_name, embedding FROM store_vectors ORDER BY 1, 2"
        ).fetchall()


def test_an_untouched_file_loses_nothing_and_needs_no_embedder():
    before = run_json("facts", "export")
    rows = export()
    assert rows["007"]["text"].startswith("'=")
    assert run("facts", "export", "--format", "csv").stdout_bytes == Path("f.csv").read_bytes()[3:]
    run("facts", "delete", "007", "n", "--yes")
    bring()
    assert run_json("facts", "export") == before


TEXTS = st.text(st.sampled_from(" \t\r\n'\"=+-@,;01e./\0\ud800é\x1b\ufeff"), max_size=6)


@settings(max_examples=200, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(id=TEXTS, text=st.none() | TEXTS, owner=st.none() | TEXTS)
def test_any_text_comes_back_exactly_and_no_cell_is_a_formula(id, text, owner):
    fact = Fact(id=id, collection="c", source="s", text=text, owner=owner, metadata={"k": text})
    written = HEADER + csv_lines([exported(fact, {"vector": [0.5, -2.0]})])
    for cells in csv.reader(io.StringIO(written, newline="")):
        assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in cells)
    Path("f.csv").write_bytes(written.encode())
    [row] = read_rows("f.csv")
    assert (row.id, row.text, row.owner, row.metadata) == (id, text, owner, {"k": text})
    assert (row.stored, row.edited) == ({"vector": [0.5, -2.0]}, frozenset())


@pytest.mark.parametrize("spelling", ["%d.%m.%Y %H:%M", "%m/%d/%y %I:%M %p", "%Y-%m-%d"])
def test_what_a_spreadsheet_changes_unasked_is_no_edit(spelling):
    rows = export()
    for row in rows.values():
        row |= {"pinned": "FALSE", "text": row["text"].lstrip("'").replace("\n", "\r\n")}
        row |= {
            key: f"{datetime.fromisoformat(row[key]):{spelling}}" for key in row if row[key] and "_at" in key
        }
    save(rows, delimiter=";")
    assert "skipping 2" in bring()


@pytest.mark.parametrize("without", [(), ("stored",), ("stored", "metadata")])
def test_edited_cells_reach_the_store(store, without):
    rows, before = export(), vectors()
    rows["n"] |= {"owner": "cy", "kind": "episodic", "expires_at": "31/12/2090"}
    rows["007"]["expires_at"] = ""
    save(rows, without)
    assert "--replace" in bring(exits=4)
    bring("--replace")
    item = store.get(NOTES, "n")
    assert item.value == {"text": "Café in the rain", "parts": ["tea"], "user_id": "cy", "kind": "episodic"}
    expiries = {fact["id"]: fact["expires_at"] for fact in run_json("facts", "list")}
    assert expiries == {"n": "2090-12-31T23:59:59+00:00", "007": None}
    assert vectors() == before


@pytest.mark.parametrize(
    ("cell", "old", "new"),
    [("text", "rain", "cello"), ("metadata", "rain", "cello"), ("metadata", "tea", "cello")],
)
def test_an_edited_text_gets_a_new_vector_wherever_it_is_edited(store, cell, old, new):
    rows = export()
    rows["n"][cell] = rows["n"][cell].replace(old, new)
    save(rows)
    assert "--embedder" in bring("--replace", exits=4)
    bring("--replace", *EMBEDDER)
    value, made = store.get(NOTES, "n").value, vectors()
    assert new in json.dumps(value)
    store.put(NOTES, "n", value)
    assert vectors() == made


def test_a_pin_clears_the_stores_own_ttl_and_an_owner_stays_in_their_namespace():
    rows = export()
    for edit, cause in [
        ({"owner": "bo"}, 'belongs to "bo"'),
        ({"collection": "users.bo"}, 'belongs to "ann"'),
    ]:
        save(rows | {"007": rows["007"] | edit})
        assert cause in " ".join(bring("--replace", exits=4).split())
    rows["007"]["pinned"] = "yes"
    save(rows)
    bring("--replace")
    fact = run_json("facts", "show", "007")
    assert (fact["pinned"], fact["expires_at"]) == (True, None)
    assert "skipping 2" in bring()


@pytest.mark.parametrize(
    "content",
    [
        'text,owner\n"Likes tea, hot",cy\n',
        "\ufeffOur facts;;\r\n\r\n User ID ;TEXT;\r\n;;\r\ncy;Likes tea, hot;\r\n",
        "sep=\t\ncontent\towner\n Likes tea, hot \tcy",
    ],
)
def test_a_typed_file_needs_only_texts_and_owners(store, content):
    Path("f.csv").write_bytes(content.encode())
    bring("--collection", "notes", *EMBEDDER)
    [item] = store.search(NOTES, filter={"user_id": "cy"}, query="tea")
    assert (item.value["text"], round(item.score, 3)) == ("Likes tea, hot", 1)
    assert "skipping 1" in bring("--collection", "notes")


def read(content):
    Path("f.csv").write_text(content)
    return read_rows("f.csv")


def test_typed_dates_and_a_single_column():
    rows = read("text,expires\na,1/2/2090\nb,25/12/2090 3:05 PM\nc,5 Mar 2090\n")
    assert [row.expires_at for row in rows] == [
        datetime(2090, 2, 1, 23, 59, 59, tzinfo=UTC),
        datetime(2090, 12, 25, 15, 5, tzinfo=UTC),
        datetime(2090, 3, 5, 23, 59, 59, tzinfo=UTC),
    ]
    assert [row.text for row in read("Text\ntea, hot; no sugar\n")] == ["tea, hot; no sugar"]
    assert read("text,metadata.topic\na,food\n")[0].metadata == {"topic": "food"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            'text,expires_at\n"a\nb",\nc,01/02/2090',
            'line 4: expires_at "01/02/2090" .* 2090-02-01 or 2090-01-02',
        ),
        ("text,expires_at\na,46023", "line 2: .*46023. Write it like"),
        ("text,created_at,expires_at\na,2026-03-01,2025-03-01", "line 2: .*before it was created"),
        ("text,owner\ntea, hot,cy", 'line 2: "cy" is under no heading'),
        ('text,owner\n"tea,cy\nrye,bo', "line 2: a quote is left open"),
        ("text,onwer\na,b", 'line 1: unknown column "onwer"'),
        ("text,owner,user_id\na,b,c", "second column for owner"),
        ("text,pinned\na,maybe", 'line 2: pinned is "maybe"'),
        ("text,metadata\na,topic=b", "line 2: metadata is not JSON"),
        ("text,metadata,stored\na,,{", 'line 2: "stored" is damaged'),
        ("tea,cy\nrye,bo", 'no line names a column "text"'),
    ],
)
def test_a_doubtful_file_is_named_with_its_line_and_value(content, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(content)


def test_an_owner_that_the_metadata_contradicts_is_not_dropped():
    Path("f.csv").write_text('text,owner,metadata\ntea,cy,"{""user_id"": ""bo""}"')
    assert "agree" in bring("--collection", "notes", *EMBEDDER, exits=1)


@pytest.mark.parametrize("name", ["f.xlsx", "f.JSONL", "f.md", "f.csv.gz"])
def test_an_ending_that_promises_another_format_gets_none(name):
    assert "Nothing was written" in run("facts", "export", "-o", name, exits=1).stderr
    assert not Path(name).exists()


def test_json_in_a_file_named_csv_is_still_read():
    run("facts", "export", "-o", "f.csv", "--format", "json")
    assert "skipping 2" in bring()
    with tierscope.open("s.db") as workspace:
        assert workspace.facts.export(io.StringIO(), format="csv") == 2
