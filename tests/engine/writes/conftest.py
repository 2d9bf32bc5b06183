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
