import pytest

from support import falkor


@pytest.fixture(scope="session")
def falkor_port(tmp_path_factory):
    with falkor.falkordb(tmp_path_factory.mktemp("falkordb")) as port:
        yield port


@pytest.fixture
def port(falkor_port):
    for graph in falkor.command(falkor_port, "GRAPH.LIST"):
        falkor.command(falkor_port, "GRAPH.DELETE", graph)
    falkor.seed(falkor_port)
    return falkor_port


@pytest.fixture
def url(port):
    return f"falkor://127.0.0.1:{port}"
