"""Real chromadb. Folders are opened in another process: its bundled SQLite ignores this one's locks."""

import atexit
import json
import sys
import tempfile
import textwrap
import traceback
import uuid
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from multiprocessing import Pipe
from pathlib import Path

from support.forks import forked
from support.servers import free_port, serving

_DATABASES = "/api/v2/tenants/default_tenant/databases"


def _obey(folder, requests):
    import chromadb

    scope = {"chromadb": chromadb, "client": chromadb.PersistentClient(folder) if folder else None}
    while request := requests.recv():
        code, values = json.loads(request)
        scope.update(values, result=None)
        try:
            exec(code, scope)
            reply = json.dumps({"result": scope["result"]}, default=lambda value: value.tolist())
        except Exception:
            reply = json.dumps({"error": traceback.format_exc()})
        requests.send(reply)


class ChromaAgent:
    """Holds a `PersistentClient` open on a folder, as a running agent does. Use it in a `with`."""

    def __init__(self, folder=""):
        self._requests, theirs = Pipe()
        with theirs:
            self.process = forked(_obey, str(folder), theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._requests, suppress(BrokenPipeError):
            self._requests.send(None)
        self.process.join(120)
        self.process.kill()
        assert self.process.exitcode is not None, "The agent did not stop."

    def run(self, code, **values):
        """Run code that sees `chromadb`, `client` and `values`, and return what it leaves in `result`."""
        self._requests.send(json.dumps([textwrap.dedent(code), values]))
        reply = json.loads(self._requests.recv())
        assert "error" not in reply, reply["error"]
        return reply["result"]

    def add(self, collection, rows):
        """Add `(id, document, metadata)` rows, creating the collection if need be."""
        self.run(
            """
            ids, documents, metadatas = map(list, zip(*rows))
            client.get_or_create_collection(name, embedding_function=None).add(
                ids=ids, documents=documents, metadatas=metadatas, embeddings=[[1.0, len(id)] for id in ids]
            )
            """,
            name=collection,
            rows=rows,
        )


def run_chroma(folder, code, **values):
    """Open the folder, run the code as `ChromaAgent.run` does, and stop."""
    with ChromaAgent(folder) as agent:
        return agent.run(code, **values)


@contextmanager
def chroma_run(folder, port):
    command = [Path(sys.executable).with_name("chroma"), "run", "--path", folder, "--host", "127.0.0.1"]
    with serving([*command, "--port", port], port, f"{folder}.log") as process:
        yield process


@cache
def server_port():
    """One server for the test process."""
    held, port = ExitStack(), free_port()
    atexit.register(held.close)
    held.enter_context(chroma_run(Path(held.enter_context(tempfile.TemporaryDirectory()), "chroma"), port))
    return port


class ServedDatabase:
    """A new database on the server, with an agent's client for it."""

    def __init__(self, copy_of=None):
        import chromadb
        import httpx

        self.name, self.port = f"db-{uuid.uuid4().hex}", server_port()
        self.url = f"http://127.0.0.1:{self.port}?database={self.name}"
        httpx.post(f"http://127.0.0.1:{self.port}{_DATABASES}", json={"name": self.name}).raise_for_status()
        self.client = chromadb.HttpClient("127.0.0.1", self.port, database=self.name)
        if copy_of:
            self._copy(copy_of)

    def content(self):
        found = {}
        for collection in self.client.list_collections():
            got = collection.get(include=["documents", "metadatas", "embeddings", "uris"])
            vectors = [[round(float(number), 4) for number in vector] for vector in got["embeddings"]]
            rows = zip(got["documents"], got["metadatas"], got["uris"], vectors, strict=True)
            for id, row in zip(got["ids"], rows, strict=True):
                found[collection.name, id] = json.dumps(row, sort_keys=True)
        return found

    def _copy(self, folder):
        from tierscope_backends.chroma import attach
        from tierscope_backends.vector_store.rows import unpacked
        from tierscope_core.settings import Settings

        with closing(attach(str(folder), Settings())) as store:
            source = store.facts.source
            for found in source.catalog():
                space = {"hnsw:space": source.embedding(found)[0]}
                collection = self.client.create_collection(
                    found.name, metadata=space, embedding_function=None
                )
                if rows := list(source.rows(found)):
                    vectors = source.vectors(found, [row.id for row in rows])
                    collection.add(
                        ids=[row.id for row in rows],
                        documents=[row.document for row in rows],
                        metadatas=[row.metadata for row in rows],
                        embeddings=[unpacked(vectors[row.id]) for row in rows],
                    )


def embed(texts):
    """The embedder of the packed stores, as `--embedder support.chroma:embed`."""
    from fixtures.chroma.make_chroma import embed as embed_one

    return [embed_one(text) for text in texts]
