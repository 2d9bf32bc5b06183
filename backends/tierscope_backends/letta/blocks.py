"""Memory blocks as facts."""

from collections.abc import Iterator, Sequence

from tierscope_backends.letta.agent import LettaAgent
from tierscope_backends.letta.file import Export, StoredBlock
from tierscope_core.facts import Fact
from tierscope_core.safety.secrets import mask_values
from tierscope_core.util.times import stored_time


def block_facts(export: Export, agents: Sequence[LettaAgent], location: str) -> Iterator[Fact]:
    """One for each block, however many agents share it."""
    users: dict[int, tuple[StoredBlock, list[LettaAgent]]] = {id(b): (b, []) for b in export.blocks or ()}
    for agent in agents:
        for block in agent.blocks:
            users.setdefault(id(block), (block, []))[1].append(agent)
    taken: set[str] = set()
    for number, (block, sharing) in enumerate(users.values()):
        label = block.label or "block"
        name = block.id or ":".join([*(agent.id for agent in sharing), label])
        taken.add(name := f"{name}#{number}" if name in taken else name)
        owners = {agent.owner for agent in sharing}
        created_at = stored_time(block.created_at)
        yield Fact(
            id=name,
            collection=label,
            source=location,
            text=block.value,
            owner=owners.pop() if len(owners) == 1 else None,
            kind="semantic" if label == "human" else "procedural" if label == "persona" else None,
            created_at=created_at,
            created_from="metadata" if created_at else None,
            updated_at=stored_time(block.updated_at),
            metadata={
                **mask_values(block.metadata or block.metadata_ or {}),
                "label": label,
                "characters": len(block.value),
                "limit": block.limit,
                "description": block.description,
                "read_only": bool(block.read_only),
                "agents": [agent.id for agent in sharing],
                "shared": len(sharing) > 1,
            },
            notes=(fill(block),),
        )


def fill(block: StoredBlock) -> str:
    size, limit = len(block.value), block.limit
    if not limit or limit < 0:
        return f"{size:,} characters, with no limit"
    return f"{size:,} of {limit:,} characters ({size / limit:.0%}){', over its limit' * (size > limit)}"
