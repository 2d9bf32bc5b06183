import os
from pathlib import Path

import psycopg
import pytest
from langgraph.checkpoint.postgres import PostgresSaver

from support import graphs
from support.demo import copy_demo
from support.next_turns import Listener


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
def sqlite(tmp_path):
    return tmp_path / "a.db", graphs.saver(tmp_path / "a.db")


@pytest.fixture
def postgres(postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        saver = PostgresSaver(connection)
        saver.setup()
        yield postgres_url, saver


@pytest.fixture(params=["sqlite", "postgres"])
def store(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def model():
    return Listener()
