import pytest


@pytest.fixture(params=["sqlite", "postgres"])
def source(request, tmp_path):
    return str(tmp_path / "s.db") if request.param == "sqlite" else request.getfixturevalue("postgres_url")
