import gc
import json
import os
import shutil
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from support.postgres import postgres_server, postgres_url  # noqa: F401  (fixtures)

FIXTURES = Path(__file__).parent / "fixtures"

os.environ.update(ANONYMIZED_TELEMETRY="False", LANGSMITH_TRACING="false")
# The workers already fill the cores, and these libraries' idle threads spin.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
# Typer and Rich read some of these as they are imported, and then colour what is no terminal.
for name in ("FORCE_COLOR", "GITHUB_ACTIONS", "PY_COLORS", "TTY_COMPATIBLE"):
    os.environ.pop(name, None)
# Each full collection walks every imported library, so make them rare and keep the libraries out of them.
gc.set_threshold(100_000)


def pytest_collection_finish():
    gc.freeze()


@dataclass
class Fixture:
    """A private copy of a store, and what the release that wrote it reads back."""

    path: Path
    expected: dict

    def thread(self, scenario):
        return next(
            name for name, thread in self.expected["threads"].items() if thread["scenario"] == scenario
        )


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def isolated_environment(tmp_path_factory, homes, monkeypatch):
    monkeypatch.setenv("TIERSCOPE_HOME", str(Path(tempfile.mkdtemp(dir=homes), "state")))
    monkeypatch.setenv("MEM0_DIR", str(tmp_path_factory.getbasetemp() / "no-mem0"))
    for name in (
        "TIERSCOPE_SOURCES",
        "TIERSCOPE_SETTINGS",
        "TIERSCOPE_DEBUG",
        "LANGGRAPH_AES_KEY",
        "NO_COLOR",
    ):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def unpacked_fixtures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fixtures")
    for packed in FIXTURES.glob("*/stores.tar.xz"):
        with tarfile.open(packed) as archive:
            archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def langgraph_fixture(unpacked_fixtures, tmp_path, request):
    """Call with a release, such as "1.3.6" or "1.3.6-encrypted". The path of "1.3.6-postgres" is a URL."""

    def copy(release="1.3.6"):
        name = f"langgraph-{release}"
        if (dump := unpacked_fixtures / f"{name}.sql").exists():
            path = request.getfixturevalue("postgres_server").restored(dump)
        else:
            path = shutil.copyfile(unpacked_fixtures / f"{name}.sqlite", tmp_path / f"{name}.sqlite")
        return Fixture(path, json.loads((unpacked_fixtures / f"{name}.json").read_bytes()))

    return copy


@pytest.fixture
def chroma_fixture(unpacked_fixtures, tmp_path):
    """Call with a name, such as "chroma-1.5.9" or "mem0-2.2.1"."""

    def copy(name="chroma-1.5.9"):
        path = shutil.copytree(unpacked_fixtures / name, tmp_path / name)
        return Fixture(path, json.loads((unpacked_fixtures / f"{name}.json").read_bytes()))

    return copy


@pytest.fixture
def as_if_large(monkeypatch):
    """Every store is treated as one that is too large to index for one question."""
    monkeypatch.setattr("tierscope.index.focus.SMALL_SNAPSHOTS", 0)
    monkeypatch.setattr("tierscope.index.focus.NEARBY_THREADS", 3)
    monkeypatch.setattr("tierscope.index.excerpts.Excerpts.is_small", False)
