import re
from pathlib import Path

import pytest
from msgspec import structs

from support import ROOT
from tierscope import InvalidInput, Settings
from tierscope.sources.settings import load_settings, state_home
from tierscope_core.settings import MetadataKeys, ThreadOwner


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TIERSCOPE_SETTINGS", raising=False)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def test_each_place_gives_way_to_the_one_before_it(monkeypatch):
    def model(path=None):
        return load_settings(path, near=["http://localhost/x", "agent/chroma"])[0].model

    assert load_settings(None) == (Settings(), None)
    for place in ("agent/tierscope.yaml", "agent/chroma/tierscope.yml", "tierscope.yaml"):
        write(place, f"model: {place}")
        assert model() == place
    write("variable.yaml", "model: variable")
    write("named.yaml", "model: named")
    monkeypatch.setenv("TIERSCOPE_SETTINGS", "variable.yaml")
    assert (model(), model("named.yaml")) == ("variable", "named")


def test_paths_are_relative_to_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/users/ann")
    write("agent/s.yaml", "sources: [a.db, 'sqlite:///b.db', ~/c, 'http://localhost:1']\nhome: state")
    settings, file = load_settings("agent/s.yaml")
    agent = tmp_path / "agent"
    assert settings.sources == (f"{agent}/a.db", f"{agent}/b.db", "/users/ann/c", "http://localhost:1")
    assert (settings.home, file) == (f"{agent}/state", agent / "s.yaml")


def test_named_file_must_exist():
    with pytest.raises(InvalidInput, match=r"nope\.yaml: No such file"):
        load_settings("nope.yaml")


def test_bad_thread_pattern_is_located():
    write("tierscope.yaml", "owner:\n  Thread-Pattern: (a\n")
    with pytest.raises(InvalidInput, match=r"tierscope\.yaml:2:19: thread_pattern: not a regular expression"):
        load_settings(None)


def test_home_comes_from_the_variable_then_the_settings_and_is_not_created(tmp_path, monkeypatch):
    settings = Settings(home=str(tmp_path / "from-settings"))
    monkeypatch.setenv("TIERSCOPE_HOME", "from-variable")
    assert state_home(settings) == tmp_path / "from-variable"
    monkeypatch.delenv("TIERSCOPE_HOME")
    assert state_home(settings) == tmp_path / "from-settings"
    assert state_home(Settings()).name == "tierscope"
    assert list(tmp_path.iterdir()) == []


def test_manual_names_every_setting_and_its_example_loads():
    manual = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    names = [field.name for shape in (Settings, ThreadOwner, MetadataKeys) for field in structs.fields(shape)]
    assert [name for name in names if not re.search(rf"[`.]{name}`", manual)] == []
    write("tierscope.yaml", re.search("```yaml\n(.*?)```", manual, re.DOTALL)[1])
    assert load_settings(None)[0].keys.expires == "valid_until"
