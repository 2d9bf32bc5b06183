import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from support.files import fingerprint
from tierscope import Settings, SourceError
from tierscope.sources import discovery as sources
from tierscope.sources.discovery import attach_all, chosen_sources


def attach(*given):
    warnings = []
    stores = attach_all([str(source) for source in given], Settings(), warnings.append)
    for store in stores:
        store.close()
    return [store.location for store in stores], warnings


@pytest.fixture
def database(langgraph_fixture):
    return langgraph_fixture().path


@pytest.mark.parametrize(
    ("variable", "expected"),
    [
        ("a.db:chroma/", ["a.db", "chroma/"]),
        (" a.db, my chroma/ ,\r\n\nb.db", ["a.db", "my chroma/", "b.db"]),
        ("a.db:http://localhost:8000:b.db", ["a.db", "http://localhost:8000", "b.db"]),
        (
            "postgresql://u:p,:w@h:5432/db,http://[::1]:80",
            ["postgresql://u:p,:w@h:5432/db", "http://[::1]:80"],
        ),
        (
            "postgresql://a:1,b:2/db?x=y:z,sqlite:///a.db:c",
            ["postgresql://a:1,b:2/db?x=y:z", "sqlite:///a.db", "c"],
        ),
        ("a.db,one, two:3.db,b.db", ["a.db", "one, two:3.db", "b.db"]),
        ("", []),
    ],
)
def test_variable_is_split_without_breaking_urls_or_existing_paths(tmp_path, monkeypatch, variable, expected):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "one, two:3.db").touch()
    monkeypatch.setenv("TIERSCOPE_SOURCES", variable)
    assert chosen_sources([]) == expected
    assert chosen_sources(["given,whole"]) == ["given,whole"]


def test_one_store_under_many_names_attaches_once(database, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "link").symlink_to(database)
    names = [database.name, f"~/{database.name}", "link", ".", database.as_uri()]
    urls = [f"sqlite:///{database}", f"sqlite://{database}", f"sqlite+aiosqlite:///{database.name}?timeout=3"]
    assert attach(*names, *urls) == ([str(database)], [])


def test_search_finds_stores_and_skips_what_is_not_the_agents(
    database, chroma_fixture, tmp_path, monkeypatch
):
    chroma = chroma_fixture().path
    inside_chroma = shutil.copy(database, chroma / "checkpoints")
    monkeypatch.setenv("TIERSCOPE_HOME", str(tmp_path / "state"))
    for skipped in (".git", "node_modules", "env", "state", "a/b/c/d/e"):
        (tmp_path / skipped).mkdir(parents=True)
        shutil.copy(database, tmp_path / skipped / "copy.db")
    (tmp_path / "env" / "pyvenv.cfg").touch()
    os.mkfifo(tmp_path / "pipe.db")
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "a" / "back").symlink_to(tmp_path)
    (tmp_path / "notes.txt").write_text("hello" * 200)
    monkeypatch.chdir(tmp_path)
    assert attach() == ([str(database), str(chroma), str(inside_chroma)], [])


def test_current_folder_may_hold_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert attach() == ([], [])


def test_search_says_when_it_gives_up(database, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_ENTRIES", 3)
    for number in range(5):
        (tmp_path / f"z{number}").touch()
    assert attach(tmp_path) == (
        [str(database)],
        [f"{tmp_path}: the search stopped after 3 files. Name the stores with -s."],
    )


def test_damaged_store_is_a_warning_unless_it_is_all_there_is(database, tmp_path):
    damaged = tmp_path / "cut.db"
    damaged.write_bytes(database.read_bytes()[:3000])
    found, [warning] = attach(tmp_path)
    assert found == [str(database)]
    assert warning.startswith(f"{damaged}: the database is truncated")
    database.unlink()
    for source in (damaged, tmp_path):
        with pytest.raises(SourceError, match=r"cut\.db: the database is truncated"):
            attach(source)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing.db", "no such file or folder. Check the path"),
        ("foriegn.db", "Did you mean"),
        ("foreign.db", "not a store that tierscope recognises"),
        ("text.db", "not a store that tierscope recognises"),
        ("text.db/below", "Not a directory"),
        ("text.db-wal", "companion file"),
        ("empty.db", "the file is empty"),
        ("folder", "no store in this folder"),
        ("pipe", "a pipe or a device"),
    ],
)
def test_bad_source_is_named_with_its_cause_and_nothing_is_created(tmp_path, name, cause):
    with closing(sqlite3.connect(tmp_path / "foreign.db")) as foreign:
        foreign.execute("CREATE TABLE orders (id)")
    for text in ("text.db", "text.db-wal"):
        (tmp_path / text).write_text("hello" * 200)
    (tmp_path / "empty.db").touch()
    (tmp_path / "folder").mkdir()
    os.mkfifo(tmp_path / "pipe")
    before = fingerprint(tmp_path)
    with pytest.raises(SourceError, match=cause) as raised:
        attach(tmp_path / name)
    assert str(raised.value).startswith(f"{tmp_path / name}: ")
    assert fingerprint(tmp_path) == before


@pytest.mark.parametrize("url", ["odd://ann:hun/t@er@db/x", "odd://hunter@db/x", "odd://db/x?a=1&pwd=hunter"])
def test_unknown_url_is_named_without_its_secret(url):
    with pytest.raises(SourceError, match="db/x") as raised:
        attach(url)
    assert "hun" not in str(raised.value)
