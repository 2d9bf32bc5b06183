"""Where the two session managers put an agent's files. Paths are texts, since there may be very many."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from os.path import basename, isdir, isfile
from typing import NamedTuple

from tierscope_core.kit.thread_files import listed

NAMESPACE, ARCHIVE = "session", "context"
"""The folders of a storage in which SnapshotSessionManager keeps sessions, and what was offloaded."""
_FOLDERS_TRIED = 100


class AgentFolder(NamedTuple):
    session: str
    agent: str
    path: str
    has_snapshots: bool

    @property
    def content(self) -> str:
        """The folder whose time moves with each save, since files are renamed into it."""
        return f"{self.path}/snapshots" if self.has_snapshots else f"{self.path}/messages"

    @property
    def archive(self) -> str:
        """The storage's folder is five levels above: `session/ID/scopes/agent/AGENT`."""
        return os.path.normpath(f"{self.path}/../../../../../{ARCHIVE}/{self.session}")


def holds_sessions(folder: str) -> bool:
    """True for a storage's folder, for a folder of sessions, and for one session."""
    return isdir(folder) and (
        is_session(folder) or has_namespace(folder) or any(map(is_session, _some_folders(folder)))
    )


def is_session(folder: str) -> bool:
    return _has_messages(folder) or _has_snapshots(folder)


def has_namespace(folder: str) -> bool:
    return any(map(_has_snapshots, _some_folders(f"{folder}/{NAMESPACE}")))


def agent_folders(root: str) -> dict[str, AgentFolder]:
    """By thread id."""
    sessions = [root] if is_session(root) else [entry.path for entry in listed(root)]
    sessions += [entry.path for entry in listed(f"{root}/{NAMESPACE}")]
    found: dict[str, AgentFolder] = {}
    agents = (agent for session in sorted(sessions) for agent in _agents(session))
    # A session that moved to snapshots keeps its id there.
    for each in sorted(agents, key=lambda agent: not agent.has_snapshots):
        id = each.session if each.agent == "default" else f"{each.session}/{each.agent}"
        found[f"{id}@files" if id in found else id] = each
    return found


def _agents(session: str) -> list[AgentFolder]:
    name = basename(session)
    entries = listed(f"{session}/agents") if name.startswith("session_") else []
    if entries:
        id = name.removeprefix("session_")
        named = (entry for entry in entries if entry.name.startswith("agent_"))
        return [AgentFolder(id, entry.name.removeprefix("agent_"), entry.path, False) for entry in named]
    if not isdir(f"{session}/scopes/agent"):
        return []
    return [AgentFolder(name, e.name, e.path, True) for e in listed(f"{session}/scopes/agent") if e.is_dir()]


def _has_messages(folder: str) -> bool:
    is_named = basename(folder).startswith("session_")
    return is_named and isfile(f"{folder}/session.json") and isdir(f"{folder}/agents")


def _has_snapshots(folder: str) -> bool:
    return isdir(f"{folder}/scopes/agent") or isdir(f"{folder}/scopes/multiAgent")


def _some_folders(folder: str) -> Iterator[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        yield from islice((entry.path for entry in entries if entry.is_dir()), _FOLDERS_TRIED)
