import json
import tarfile
from pathlib import Path

import pytest


@pytest.fixture
def release():
    return "3.1.10"


@pytest.fixture
def path(tmp_path, release):
    """A fresh copy of the store that this release of Agno wrote."""
    with tarfile.open(Path(__file__).parents[2] / "fixtures/agno/stores.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / f"agno-{release}" / "agno.db"


@pytest.fixture
def truth(path):
    """What that release read back. The file is removed, so that it is no trace of anything."""
    file = path.with_name("truth.json")
    found = json.loads(file.read_text())
    file.unlink()
    return found
