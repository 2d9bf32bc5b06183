"""A chat model that speaks from the script, yet knows only what its request holds."""

import json
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

import toktok
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool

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
        start = max(index for index, each in enumerate(request) if isinstance(each, HumanMessage))
        turn = self._turn(request[start])
        knows = any(turn.needs in str(message.content) for message in request)
        steps = turn.steps(knows)
        if to_do := steps[sum(isinstance(message, AIMessage) for message in request[start:]) :]:
            calls = [
                {"name": each.tool, "args": each.args, "id": f"call_{uuid4().hex[:24]}"} for each in to_do[0]
            ]
            return AIMessage("", tool_calls=calls)
        return AIMessage(turn.agent if knows else turn.otherwise)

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
