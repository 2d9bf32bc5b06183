"""What may be written, given the store and who holds it, and what the plan must say of it."""

import os
from collections.abc import Iterator, Set

from tierscope_backends.chroma.source import FolderSource
from tierscope_backends.chroma.writes.agents import RunningAgent
from tierscope_backends.chroma.writes.transaction import schema_levels
from tierscope_backends.vector_store.edits import IndexImpact
from tierscope_backends.vector_store.rows import StoredCollection
from tierscope_core.kit.sqlite_file import SqliteFile

TESTED_LEVELS = {"sysdb": 10, "metadb": 6, "embeddings_queue": 2}
_SERVER = "use a Chroma server, which is the safe way to write under a running agent"
_WAYS_OUT = f"stop the agent, or {_SERVER}"
_DANGERS_IN_0X = {
    IndexImpact.VECTOR: "Chroma 0.x would lose the new vector",
    IndexImpact.DELETE: (
        "Chroma 0.x would keep the deleted fact in its index for good (an expiry can be set now)"
    ),
    IndexImpact.ADD: "Chroma 0.x would lose the vector of a fact that is added or put back",
}


def store_refusal(database: SqliteFile) -> str | None:
    if any(level > TESTED_LEVELS.get(part, 0) for part, level in schema_levels(database).items()):
        return (
            f"{database.path} has a newer schema than tierscope was tested with (chromadb 1.5.9). "
            f"Upgrade tierscope, stop the agent and write with Chroma's own client, or {_SERVER}."
        )
    if not (os.access(database.path, os.W_OK) and os.access(database.path.parent, os.W_OK)):
        return f"You may not write to {database.path}. Run as the user who owns it, or {_SERVER}."
    return None


def pending_refusal(source: FolderSource, collection: StoredCollection) -> str | None:
    if not source.count_pending(collection):
        return None
    return (
        f'Chroma has queued writes to "{collection.name}" that it has not applied, as after a crash. '
        f"Let the agent use that collection once, and try again. If they stay, {_WAYS_OUT}."
    )


def agent_refusal(database: SqliteFile, agent: RunningAgent | None, impacts: Set[IndexImpact]) -> str | None:
    impact = max(impacts, default=IndexImpact.METADATA)
    if agent is None or impact == IndexImpact.METADATA or (agent.rereads_queue and impact != IndexImpact.ADD):
        return None
    danger = _DANGERS_IN_0X[impact]
    if agent.rereads_queue:
        danger = "A fact that is added or put back would make its filtered queries fail until its next write"
    override = "" if agent.seen else " If no agent is running, say so with --agent-stopped."
    in_use = f"{database.path.parent} is in use: {agent.evidence}."
    if agent.url:
        return f"{in_use} {danger}. That is a Chroma server, and the safe way is through it: -s {agent.url}."
    return f"{in_use} {danger}. To write this, {_WAYS_OUT}.{override}"


def visibility(agent: RunningAgent | None, impacts: Set[IndexImpact]) -> str:
    if agent is None:
        return "The agent sees it when it next starts."
    if IndexImpact.VECTOR in impacts:
        return "The agent reads the change at once, and ranks by the new text after its next write."
    return "The agent sees it at once."


def agent_warnings(agent: RunningAgent | None, impacts: Set[IndexImpact]) -> Iterator[str]:
    if impacts <= {IndexImpact.METADATA}:
        return
    if agent is None:
        yield "No agent was found to hold the folder, but one in another container cannot be seen."
    elif IndexImpact.DELETE in impacts:
        yield (
            f"The folder is in use: {agent.evidence}. Until the agent next writes to the collection, an "
            "unfiltered query can return a deleted id as a ghost, with no text or metadata."
        )
