import json
import shutil
from types import SimpleNamespace

import pytest


@pytest.fixture(autouse=True)
def no_key(monkeypatch):
    monkeypatch.delenv("QDRANT_API_KEY", raising=False)


@pytest.fixture
def qdrant_fixture(unpacked_fixtures, tmp_path):
    """Call with a release of Mem0 for a private copy of its project folder, and what Mem0 read back."""

    def copy(release="2.2.1", name="project"):
        project = shutil.copytree(unpacked_fixtures / f"qdrant-mem0-{release}", tmp_path / name)
        expected = json.loads((unpacked_fixtures / f"qdrant-mem0-{release}.json").read_bytes())
        ids = {point["payload"]["data"]: id for id, point in expected["points"]["mem0"].items()}
        return SimpleNamespace(
            project=project,
            folder=project / "qdrant",
            history=project / "history.db",
            memories=project / "qdrant/collection/mem0/storage.sqlite",
            home=ids["Lena lives in Lisbon"],
            flight=ids["Joe flies to Quito on Sunday"],
            points=expected["points"],
            events=expected["history"],
        )

    return copy
