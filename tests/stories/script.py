"""The steps that a story gives to one turn, and the model that acts them out."""

import json
import re
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool

_ID = re.compile(r"\b[0-9a-f]{8}(?:(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})?\b")


class Call:
    """The model calls a tool. A list of calls is one reply, and a string is a reply in words."""

    def __init__(self, tool: str, /, **arguments: Any) -> None:
        self.tool, self.arguments = tool, arguments


@dataclass
class Look:
    """The model calls the agent's ordinary look-up tool, which answers `result`."""

    query: str
    result: str


@dataclass
class IdOf:
    """An argument that the model copies from its request: the id just before these words."""

    words: str


@dataclass
class Summary:
    """What the summariser writes, should it run in this turn."""

    text: str


@dataclass
class Extract:
    """A change that background extraction makes: `new` alone adds, `old` alone deletes, both replace."""

    new: str | None = None
    old: str | None = None


@dataclass
class MixUp:
    """The application's bug: in this turn, home-made memory code is handed another person's id."""

    owner: str


class Resend:
    """The user edits their last message, so the thread forks from before it."""


Step = str | Call | list[Call] | Look | Summary | Extract | MixUp | Resend


class Script:
    """The turn in play, shared by an agent's models and tools."""

    def __init__(self) -> None:
        self.look_up_tool = ""
        self.load([])

    def load(self, steps: Iterable[Step]) -> None:
        self.replies: list[str | Call | list[Call] | Look] = []
        self.changes: list[dict[str, str | None]] = []
        self.summary = "The user asked some routine questions, which were answered."
        self.mixed_up: str | None = None
        self.resend = False
        self.page = self.request = ""
        for step in steps:
            match step:
                case Summary(text):
                    self.summary = text
                case Extract(new, old):
                    self.changes.append({"old_text": old, "new_text": new})
                case MixUp(owner):
                    self.mixed_up = owner
                case Resend():
                    self.resend = True
                case _:
                    self.replies.append(step)

    def reply(self, messages: list[BaseMessage]) -> AIMessage:
        self.request = "\n".join(map(_text, messages))
        step = self.replies.pop(0)
        if isinstance(step, str):
            return AIMessage(step)
        if isinstance(step, Look):
            self.page, step = step.result, Call(self.look_up_tool, query=step.query)
        calls = step if isinstance(step, list) else [step]
        return AIMessage("", tool_calls=[self._tool_call(call) for call in calls])

    def _tool_call(self, call: Call) -> dict[str, Any]:
        arguments = {
            name: self._id_before(value.words) if isinstance(value, IdOf) else value
            for name, value in call.arguments.items()
        }
        return {"name": call.tool, "args": arguments, "id": f"call_{uuid.uuid4().hex[:24]}"}

    def _id_before(self, words: str) -> str:
        return _ID.findall(self.request[: self.request.rindex(words)])[-1]


def _text(message: BaseMessage) -> str:
    calls = message.tool_calls if isinstance(message, AIMessage) else []
    return " ".join([message.text, *(json.dumps(call["args"], ensure_ascii=False) for call in calls)]).strip()


class ScriptedModel(BaseChatModel):
    """With tools bound it is the agent. Without, it is the summariser, or the extractor if `extracts`."""

    script: Script
    extracts: bool = False

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools, **_):
        return self.bind(tools=list(map(convert_to_openai_tool, tools)))

    def _generate(self, messages, stop=None, run_manager=None, **options) -> ChatResult:
        if options.get("tools"):
            message = self.script.reply(messages)
        elif self.extracts:
            message = AIMessage(json.dumps(self.script.changes, ensure_ascii=False))
        else:
            message = AIMessage(self.script.summary)
        message.response_metadata = {"model_name": "gpt-4.1-mini"}
        return ChatResult(generations=[ChatGeneration(message=message)])
