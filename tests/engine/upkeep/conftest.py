import os
from pathlib import Path

import pytest

from support.demo import copy_demo


@pytest.fixture
def folder(tmp_path_factory, tmp_path, monkeypatch):
    """A copy of the demo, as the current folder."""
    folder = copy_demo(tmp_path_factory, tmp_path)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def home():
    return Path(os.environ["TIERSCOPE_HOME"])


@pytest.fixture
def rules(folder):
    """Call with rules in flow style, to replace the demo's."""

    def write(*rules, limit=500):
        (folder / "rules.yaml").write_text(f"limits: {{max_deletes: {limit}}}\nrules: [{', '.join(rules)}]\n")

    return write
