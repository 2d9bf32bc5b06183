"""Pack small stores with a journal of every kind of write: python make_journal_sample.py NAME.tar.xz

Run it with the release to be sampled on PYTHONPATH. Each folder's `expected.json` has the rows as they were
before each write. Add a sample whenever a format's version rises. Never replace an old one.
"""

import json
import os
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from make_sample import packed

TESTS = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(TESTS))

from langchain_core.messages import AIMessage, ToolMessage  # noqa: E402

from support import graphs, recording  # noqa: E402
from support.chroma import embed, run_chroma  # noqa: E402
from support.langgraph_store import ANN, filled, real_store  # noqa: E402
from support.stored_rows import read_by_chroma, stored_rows  # noqa: E402
from tierscope.recorder import Recorder  # noqa: E402

RULES = """\
rules:
  - {name: ttl, expire: {}}
  - {name: address, where: {metadata: {slot: home}}, supersede: {key: [owner, metadata.slot]}}
  - {name: habits, where: {kind: episodic}, consolidate: {review: true}}
  - {name: wishes, promote: {match: I prefer, to: {collection: facts}}}
  - {name: allergies, promote: {match: allergic, to: {collection: facts}, review: false}}
  - {name: idle, where: {thread: idle}, retain: {delete_idle_after: 1s}}
  - {name: old, retain: {older_than: 1s, keep_last: 2}}
"""


class Sample:
    """A folder of stores with its own home, and what it held before each write."""

    def __init__(self, folder, embedder="support.chroma:embed"):
        self.folder, self.embedder = folder, embedder
        self.expected = {"chroma": read_by_chroma(folder), "writes": []}

    def run(self, *words):
        path = os.pathsep.join([str(TESTS), os.environ.get("PYTHONPATH", "")])
        environment = {**os.environ, "TIERSCOPE_HOME": str(self.folder / "home"), "PYTHONPATH": path}
        command = [sys.executable, "-m", "tierscope_console", *words, "--json"]
        return json.loads(subprocess.check_output(command, cwd=self.folder, env=environment))

    def write(self, *words):
        before = stored_rows(self.folder)
        done = self.run(*words, "--yes", "--embedder", self.embedder)
        assert done["operation"] and stored_rows(self.folder) != before, words
        self.expected["writes"].append({"command": words[:2], "operation": done["operation"], "rows": before})

    def write_facts(self, collection, edited, tagged, expiring, deleted):
        """Each write has a fact of its own, so that no undo makes up for a fault in another."""
        new = "--collection", collection, "--owner", "ann", "--id", "new"
        self.write("facts", "add", *new, "--text", "Ann plays the cello.", "--ttl", "9w")
        self.write("facts", "edit", edited, "--text", "Ann likes rain in Porto.")
        self.write("facts", "edit", tagged, "--set", "checked=true")
        self.write("facts", "ttl", expiring, "30d")
        self.write("facts", "pin", expiring)
        self.write("facts", "unpin", expiring)
        self.run("facts", "export", "-o", "facts.json")
        self.write("facts", "delete", deleted)
        self.write("facts", "import", "facts.json")

    def close(self):
        (self.folder / "origin.txt").write_text(str(self.folder))
        (self.folder / "expected.json").write_text(json.dumps(self.expected))
        with closing(sqlite3.connect(self.folder / "home" / "state.db")) as state, state:
            state.execute("PRAGMA secure_delete=ON")
            state.execute("UPDATE operations SET who = 'sample@example'")


def add_to_chroma(folder, facts):
    run_chroma(
        folder / "chroma",
        "client.create_collection('facts', embedding_function=None).add(ids, vectors, metadatas, texts)",
        ids=[*facts],
        texts=(texts := [text for text, _ in facts.values()]),
        vectors=embed(texts),
        metadatas=[{"user_id": "ann", "created_at": "2025-01-01T10:00:00Z", **m} for _, m in facts.values()],
    )


def chroma(folder):
    metadata = {"score": 0.25, "uses": 3, "seen": True, "tags": ["a", "b"]}
    add_to_chroma(folder, {id: (f"Ann likes {id} 🍵.", metadata) for id in ("tea", "jazz", "maps", "owls")})
    sample = Sample(folder)
    sample.write_facts("facts", "tea", "jazz", "maps", "owls")
    return sample


def mem0(folder):
    script = """if True:
        from fixtures.chroma.make_chroma import open_mem0
        memory = open_mem0("chroma")
        for memory.llm.fact in ("Ann lives in Lisbon", "Ann uses Rust", "Ann eats kiwi", "Ann saw Osaka"):
            print(memory.add(memory.llm.fact, user_id="ann")["results"][0]["id"])
    """
    (folder / "chroma").mkdir()
    environment = {**os.environ, "PYTHONPATH": str(TESTS)}
    ids = subprocess.check_output([sys.executable, "-c", script], cwd=folder, env=environment, text=True)
    sample = Sample(folder)
    sample.write_facts("mem0", *ids.split())
    return sample


def store(folder):
    with real_store(str(folder / "store.db")) as items:
        filled(items)
        items.put(ANN, "pet", {"text": "Ann has an owl."})
    sample = Sample(folder, "support.langgraph_store:embed")
    sample.write_facts(".".join(ANN), "drink", "pet", "home", "weather")
    return sample


def talk(folder, conversations):
    graph = graphs.agent(folder / "threads.db", agent=recording.responder(recording.Model()))
    for thread, texts in conversations.items():
        recording.say(graph, Recorder(folder / "requests.db"), *texts, thread=thread, user_id="ann")
    return graph


def threads(folder):
    said = "Hello.", "I live in Porto. " * 20, "Goodbye."
    graph = talk(folder, {"a": said, "b": said, "broken": said[:1]})
    dangling = AIMessage("", tool_calls=[{"id": "c1", "name": "find", "args": {}}])
    orphan = ToolMessage("Found.", tool_call_id="c0")
    graph.update_state(graphs.config("broken"), {"messages": [orphan, dangling]})
    history = [*graph.get_state_history(graphs.config("a"))]
    first_turn = history[-3].config["configurable"]["checkpoint_id"]
    messages = [message.id for message in history[0].values["messages"]]
    graph.checkpointer.conn.close()
    sample = Sample(folder)
    sample.write("threads", "fork", "a", "--at", first_turn, "--as", "fork")
    sample.write("threads", "edit", "a", "--message", messages[0], "--text", "Good morning.")
    sample.write("threads", "edit", "a", "--message", messages[-1], "--remove")
    sample.write("threads", "rollback", "a", "--to", first_turn)
    sample.write("threads", "repair", "broken")
    sample.write("threads", "compact", "b", "--keep", "1", "--summary", "Ann lives in Porto.")
    sample.write("threads", "prune", "--keep", "2", "--vacuum")
    sample.write("threads", "delete", "b")
    return sample


def rules(folder):
    said = "I prefer window seats.", "I am allergic to sesame."
    talk(folder, {"a": said, "b": said, "c": said, "idle": ["Hello."]}).checkpointer.conn.close()
    facts = {f"swim-{n}": ("Ann went swimming at the lido.", {"type": "episodic"}) for n in range(3)}
    facts["gone"] = "Ann is on holiday.", {"expires_at": "2025-02-01T00:00:00Z"}
    facts["porto"] = "Ann lives in Porto.", {"slot": "home"}
    facts["leeds"] = "Ann lives in Leeds.", {"slot": "home", "created_at": "2025-03-01T10:00:00Z"}
    add_to_chroma(folder, facts)
    (folder / "rules.yaml").write_text(RULES)
    sample = Sample(folder)
    sample.write("rules", "apply", "--now", "2099-01-01")
    waiting = {item["rule"]: item["id"] for item in sample.run("review", "list")}
    sample.write("review", "approve", waiting["habits"])
    sample.write("review", "reject", waiting["wishes"])
    sample.write("archive", "restore", "porto")
    return sample


if __name__ == "__main__":
    # glibc then zeroes the spare memory that Chroma copies into its index files.
    os.environ.update(MALLOC_PERTURB_="255", GLIBC_TUNABLES="glibc.malloc.tcache_count=0")
    with tempfile.TemporaryDirectory() as work, tarfile.open(sys.argv[1], "x:xz") as archive:
        os.environ.update(ANONYMIZED_TELEMETRY="False", MEM0_TELEMETRY="False", MEM0_DIR=f"{work}/mem0-home")
        for make in (chroma, mem0, store, threads, rules):
            folder = Path(work, make.__name__)
            folder.mkdir()
            make(folder).close()
            archive.add(folder, arcname=folder.name, filter=packed)
