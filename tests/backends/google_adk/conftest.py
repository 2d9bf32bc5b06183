import shutil

import pytest


@pytest.fixture
def adk(unpacked_fixtures, tmp_path):
    """A fresh copy of the folder that `make_google_adk.py` filled."""
    return shutil.copytree(unpacked_fixtures / "google-adk", tmp_path / "google-adk")


@pytest.fixture
def project(adk):
    """The folder of one agent: its sessions in `shop/.adk`, and `memory.db`."""
    for other in ("database.db", "v0.db", "truth.json"):
        (adk / other).unlink()
    return adk
