import gc

import pytest

from support.demo import built_demo, copy_demo
from support.tui import running


@pytest.fixture(autouse=True)
def rare_collections():
    """Drawing makes many small objects, and each full collection walks every imported library."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    yield
    gc.set_threshold(*usual)


@pytest.fixture(scope="session")
def demo_stores(tmp_path_factory):
    return built_demo(tmp_path_factory)


@pytest.fixture
def on_demo(demo_stores):
    return lambda **options: running(demo_stores, read_only=True, **options)


@pytest.fixture
def demo_copy(tmp_path_factory, tmp_path):
    return copy_demo(tmp_path_factory, tmp_path)
