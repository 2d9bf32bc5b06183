"""One agent: its history, and the context that it would send next."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from msgspec import structs

from tierscope_backends.letta.file import Export, LlmConfig, StoredAgent, StoredBlock, StoredTool
from tierscope_backends.letta.messages import REPLY_TOOL, LettaMessage, entries
from tierscope_core.kit.linear_threads import LogEntry
from tierscope_core.messages import Message
from tierscope_core.recordings import Block, SentRequest
from tierscope_core.threads import Thread, preview_of
from tierscope_core.util.times import stored_time

HEAD = "export"
_COMPACTION = "compaction"
_OPENING = 40
_STANDING = "This is the context as it stood at the export, the last reply included."

T = TypeVar("T", StoredBlock, StoredTool)


class LettaAgent:
    def __init__(self, stored: StoredAgent, export: Export, *, id: str, owner: str, location: str) -> None:
        """Raises `ValueError` for a message that cannot be read."""
        self.stored, self.id, self.owner = stored, id, owner
        self.model = stored.llm_config or LlmConfig()
        self.notes: list[str] = []
        self.blocks = [
            *self._joined("block", stored.block_ids, export.blocks),
            *(stored.core_memory or ()),
            *(() if stored.block_ids else stored.memory_blocks or ()),
        ]
        self.tools = self._joined("tool", stored.tool_ids, export.tools)
        self.tools += [tool for tool in stored.tools or () if isinstance(tool, StoredTool)]
        thinks_aloud = stored.agent_type != "letta_v1_agent" and REPLY_TOOL in (t.name for t in self.tools)
        self._entries = [
            entry
            for position, message in enumerate(stored.messages or ())
            for entry in entries(position, message, thinks_aloud=thinks_aloud)
        ]
        if len({entry.read.id for entry in self._entries}) < len(self._entries):
            raise ValueError("two of its messages have the same id")
        self._in_context = self._chosen()
        times = [entry.at for entry in self._entries if entry.at]
        times += filter(None, map(stored_time, (stored.created_at, stored.updated_at)))
        times = times or [*filter(None, [stored_time(export.created_at)])]
        edits = filter(None, (stored_time(block.updated_at or block.created_at) for block in self.blocks))
        self._updated_at = max([*times, *edits], default=None)
        self.history = list(self._history())
        self.thread = Thread(
            id=id,
            source=location,
            owner=owner,
            snapshots=len(self.history),
            created_at=min(times, default=self._updated_at),
            updated_at=self._updated_at,
            head=HEAD,
            preview=preview_of(entry.read for entry in self._entries),
        )

    @cached_property
    def request(self) -> SentRequest:
        messages = [entry.sent for entry in self._in_context]
        prompt = self._prompt.sent.text if self._prompt else ""
        notes = [_STANDING, *self.notes]
        if not self._prompt:
            notes.append("The file has no compiled prompt, so the template and the blocks stand in for it.")
            if self.stored.system:
                messages.insert(0, Message(id=None, role="system", text=self.stored.system))
        memory = []
        for block in self._memory():
            if all(line.strip() in prompt for line in block.text.splitlines()):
                continue
            if f"<{block.name}>" in prompt or f"<{block.name} " in prompt:
                notes.append(f"The prompt holds an older value of {block.name}, and that is what is counted.")
            else:
                memory.append(block)
        return SentRequest(
            id=f"{self.thread.source}#{self.id}",
            thread=self.id,
            source=self.thread.source,
            at=self._updated_at,
            owner=self.owner,
            snapshot=HEAD,
            model=self.model.model,
            window=max(self.model.context_window or 0, 0) or None,
            messages=tuple(messages),
            tools=tuple(map(_schema, self.tools)),
            memory=tuple(memory),
            standing=True,
            notes=tuple(notes),
        )

    def _memory(self) -> Iterator[Block]:
        yield from (Block(block.label or "block", block.value) for block in self.blocks)
        for file in self.stored.files_agents or ():
            if file.is_open and file.visible_content:
                yield Block(file.file_name or "file", file.visible_content)

    def _joined(self, noun: str, ids: list[str] | None, shared: list[T] | None) -> list[T]:
        by_id = {item.id: item for item in shared or ()}
        wanted = dict.fromkeys(ids or ())
        self.notes += [
            f"The agent names the {noun} {id}, which the file lacks." for id in wanted if id not in by_id
        ]
        return [by_id[id] for id in wanted if id in by_id]

    def _chosen(self) -> list[LettaMessage]:
        """The messages in context, in the order of the prompt."""
        stored, named = self.stored, dict[int | str, list[LettaMessage]]()
        wanted: Sequence[int | str] | None = (
            stored.in_context_message_ids or stored.in_context_message_indices
        )
        if wanted is None:
            return self._entries
        for entry in self._entries:
            together = named.setdefault(entry.position, [])
            together.append(entry)
            named[together[0].read.id or ""] = together
        if missing := [str(key) for key in wanted if key not in named]:
            self.notes.append(f"These messages are in context, but not in the file: {', '.join(missing)}.")
        return [entry for key in dict.fromkeys(wanted) for entry in named.get(key, ())]

    @cached_property
    def _prompt(self) -> LettaMessage | None:
        """The compiled prompt, which already holds the template and the blocks."""
        return next((entry for entry in self._in_context[:1] if _is_plain_system(entry.read)), None)

    def _is_prompt(self, entry: LettaMessage) -> bool:
        opening = (self.stored.system or "")[:_OPENING]
        outdated = entry.position == 0 or bool(opening and entry.read.text.startswith(opening))
        return entry is self._prompt or (_is_plain_system(entry.read) and outdated)

    def _history(self) -> Iterator[LogEntry]:
        """An entry for each message, and one for the export.

        The file does not say when a message left the context. It is taken to have left where the summary
        was written, or else at the export.
        """
        kept = {id(entry) for entry in self._in_context}
        prompts = {id(entry) for entry in self._entries if id(entry) not in kept and self._is_prompt(entry)}
        prompts |= {id(self._prompt)} if self._prompt else set()
        evicted = [
            entry.position for entry in self._entries if id(entry) not in kept and id(entry) not in prompts
        ]
        summary = next((entry for entry in self._in_context if entry.read.summary), None)
        compaction = summary if summary and evicted and evicted[0] < summary.position else None
        prompt_id = self._prompt.read.id if self._prompt else "prompt"
        held: list[Message] = []
        prompt: Message | None = None
        for entry in self._entries:
            name, same, tail = entry.read.id or "", len(held), [entry.read]
            if id(entry) in prompts:
                # A prompt that was compiled again is a new wording of one message, not a second one.
                rest = held[1:] if prompt else held
                prompt = structs.replace(entry.read, id=prompt_id)
                same, tail = 0, [prompt, *rest]
            elif entry is compaction:
                name, same = _COMPACTION, int(bool(prompt))
                tail = [
                    e.read for e in self._in_context if e.position <= entry.position and e is not self._prompt
                ]
            held[same:] = tail
            yield LogEntry(name, tuple(tail), entry.at, kept=same)
        final = [entry.read for entry in self._in_context]
        same = len(held) if held == final else 0
        yield LogEntry(HEAD, tuple(final[same:]), self._updated_at, kept=same)


def _is_plain_system(message: Message) -> bool:
    return message.role == "system" and not message.name and not message.summary


def _schema(tool: StoredTool) -> Block:
    name = tool.name or tool.id or "tool"
    return Block(name, json.dumps(tool.json_schema or {"name": name}, ensure_ascii=False))
