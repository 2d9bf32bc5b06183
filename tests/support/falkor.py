"""A real FalkorDB on loopback, with graphs that graphiti-core writes and reads."""

import asyncio
import os
from contextlib import contextmanager
from datetime import UTC, datetime

import redis

from support.servers import free_port, installed, serving

os.environ["GRAPHITI_TELEMETRY_ENABLED"] = "false"

VECTOR = [0.5, 0.25, -1.0, 2.0]


def day(month, number=1):
    return datetime(2025, month, number, tzinfo=UTC)


EPISODES = {
    "maya": [
        ("ep-1", "Maya(user): I live in Lisbon and I work at Acme.", day(1)),
        ("ep-2", "assistant: Noted, thank you.", day(1, 2)),
        ("ep-3", "Maya(user): I moved to Porto in March.", day(6)),
        ("ep-4", "Maya(user): Where should my parcel go?", day(7)),
    ],
    "omar": [("ep-5", 'Omar(user): My bike is called "東京" \\ 🚲', day(2))],
}
EDGES = {
    "maya": [
        ("lisbon", "Lisbon", "Maya lives in Lisbon", ["ep-1"], day(1), day(1), day(3), day(6)),
        ("acme", "Acme", "Maya works at Acme", ["ep-1"], day(1), None, None, None),
        ("porto", "Porto", "Maya lives in Porto", ["ep-gone", "ep-3"], day(6), day(3), None, None),
        # Graphiti stamps expired_at on a fact that arrives with its end, even a future one.
        ("lease", "Porto", "The lease runs to 2999", [], day(6), day(3), day(1).replace(year=2999), day(6)),
    ],
    "omar": [("bike", "Bike", 'Omar calls his bike "東京" \\ 🚲', ["ep-5"], day(2), day(2), None, None)],
}


@contextmanager
def falkordb(folder, *arguments, port=None, module=True):
    port = port or free_port()
    command = [installed("bin/redis-server"), "--bind", "127.0.0.1", "--port", port, "--dir", folder]
    command += ["--save", "", *arguments, *(["--loadmodule", installed("lib/falkordb.so")] * module)]
    with serving(command, port, folder / "redis.log"):
        yield port


def with_driver(port, graph, job):
    from graphiti_core.driver.falkordb_driver import FalkorDriver

    # Outside a running loop, the driver starts no task to build indexes.
    driver = FalkorDriver("127.0.0.1", port, database=graph)

    async def run():
        try:
            return await job(driver)
        finally:
            await driver.close()

    return asyncio.run(run())


def seed(port):
    from graphiti_core.edges import EntityEdge
    from graphiti_core.nodes import EntityNode, EpisodeType, EpisodicNode

    async def write(driver, group):
        await driver.build_indices_and_constraints()
        for id, content, at in EPISODES[group]:
            times = {"created_at": at, "valid_at": at}
            labels = {"name": id, "source": EpisodeType.message, "source_description": "chat"}
            await EpisodicNode(uuid=id, group_id=group, content=content, **times, **labels).save(driver)
        for name in {group.title(), *(edge[1] for edge in EDGES[group])}:
            summary = "Known as the night owl" if name == "Maya" else ""
            node = EntityNode(uuid=name, name=name, group_id=group, name_embedding=VECTOR, summary=summary)
            await node.save(driver)
        for id, target, fact, episodes, created, valid, invalid, expired in EDGES[group]:
            await EntityEdge(
                uuid=id,
                group_id=group,
                source_node_uuid=group.title(),
                target_node_uuid=target,
                name="RELATES",
                fact=fact,
                fact_embedding=VECTOR,
                episodes=episodes,
                created_at=created,
                valid_at=valid,
                invalid_at=invalid,
                expired_at=expired,
            ).save(driver)

    for group in EPISODES:
        with_driver(port, group, lambda driver, group=group: write(driver, group))


def edge(port, group, id):
    """As Graphiti reads it, with its embedding."""
    from graphiti_core.edges import EntityEdge

    async def read(driver):
        found = await EntityEdge.get_by_uuid(driver, id)
        await found.load_fact_embedding(driver)
        return found

    return with_driver(port, group, read)


def command(port, *words):
    with redis.Redis("127.0.0.1", port, decode_responses=True, protocol=2) as client:
        return client.execute_command(*words)


def everything(port):
    """Every property of every node and edge."""
    query = "MATCH (n) OPTIONAL MATCH (n)-[e]->() RETURN n, e ORDER BY n.uuid, e.uuid"
    return {
        graph: [
            [part and sorted(map(repr, dict(part)["properties"])) for part in row]
            for row in command(port, "GRAPH.RO_QUERY", graph, query)[1]
        ]
        for graph in command(port, "GRAPH.LIST")
    }
