"""One agent's files in one session, as either session manager writes them."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cached_property
from itertools import pairwise, takewhile
from typing import Any

from tierscope_backends.strands.layout import AgentFolder
from tierscope_backends.strands.messages import is_message, read_messages
from tierscope_core.kit.cuts import EMPTIED, ESTIMATED, Cuts, sliding_cuts, starts_turn, with_cuts
from tierscope_core.kit.linear_threads import LogEntry
from tierscope_core.kit.loose_json import as_text, mapping, mappings
from tierscope_core.kit.thread_files import listed
from tierscope_core.messages import Message
from tierscope_core.safety.nesting import TOO_DEEP, too_deep
from tierscope_core.threads import preview_of
from tierscope_core.util.plurals import counted
from tierscope_core.util.times import stored_time

_MESSAGE_FILE = re.compile(r"message_(\d+)\.json")


class SavedAgent(ABC):
    """Each file is read when it is first needed. `report` is told of what is left out."""

    def __init__(self, folder: AgentFolder, report: Callable[[str], None]) -> None:
        self.folder, self._report = folder, report
        self._files: dict[str, dict[str, Any]] = {}

    @abstractmethod
    def files(self) -> list[str]: ...

    @property
    @abstractmethod
    def saved(self) -> dict[str, Any]:
        """What holds the agent's `state` and its `conversation_manager_state`."""

    @abstractmethod
    def updated_at(self) -> datetime | None: ...

    @abstractmethod
    def outline(self) -> tuple[list[str], datetime | None, str | None]:
        """The ids of the entries, the time of the first, and the preview."""

    @property
    @abstractmethod
    def entries(self) -> list[LogEntry]: ...

    @abstractmethod
    def notes(self) -> tuple[str, ...]: ...

    @property
    def lost(self) -> int:
        """How many of the first messages are in no file."""
        return 0

    @property
    def state(self) -> dict[str, Any]:
        return mapping(self.saved.get("state"))

    def _read(self, path: str, fits: Callable[[dict[str, Any]], bool]) -> dict[str, Any]:
        if path not in self._files:
            self._files[path] = {}
            try:
                with open(path, "rb") as file:
                    data = json.loads(source := file.read())
                if too_deep(data, source):
                    raise ValueError(TOO_DEEP)
                if not isinstance(data, dict) or not fits(data):
                    raise ValueError("not what Strands writes")
                self._files[path] = data
            except OSError as error:
                self._report(f"{path}: {error.strerror}. It is left out.")
            except (ValueError, RecursionError) as error:
                self._report(f"{path} is damaged or half-written ({error}). It is left out.")
        return self._files[path]


class MessageFiles(SavedAgent):
    """FileSessionManager's: a file for each message, which stays when the message leaves the window."""

    def files(self) -> list[str]:
        return [f"{self.folder.path}/agent.json", *self._paths.values()]

    @property
    def saved(self) -> dict[str, Any]:
        return self._read(f"{self.folder.path}/agent.json", lambda data: "agent_id" in data)

    def updated_at(self) -> datetime | None:
        return next(filter(None, map(self._time, reversed(self._paths))), None)

    def outline(self) -> tuple[list[str], datetime | None, str | None]:
        ids = [*self._paths, EMPTIED] if 0 < len(self._paths) <= _removed(self.saved) else [*self._paths]
        created_at = next(filter(None, map(self._time, self._paths)), None)
        return ids, created_at, preview_of(m for id in self._paths for m in self._entry(id).messages)

    @cached_property
    def entries(self) -> list[LogEntry]:
        entries = [*map(self._entry, self._paths)]
        removed, summary = (
            min(_removed(self.saved), len(entries)),
            _manager(self.saved).get("summary_message"),
        )
        if removed and is_message(summary):
            cuts = self._summary_cut(entries, removed)
            return [*with_cuts(entries, cuts, read_messages(mapping(summary), "summary", summary=True))]
        return [*with_cuts(entries, sliding_cuts(entries, removed, lambda _: 1, before_reply=False))]

    def notes(self) -> tuple[str, ...]:
        return (ESTIMATED,) if _removed(self.saved) else ()

    @cached_property
    def _paths(self) -> dict[str, str]:
        named = ((_MESSAGE_FILE.fullmatch(entry.name), entry.path) for entry in listed(self.folder.content))
        return dict(sorted(((name[1], path) for name, path in named if name), key=lambda its: int(its[0])))

    def _record(self, id: str) -> dict[str, Any]:
        return self._read(
            self._paths[id], lambda its: is_message(its.get("redact_message") or its.get("message"))
        )

    def _time(self, id: str) -> datetime | None:
        return stored_time(self._record(id).get("created_at"))

    def _entry(self, id: str) -> LogEntry:
        if not (record := self._record(id)):
            return LogEntry(id, (), unreadable=f"{self._paths[id]} cannot be read")
        redacted, original = record.get("redact_message"), mapping(record.get("message"))
        if redacted and original and redacted["content"] != original.get("content"):
            self._report(f"{self._paths[id]} also holds the text from before a redaction. That is left out.")
        metadata = {"redacted": True} if redacted else {}
        return LogEntry(id, read_messages(redacted or original, id), self._time(id), metadata=metadata)

    def _summary_cut(self, entries: list[LogEntry], removed: int) -> Cuts:
        """The summary came in the turn in which the prompt last shrank, or else when the agent was saved."""
        sizes = [(at, size) for at, entry in enumerate(entries) if (size := self._prompt_size(entry.id))]
        shrunk = [at for (_, before), (at, size) in pairwise(sizes) if size < before and at > removed]
        saved_at = stored_time(self.saved.get("updated_at"))
        earlier = [at for at, entry in enumerate(entries) if saved_at and entry.at and entry.at <= saved_at]
        latest = (shrunk or earlier or [len(entries) - 1])[-1]
        return {next((at for at in range(latest, removed, -1) if starts_turn(entries[at])), removed): removed}

    def _prompt_size(self, id: str) -> int:
        """Some providers leave cached tokens out of `inputTokens`."""
        usage = mapping(mapping(mapping(self._record(id).get("message")).get("metadata")).get("usage"))
        total, output = usage.get("totalTokens"), usage.get("outputTokens")
        return total - output if isinstance(total, int) and isinstance(output, int) else 0


class SnapshotFiles(SavedAgent):
    """SnapshotSessionManager's: the whole window as it is now and, if the agent asks for it, as it was."""

    def files(self) -> list[str]:
        folders = f"{self.folder.content}/immutable_history", self.folder.content
        paths = ([e.path for e in listed(folder) if e.name.startswith("snapshot_")] for folder in folders)
        return [path for some in paths for path in sorted(some) if path.endswith(".json")]

    @property
    def saved(self) -> dict[str, Any]:
        return mapping(self._latest.get("data"))

    def updated_at(self) -> datetime | None:
        return stored_time(self._latest.get("created_at"))

    def outline(self) -> tuple[list[str], datetime | None, str | None]:
        entries = self.entries
        preview = preview_of(message for entry in entries for message in entry.messages)
        return [entry.id for entry in entries], entries[0].at if entries else None, preview

    @cached_property
    def entries(self) -> list[LogEntry]:
        entries: list[LogEntry] = []
        window: list[Message] = []
        seen: set[str | None] = set()
        for path in self.files():
            if not (snapshot := self._snapshot(path)):
                continue
            groups = [*self._groups(path, snapshot["data"])]
            fresh = [*takewhile(lambda group: _is_new(group[0], seen), reversed(groups))][::-1]
            now = [message for group in groups for message in group]
            old = now[: len(now) - sum(map(len, fresh))]
            # A sliding window is trimmed after the turn. Any other change came before it.
            spoken = [message for message in old if message.id != "system"]
            if window and old != window and spoken == window[len(window) - len(spoken) :]:
                old = window
            at = stored_time(snapshot.get("created_at"))
            for group in fresh or [()]:
                old = now if not fresh or group is fresh[-1] else [*old, *group]
                kept = sum(takewhile(bool, (a is b or a == b for a, b in zip(window, old, strict=False))))
                if kept < max(len(window), len(old)):
                    entries.append(LogEntry(str(len(entries)), tuple(old[kept:]), at, kept=kept))
                window = old
            seen.update(message.id for message in now)
        return entries

    def notes(self) -> tuple[str, ...]:
        overwritten = [f"Strands has overwritten {counted(self.lost, 'earlier message')}."] * bool(self.lost)
        return ("A message has the time of the first snapshot that holds it.", *overwritten)

    @property
    def lost(self) -> int:
        first = next(filter(None, map(self._snapshot, self.files())), {})
        return _removed(mapping(first.get("data")))

    @cached_property
    def _latest(self) -> dict[str, Any]:
        return next(filter(None, map(self._snapshot, reversed(self.files()))), {})

    def _snapshot(self, path: str) -> dict[str, Any]:
        return self._read(path, lambda its: isinstance(mapping(its.get("data")).get("messages"), list))

    def _groups(self, path: str, data: dict[str, Any]) -> Iterator[tuple[Message, ...]]:
        """The system prompt, and what each stored message becomes."""
        prompt = data.get("system_prompt")
        blocks = [{"text": prompt}] if isinstance(prompt, str) else mappings(prompt)
        if text := "\n".join(as_text(block["text"]) for block in blocks if "text" in block):
            yield (Message(id="system", role="system", text=text),)
        archive = mapping(data.get("archive") or data.get("stash"))
        if archive.get("entries") or (archive and listed(self.folder.archive)):
            self._report(f"{self.folder.path}: what the context manager has archived is not read.")
        summary = _manager(data).get("summary_message")
        # Without a tracking id, a message is known by its place in the whole conversation.
        for number, stored in enumerate(data["messages"], _removed(data) - bool(summary)):
            if not is_message(stored):
                self._report(f"{path}: message {number} is not what Strands writes. It is left out.")
                continue
            is_summary = stored == summary
            id = as_text(stored.get("tracking_id")) or f"{'summary-' * is_summary}{number}"
            if group := read_messages(stored, id, summary=is_summary):
                yield group


def _is_new(message: Message, seen: set[str | None]) -> bool:
    return message.id not in seen and message.id != "system" and not message.summary


def _manager(saved: dict[str, Any]) -> dict[str, Any]:
    return mapping(saved.get("conversation_manager_state"))


def _removed(saved: dict[str, Any]) -> int:
    count = _manager(saved).get("removed_message_count")
    return max(count, 0) if isinstance(count, int) else 0
