"""A store is deleted, renamed over or restored from a backup while a workspace has it open."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import tierscope
from support import graphs, small_stores
from support.files import fingerprint
from tierscope_core.errors import Refused, SourceError, TierscopeError


def everything(workspace):
    threads = workspace.threads.list() if workspace.threads.attached else []
    return tierscope.to_json(
        {
            "facts": workspace.facts.list() if workspace.facts.attached else [],
            "states": [workspace.threads.show(thread).messages for thread in threads],
            "contexts": [workspace.threads.context(thread).parts for thread in threads],
            "found": [workspace.threads.search(word) for word in ("Porto", "Leeds") if threads],
        }
    )


def renamed_over(backup, store):
    if store.is_dir():
        shutil.rmtree(store)
    backup.replace(store)


def copied_over(backup, store):
    if store.is_dir():
        shutil.copytree(backup, store, dirs_exist_ok=True)
    else:
        shutil.copy2(backup, store)


def twin(store, folder):
    """Other words under the same ids, sizes and change counters."""
    folder.mkdir()
    backup = (shutil.copytree if store.is_dir() else shutil.copy)(store, folder / store.name)
    file = backup / "chroma.sqlite3" if store.is_dir() else backup
    file.write_bytes(file.read_bytes().replace(b"Porto", b"Leeds"))
    if b"tierscope_recording" in file.read_bytes():
        with closing(sqlite3.connect(file)) as db, db:  # as `forget` does
            db.execute("UPDATE tierscope_recording SET generation = randomblob(8)")
    shutil.copystat(store / file.name if store.is_dir() else store, file)
    return backup


@pytest.fixture(params=small_stores.MAKERS)
def store(request, tmp_path, unpacked_fixtures):
    return request.param(tmp_path, "Porto", unpacked_fixtures)


@pytest.mark.parametrize("put", [renamed_over, copied_over])
def test_the_answers_are_those_of_the_file_now_at_the_path(store, tmp_path, put):
    backup = twin(store, tmp_path / "backup")
    with tierscope.open(store) as workspace:
        pulse = workspace.pulse()
        assert "Porto" in everything(workspace)
        put(backup, store)
        answers = everything(workspace)
        assert workspace.pulse() != pulse
    assert "Leeds" in answers
    assert "Porto" not in answers


def test_a_deleted_store_is_named_never_made_again_and_read_once_it_is_back(store, tmp_path):
    backup = twin(store, tmp_path / "backup")
    with tierscope.open(store) as workspace:
        everything(workspace)
        shutil.rmtree(store) if store.is_dir() else store.unlink()
        with pytest.raises(SourceError, match="No such file"):
            everything(workspace)
        assert workspace.pulse().problems
        assert not store.exists()
        backup.replace(store)
        assert "Leeds" in everything(workspace)


def deletion(workspace):
    if workspace.threads.attached:
        return workspace.plan.threads.delete("t", force=True)
    return workspace.plan.facts.delete(
        [fact for fact in workspace.facts.list() if "Porto" in (fact.text or "")]
    )


@pytest.mark.parametrize("put", [renamed_over, copied_over])
@pytest.mark.parametrize(
    "store", [small_stores.checkpoints, small_stores.items, small_stores.chroma], indirect=True
)
class TestWrites:
    def test_a_plan_for_the_old_file_is_refused(self, store, tmp_path, put):
        backup = twin(store, tmp_path / "backup")
        with tierscope.open(store) as workspace:
            plan = deletion(workspace)
            put(backup, store)
            before = fingerprint(tmp_path)
            with pytest.raises(Refused):
                workspace.apply(plan)
            assert workspace.journal.list() == []
        assert fingerprint(tmp_path) == before

    def test_a_backup_is_whole_after_a_write_and_undo_leaves_it_alone(self, store, tmp_path, put):
        backup = twin(store, tmp_path / "backup")
        with tierscope.open(store) as workspace:
            workspace.apply(deletion(workspace))
            put(backup, store)
            assert "Leeds" in everything(workspace)
            before = fingerprint(tmp_path)
            with pytest.raises(Refused):
                workspace.apply(workspace.plan.undo())
        assert fingerprint(tmp_path) == before


def test_a_forget_planned_for_one_recording_is_not_applied_to_another(tmp_path):
    store = small_stores.requests(tmp_path, "Porto", None)
    (tmp_path / "other").mkdir()
    other = small_stores.requests(tmp_path / "other", "Leeds", None)
    with tierscope.open(store) as workspace:
        plan = workspace.plan.forget(text="Porto")
        other.replace(store)
        with pytest.raises(Refused, match="replaced"):
            workspace.apply(plan)
        assert "Leeds" in everything(workspace)


def test_the_log_of_a_replaced_file_is_not_mixed_into_the_new_one(tmp_path):
    store = small_stores.checkpoints(tmp_path, "Porto", None)
    backup = twin(store, tmp_path / "backup")
    with tierscope.open(store) as workspace:
        everything(workspace)
        agent = graphs.agent(store)
        graphs.talk(agent, "One more thing.")
        backup.replace(store)
        with pytest.raises(SourceError, match=r"remove a\.db-wal and a\.db-shm"):
            everything(workspace)
        agent.checkpointer.conn.close()
        for suffix in ("wal", "shm"):
            (tmp_path / f"a.db-{suffix}").unlink()
        assert "Leeds" in everything(workspace)
        assert "One more thing" not in everything(workspace)


@pytest.mark.parametrize("stranger", ["empty", "text", "database"])
def test_a_file_that_is_no_store_in_its_place_is_named(store, tmp_path, stranger):
    other = tmp_path / "other"
    other.write_text("not a store\n" * 20 if stranger == "text" else "")
    if stranger == "database":
        with closing(sqlite3.connect(other)) as db:
            db.execute("CREATE TABLE other (id)")
    with tierscope.open(store, on_warning=lambda _: None) as workspace:
        everything(workspace)
        other.replace(store / "chroma.sqlite3" if store.is_dir() else store)
        if store.suffix == ".jsonl":  # a log that was rotated
            assert "Porto" not in everything(workspace)
        else:
            with pytest.raises(TierscopeError, match=store.name):
                everything(workspace)
