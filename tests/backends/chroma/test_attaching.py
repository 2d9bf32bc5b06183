import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from support.files import fingerprint
from tierscope_backends.chroma import attach
from tierscope_core.errors import SourceError
from tierscope_core.facts import FactQuery
from tierscope_core.kit import sqlite as sqlite_files
from tierscope_core.settings import Settings


def opened(path):
    return attach(str(path), Settings())


@pytest.mark.parametrize("name", ["with space", "a#b", "a?mode=rw", "100%25", "記憶"])
def test_the_folder_and_its_database_are_one_store_whatever_the_path(chroma_fixture, tmp_path, name):
    folder = chroma_fixture().path.rename(tmp_path / name)
    for store in (opened(folder), opened(folder / "chroma.sqlite3")):
        assert (store.kind, store.location, store.threads) == ("chroma", str(folder), None)
        assert store.details() == {"format": "Chroma 1.5"}
        assert store.facts.page(FactQuery(), 0, 1).facts[0].source == str(folder)


def test_a_copy_under_another_name_is_known_by_its_content(chroma_fixture, tmp_path):
    copy = shutil.copy(chroma_fixture().path / "chroma.sqlite3", tmp_path / "backup.db")
    assert opened(copy).location == str(copy)


def test_other_sources_are_declined_and_nothing_is_created(langgraph_fixture, tmp_path):
    checkpoints = langgraph_fixture().path
    (tmp_path / "notes.txt").write_text("Not a database")
    before = fingerprint(tmp_path)
    for source in (tmp_path, checkpoints, tmp_path / "notes.txt", tmp_path / "absent", "x://" + "y" * 5000):
        assert opened(source) is None
    assert fingerprint(tmp_path) == before


def test_declining_loads_neither_the_reader_nor_chromadb(tmp_path):
    code = (
        "import sys, tierscope_backends.chroma as backend, tierscope_core.settings as settings;"
        "backend.attach(sys.argv[1], settings.Settings());"
        "print([name for name in sys.modules if 'chroma' in name])"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True)
    assert loaded.strip() == "['tierscope_backends.chroma']"


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[: len(data) // 2], "truncated"),
        (lambda data: data[:50], "truncated"),
        (lambda data: b"", "empty"),
        (lambda data: b"<html>Not found</html>", "not a SQLite database"),
    ],
)
def test_a_damaged_file_is_named_with_the_cause(chroma_fixture, damage, cause):
    path = chroma_fixture().path / "chroma.sqlite3"
    path.write_bytes(damage(path.read_bytes()))
    before = fingerprint(path.parent)
    with pytest.raises(SourceError) as raised:
        opened(path.parent)
    assert cause in str(raised.value).removeprefix(f"{path}: ")
    assert str(raised.value).startswith(str(path))
    assert fingerprint(path.parent) == before


def test_a_locked_store_says_so_and_is_read_once_free(chroma_fixture, monkeypatch):
    monkeypatch.setattr(sqlite_files, "BUSY_SECONDS", 0.01)
    folder = chroma_fixture().path
    store = opened(folder)
    with closing(sqlite3.connect(folder / "chroma.sqlite3")) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        for read in (lambda: opened(folder).details(), lambda: store.facts.page(FactQuery(), 0, 1)):
            with pytest.raises(SourceError, match="locked by another process"):
                read()
    assert len(store.facts.page(FactQuery(), 0, 1).facts) == 1


def test_a_store_that_is_deleted_and_replaced_is_followed(chroma_fixture):
    folder = chroma_fixture().path
    store = opened(folder)
    version = store.version()
    assert store.facts.page(FactQuery(collection="mem0"), 0, 1).total == 0

    shutil.rmtree(folder)
    with pytest.raises(SourceError, match="moved or deleted"):
        store.version()
    assert not folder.exists()

    replacement = chroma_fixture("mem0-2.2.1")
    replacement.path.rename(folder)
    assert store.version() != version
    assert store.facts.page(FactQuery(collection="mem0"), 0, 1).total == len(replacement.expected["memories"])
