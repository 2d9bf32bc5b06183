"""Telling Qdrant's URLs from Chroma's, its key, and its errors. The servers here are stubs on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import pytest

from support.cli import run, run_json
from support.servers import free_port
from tierscope_backends.vector_store import servers

SECRET = "open-sesame"
ROOT = 200, {"title": "qdrant - vector search engine", "version": "1.15.0"}
EMPTY = 200, {"result": {"collections": []}}


@contextmanager
def stub(answer):
    """Yield the port, and the path and headers of each request."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append((self.path, str(self.headers)))
            status, body = answer(self)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.server_port, asked
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def no_earlier_answers(monkeypatch):
    monkeypatch.setattr(servers, "_answers", {})


def test_each_key_goes_only_to_its_own_kind_of_server(monkeypatch):
    monkeypatch.setenv("QDRANT_API_KEY", SECRET)
    monkeypatch.setenv("TIERSCOPE_CHROMA_TOKEN", "chromas-own")
    with stub(lambda request: ROOT if request.path == "/" else EMPTY) as (port, asked):
        [source] = run_json("status", "-s", f"http://127.0.0.1:{port}/dashboard#/collections")["sources"]
    assert (source["kind"], source["location"]) == ("qdrant-server", f"http://127.0.0.1:{port}")
    assert SECRET not in asked[0][1] and SECRET in asked[1][1] and "chromas-own" not in str(asked)
    with stub(lambda _: (404, {})) as (port, asked):
        assert "as a Chroma server" in run("facts", "list", "-s", f"http://127.0.0.1:{port}", exits=1).output
    assert SECRET not in str(asked)


def test_each_failure_gets_its_cause_and_none_shows_the_key(monkeypatch):
    def error(url):
        output = " ".join(run("facts", "list", "-s", url, exits=1).output.split())
        assert SECRET not in output
        return output

    def answer(request):
        key = request.headers["api-key"]
        return (500, {"status": {"error": f"bad key {key}"}}) if key else (401, {})

    with stub(answer) as (port, _):
        assert "wants an API key" in error(f"qdrant://127.0.0.1:{port}")
        monkeypatch.setenv("QDRANT_API_KEY", SECRET)
        assert "bad key" in error(f"qdrant://127.0.0.1:{port}")
        for url in (f"qdrant://me:{SECRET}@127.0.0.1:{port}", f"qdrant://127.0.0.1:{port}?api_key={SECRET}"):
            assert "QDRANT_API_KEY" in error(url)
    with stub(lambda _: (200, "Welcome")) as (port, _):
        assert "does not answer as a Qdrant server" in error(f"qdrant://127.0.0.1:{port}")
    assert "cannot be reached" in error(f"qdrant://127.0.0.1:{free_port()}")


def test_a_server_that_is_down_is_judged_by_its_address(monkeypatch):
    assert servers.has_qdrant_address(urlsplit("https://one.cloud.qdrant.io"))
    assert not servers.has_qdrant_address(urlsplit("https://qdrant.io.example.com"))
    monkeypatch.setattr(servers, "QDRANT_PORT", port := free_port())
    assert servers.is_qdrant(f"http://127.0.0.1:{port}")
    assert not servers.is_qdrant(f"http://127.0.0.1:{port}?database=prod")
