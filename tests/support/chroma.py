"""Real chromadb, always in another process: its bundled SQLite ignores the locks of this one's."""

import json
import subprocess
import sys
import textwrap

_AGENT = """
import json, sys, traceback
import chromadb

scope = {"chromadb": chromadb, "client": chromadb.PersistentClient(sys.argv[1])}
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

    def __init__(self, folder):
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


def embed(texts):
    """The embedder of the packed stores, as `--embedder support.chroma:embed`."""
    from fixtures.chroma.make_chroma import embed as embed_one

    return [embed_one(text) for text in texts]
