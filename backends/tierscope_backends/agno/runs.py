"""One run of an agent, a team or a workflow: a turn, with the system prompt that it was given."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from typing import Any

from msgspec import structs

from tierscope_backends.agno.cells import mapping, mappings, text
from tierscope_core.kit.chat_formats import read_message
from tierscope_core.messages import Message
from tierscope_core.util.times import stored_time

_SUMMARY = re.compile(
    r"(.*<summary_of_previous_interactions>\n)(.*?)(\n</summary_of_previous_interactions>.*)", re.S
)
_NOT_REPLAYED = ("PAUSED", "CANCELLED", "ERROR", "REGENERATED")
_UNANSWERED = ("PENDING", "RUNNING", "PAUSED", "CANCELLED", "ERROR")
_PROMPT_ROLES = ("system", "developer")
_MEDIA = {"images": "image", "audio": "audio", "audio_output": "audio", "videos": "video", "files": "file"}


class Run:
    def __init__(self, id: str, data: Any, created_at: Any = None) -> None:
        self.id, self.data = id, mapping(data)
        self.unreadable = None if self.data else f"run {id} is damaged"
        self.at = stored_time(self.data.get("created_at", created_at))
        self.status = str(self.data.get("status")).upper()
        self.parent = text(self.data.get("parent_run_id"))
        """The run of the team or the workflow that handed this one its task."""
        self.owner, self.model = text(self.data.get("user_id")), text(self.data.get("model"))
        self.is_replayed = self.status not in _NOT_REPLAYED
        """Whether Agno puts it into the history of later runs."""
        self._prompt: list[dict[str, Any]] = []
        self._history: list[dict[str, Any]] = []
        self._own: list[dict[str, Any]] = []
        for each in mappings(self.data.get("messages")):
            if each.get("from_history"):
                self._history.append(each)
            elif each.get("role") in _PROMPT_ROLES and not (self._own or self._history):
                self._prompt.append(each)
            else:
                self._own.append(each)
        self.has_requests = bool(self._own) and not self.parent
        self._own = self._own or [*self._input_and_output()]

    @property
    def snapshot_ids(self) -> list[str]:
        """One for each message. A run with none still has one."""
        return [f"{self.id}:{at}" for at in range(len(self._own) or 1)]

    @property
    def request_places(self) -> list[int]:
        """For each call of the model, how many of the run's own messages it was sent."""
        if not self.has_requests:
            return []
        replies = [at for at, each in enumerate(self._own) if each.get("role") in ("assistant", "model")]
        is_cut_short = self.status == "ERROR" and len(self._own) - 1 not in replies
        return [*replies, len(self._own)] if is_cut_short or not replies else replies

    @property
    def times(self) -> list[datetime | None]:
        return [stored_time(each.get("created_at")) or self.at for each in self._own] or [self.at]

    @property
    def error(self) -> str | None:
        return (text(self.data.get("content")) or "an error") if self.status == "ERROR" else None

    @cached_property
    def messages(self) -> tuple[Message, ...]:
        """What this run added to the conversation."""
        return tuple(self.read_messages())

    def read_messages(self) -> Iterator[Message]:
        return (_message(each, f"{self.id}:{at}", self.model) for at, each in enumerate(self._own))

    @property
    def history(self) -> tuple[Message, ...]:
        """The earlier messages that were replayed, if the agent was told to store them."""
        return tuple(_message(each, None, None) for each in self._history)

    @cached_property
    def prompt(self) -> tuple[Message, ...]:
        """The system prompt, cut so that the summary in it stands alone."""
        pieces: list[Message] = []
        for each in self._prompt:
            whole = _message(each, None, None)
            found = _SUMMARY.match(whole.text)
            pieces += (
                structs.replace(whole, id=None, text=piece, summary=at == 1)
                for at, piece in enumerate(found.groups() if found else [whole.text])
            )
        return tuple(pieces)

    def steps(self) -> Iterator["Run"]:
        """A workflow keeps the runs of its agents inside its own."""
        for at, each in enumerate(mappings(self.data.get("step_executor_runs"))):
            yield Run(text(each.get("run_id")) or f"{self.id}-{at}", each | {"parent_run_id": self.id})

    def _input_and_output(self) -> Iterator[dict[str, Any]]:
        """A workflow stores no messages, nor does a run that ended before the model was called."""
        asked, answer = self.data.get("input"), self.data.get("content")
        if asked := mapping(asked).get("input_content", asked):
            yield {"role": "user", "content": asked}
        if answer and self.status not in _UNANSWERED:
            yield {"role": "assistant", "content": answer}


def _message(data: dict[str, Any], fallback_id: str | None, model: str | None) -> Message:
    content, metrics = data.get("content"), mapping(data.get("metrics"))
    is_blocks = isinstance(content, list) and all(isinstance(x, str) or "type" in mapping(x) for x in content)
    if isinstance(content, dict | list) and not is_blocks:
        content = json.dumps(content, ensure_ascii=False)
    usual = {
        "id": data.get("id") or fallback_id,
        "role": text(data.get("role")) or "assistant",
        "content": content,
        "name": data.get("tool_name") or data.get("name"),
        "tool_calls": data.get("tool_calls") if data.get("role") != "tool" else None,
        "tool_call_id": data.get("tool_call_id"),
        "status": "error" if data.get("tool_call_error") else None,
        "additional_kwargs": {"reasoning_content": data.get("reasoning_content")},
        "usage": metrics | {"input_token_details": {"cache_read": metrics.get("cache_read_tokens")}},
    }
    message = read_message(usual)
    assert message is not None
    media = (
        kind for key, kind in _MEDIA.items() for _ in mappings(data.get(key)) or mappings([data.get(key)])
    )
    return structs.replace(
        message,
        attachments=(*message.attachments, *media),
        model=model if message.role == "assistant" else None,
    )
