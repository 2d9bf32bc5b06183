"""The times of messages never give a memory to the wrong person, however the calls overlap."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from tierscope_backends.mem0.owners import HistoryOwners, KnownMemories

USERS = ["ann", "bob", "cy"]


def written(seconds):
    return (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)).isoformat()


def simulated(rng, pause):
    """Calls of `add` as Mem0 records them, and each memory's owner."""
    events, ends, owners, now = [], [], {}, 0
    for call in range(rng.randint(5, 60)):
        now += rng.expovariate(1 / pause)
        user = rng.choices(USERS, [6, 2, 1])[0]
        for id in [f"m{call}-{n}" for n in range(rng.choice([0, 1, 1, 2]))]:
            owners[id] = user
            events.append({"memory_id": id, "event": "ADD", "created_at": written(now), "updated_at": None})
        ends.append((now + rng.uniform(0.05, 5), user))
    saved = [
        {"rowid": rowid, "session_scope": f"user_id={user}", "created_at": written(at)}
        for rowid, (at, user) in enumerate(sorted(ends), 1)
    ]
    kept = [m for user in USERS for m in [m for m in saved if m["session_scope"].endswith(user)][-10:]]
    return events, kept, owners


@pytest.mark.parametrize(("pause", "share_told"), [(1, 0.02), (30, 0.2), (3000, 0.5)])
def test_a_verdict_is_right_or_withheld(pause, share_told):
    rng, told = random.Random(pause), []
    for _ in range(150):
        events, messages, owners = simulated(rng, pause)
        live = {id: {"user_id": user} for id, user in owners.items() if rng.random() < 0.7}
        owner = rng.choice(USERS)

        def judge(metadata, owner=owner):
            return metadata["user_id"] == owner if metadata.get("user_id") else None

        verdicts = HistoryOwners(
            owner, judge, KnownMemories(live, {}, lambda _: False), messages
        ).of_memories(events)
        assert all(verdict in (None, owners[id] == owner) for id, verdict in verdicts.items())
        told += [verdicts[id] is not None for id in owners.keys() - live.keys()]
    assert sum(told) > share_told * len(told)
