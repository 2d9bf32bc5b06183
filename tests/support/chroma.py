"""Real chromadb. Folders are opened in another process: its bundled SQLite ignores this one's locks."""

import atexit
import json
import subprocess
import sys
import tempfile
import textwrap
import uuid
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path

from support.servers import free_port, serving

_AGENT = """
import json, sys, traceback
import chromadb

scope = {"chromadb": chromadb, "client": chromadb.PersistentClient(sys.argv[1]) if sys.argv[1] else None}
replies, sys.stdout = sys.stdout, sys.stderr
for line in sys.stdin:
    request = json.loads(line)
    scope.update(request["values"], result=None)
    try:
        exec(request["code"], scope)
        reply = json.dumps({"result": scope["result"]}, default=lambda value: value.tolist())
    except Exception:
        reply = json.dumps({"error": traceback.format_exc()})
    print(reply, file=replies, flush=True)
"""


class ChromaAgent:
    """Holds a `PersistentClient` open on a folder, as a running agent does. Use it in a `with`."""

    def __init__(self, folder=""):
        self.process = subprocess.Popen(
            [sys.executable, "-c", _AGENT, str(folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.process.communicate(timeout=30)
        finally:
            self.process.kill()

    def run(self, code, **values):
        """Run code that sees `chromadb`, `client` and `values`, and return what it leaves in `result`."""
        request = {"code": textwrap.dedent(code), "values": values}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline() or '{"error": "The agent has exited."}')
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

        self.name, self.port = f"db-{uuid.uuid4().hex}", server_port()
        self.url = f"http://127.0.0.1:{self.port}?database={self.name}"
        chromadb.HttpClient("127.0.0.1", self.port)._server.create_database(self.name)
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
        from tierscope_backends.chroma.vectors import unpacked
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
