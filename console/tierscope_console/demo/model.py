"""A chat model that speaks from the script, yet knows only what its request holds."""

import json
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

import toktok
from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool

from tierscope_console.demo.memory import Note
from tierscope_console.demo.script import ScriptTurn
from tierscope_console.demo.scripted import ScriptedChat

MODEL_NAME = "gpt-4o"

_FRAMING_PER_MESSAGE = 4
_FRAMING_PER_REQUEST = 3
_SUMMARY_LINES = 10
_OFF_SCRIPT = ScriptTurn(user="", agent="I have passed that on to a colleague, who will write to you today.")


class ScriptedModel(ScriptedChat):
    turns: dict[str, Any]
    """Each turn of the script, by what the customer says."""

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"model_name": MODEL_NAME}

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Runnable[Any, Any]:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], **kwargs)

    def get_num_tokens_from_messages(
        self, messages: list[BaseMessage], tools: Sequence[Any] | None = None
    ) -> int:
        texts = [text for message in messages for text in _texts(message)]
        schemas = [json.dumps(tool) for tool in tools or ()]
        return _count(texts + schemas) + _FRAMING_PER_MESSAGE * len(messages) + _FRAMING_PER_REQUEST

    def extract(self, messages: list[AnyMessage]) -> list[tuple[Note, AnyMessage]]:
        """Return what is worth remembering from one turn, and the message that says it."""
        turn = self._turn(messages[0])
        results = [message for message in messages if isinstance(message, ToolMessage)]
        return [
            *((note, messages[0]) for note in turn.notes),
            *((note, result) for result in results for note in turn.notes_from_tool),
        ]

    def answer(self, messages: list[BaseMessage], tools: Any) -> AIMessage:
        reply = self._reply(messages) if tools else self._summarise(messages)
        read, written = self.get_num_tokens_from_messages(messages, tools), _count(_texts(reply))
        reply.usage_metadata = {
            "input_tokens": read,
            "output_tokens": written,
            "total_tokens": read + written,
        }
        reply.response_metadata = {
            "model_name": MODEL_NAME,
            "finish_reason": "tool_calls" if reply.tool_calls else "stop",
        }
        return reply

    def _reply(self, request: list[BaseMessage]) -> AIMessage:
        turn = self._turn(next(each for each in reversed(request) if isinstance(each, HumanMessage)))
        if not any(turn.needs in str(message.content) for message in request):
            return AIMessage(turn.otherwise)
        if turn.call and isinstance(request[-1], HumanMessage):
            call = {"name": turn.call.tool, "args": turn.call.args, "id": f"call_{uuid4().hex[:24]}"}
            return AIMessage("", tool_calls=[call])
        return AIMessage(turn.agent)

    def _summarise(self, request: list[BaseMessage]) -> AIMessage:
        gists = [self._turn(message).gist for message in request if isinstance(message, HumanMessage)]
        lines = [line for line in [*str(request[0].content).splitlines(), *gists] if line]
        return AIMessage("\n".join(lines[-_SUMMARY_LINES:]))

    def _turn(self, message: BaseMessage) -> ScriptTurn:
        turn: ScriptTurn = self.turns.get(str(message.content), _OFF_SCRIPT)
        return turn


def _texts(message: BaseMessage) -> list[str]:
    calls = message.tool_calls if isinstance(message, AIMessage) else []
    return [str(message.content), *(call["name"] + json.dumps(call["args"]) for call in calls)]


def _count(texts: list[str]) -> int:
    return sum(toktok.batch_count(texts, "o200k_base"))
