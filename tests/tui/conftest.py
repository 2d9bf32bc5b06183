import pytest

from support.demo import built_demo
from support.tui import running


@pytest.fixture(scope="session")
def demo_stores(tmp_path_factory):
    return built_demo(tmp_path_factory)


@pytest.fixture
def on_demo(demo_stores):
    return lambda **options: running(demo_stores, **options)
