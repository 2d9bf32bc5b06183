"""One small store of each kind that lives in a file. Each says a word of the caller's choice."""

import gc
import json
import shutil
import sqlite3
from contextlib import closing

from support import graphs, recording
from support.langgraph_store import ANN, real_store
from tierscope.recorder import Recorder


def changed(path, statement, *values):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement, values).fetchall()


def checkpoints(folder, word, _):
    graph = graphs.agent(folder / "a.db")
    graphs.talk(graph, "Hello.", f"I live in {word}.", "Goodbye.")
    graph.checkpointer.conn.close()
    return folder / "a.db"


def items(folder, word, _):
    with real_store(str(folder / "a.db")) as store:
        store.put(ANN, "home", {"text": f"Ann lives in {word}."})
        store.put(ANN, "drink", {"text": "Ann likes tea."})
    return folder / "a.db"


def requests(folder, word, _):
    graph = graphs.line(agent=recording.responder(recording.Model())).compile()
    recording.say(graph, Recorder(folder / "a.db"), f"I live in {word}.")
    gc.collect()
    return folder / "a.db"


def chroma(folder, word, fixtures):
    path = shutil.copytree(fixtures / "chroma-1.5.9", folder / "chroma")
    with closing(sqlite3.connect(path / "chroma.sqlite3")) as db, db:
        db.execute(
            "UPDATE embedding_metadata SET string_value = ? WHERE key = 'chroma:document' AND id = 1",
            (f"Ann lives in {word}.",),
        )
    return path


def events(folder, word, _):
    said = {"thread_id": "t", "role": "user", "content": f"I live in {word}.", "ts": "2026-03-01T10:00:00Z"}
    fact = {"id": "home", "kind": "fact", "text": f"Ann lives in {word}.", "user_id": "ann", "ttl": 60}
    call = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": '{"q": 1}'}}
    asked = {"thread_id": "t", "role": "assistant", "content": None, "tool_calls": [call], "model": "gpt-4o"}
    asked["usage"] = {"prompt_tokens": 9, "completion_tokens": 2}
    found = {
        "thread_id": "t",
        "role": "tool",
        "tool_call_id": "c1",
        "content": [{"type": "text", "text": "x"}],
    }
    (folder / "a.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in (said, fact, asked, found)))
    return folder / "a.jsonl"


def agent_file(folder, word, _):
    call = {"id": "c1", "function": {"name": "send_message", "arguments": '{"message": "Noted."}'}}
    messages = [
        {"id": "m0", "role": "system", "content": [{"type": "text", "text": "Be kind."}]},
        {"id": "m1", "role": "user", "content": f"I live in {word}.", "created_at": "2026-03-01T10:00:00Z"},
        {"id": "m2", "role": "assistant", "content": [], "tool_calls": [call]},
        {"id": "m3", "role": "tool", "content": '{"status": "OK"}', "tool_call_id": "c1"},
    ]
    agent = {"id": "t", "name": "ann", "system": "Be kind.", "messages": messages, "block_ids": ["home"]}
    agent |= {"in_context_message_ids": ["m0", "m1", "m2", "m3"], "tool_ids": ["send"]}
    agent |= {"llm_config": {"model": "gpt-4o", "context_window": 8000}, "metadata": {"user_id": "ann"}}
    block = {"id": "home", "label": "human", "value": f"Ann lives in {word}.", "limit": 100}
    tool = {"id": "send", "name": "send_message", "json_schema": {"name": "send_message"}}
    (folder / "a.af").write_text(json.dumps({"agents": [agent], "blocks": [block], "tools": [tool]}))
    return folder / "a.af"


MAKERS = [checkpoints, items, requests, chroma, events, agent_file]
