import pytest

from support.demo import built_demo, copy_demo
from support.tui import running


@pytest.fixture(scope="session")
def demo_stores(tmp_path_factory):
    return built_demo(tmp_path_factory)


@pytest.fixture
def on_demo(demo_stores):
    return lambda **options: running(demo_stores, read_only=True, **options)


@pytest.fixture
def demo_copy(tmp_path_factory, tmp_path):
    return copy_demo(tmp_path_factory, tmp_path)
