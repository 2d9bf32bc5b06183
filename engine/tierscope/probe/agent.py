"""Call whatever `--agent` names with a message, and get its reply as text. It runs in the child process."""

import asyncio
import inspect
import re
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager, AsyncExitStack
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config

from tierscope.recorder import Recorder
from tierscope_core.errors import InvalidInput

_ROLE_NAMES = {
    "config": r"^config$",
    "thread": r"thread|session|conversation|chat_?id",
    "message": r"message|msg|^(user_?)?(text|input|prompt|query|question|utterance|content)$",
    "owner": r"owner|^(user|customer|account|tenant)(_?(id|name))?$|^uid$",
}
_REPLY_KEYS = ("content", "text", "reply", "answer", "response", "output")


@dataclass
class AgentAdapter:
    recorder: Recorder
    messages_key: str
    owner_key: str
    _agent: Any = None
    _use_ainvoke: bool = False
    # One loop for all turns, since an async checkpointer is bound to the one that made it.
    _loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.new_event_loop)
    _contexts: AsyncExitStack = field(default_factory=AsyncExitStack)

    def load(self, named: Any) -> None:
        """`named` is a graph, a function, or a factory for one."""
        agent = self._call_factory(named) if _is_factory(named) else named
        if not (_is_graph(agent) or callable(agent)):
            hint = (
                "Compile it first." if hasattr(agent, "compile") else "Name a compiled graph or a function."
            )
            raise InvalidInput(f"it is a {type(agent).__name__}. {hint}")
        if _is_graph(agent):
            self._use_ainvoke = self._supports_ainvoke(agent)
        else:
            _roles(agent)
        self._agent = agent

    def say(self, message: str, thread: str, owner: str) -> str:
        ids = {"thread_id": thread, "user_id": owner, self.owner_key: owner}
        config: RunnableConfig = {"configurable": ids, "metadata": dict(ids), "callbacks": [self.recorder]}
        if _is_graph(self._agent):
            result = self._invoke(message, owner, config)
        else:
            # A graph or a model that the function calls inherits the recorder from here.
            var_child_runnable_config.set({"configurable": dict(ids), "callbacks": [self.recorder]})
            given = {"message": message, "thread": thread, "owner": owner, "config": config}
            roles = _roles(self._agent).items()
            result = self._agent(
                *(given[role] for p, role in roles if p.kind is p.POSITIONAL_ONLY),
                **{p.name: given[role] for p, role in roles if p.kind is not p.POSITIONAL_ONLY},
            )
        return self._text(self._awaited(result))

    def close(self) -> None:
        self._awaited(self._contexts.aclose())
        self._loop.close()

    def _invoke(self, message: str, owner: str, config: RunnableConfig) -> Any:
        graph, owned = self._agent, {self.owner_key: owner}
        inputs = {self.messages_key: [HumanMessage(message)]}
        schema = getattr(graph, "context_schema", None)
        context = {"context": owned} if self.owner_key in getattr(schema, "__annotations__", ()) else {}
        in_state = owned if self.owner_key in getattr(graph, "channels", ()) else {}
        return (graph.ainvoke if self._use_ainvoke else graph.invoke)(inputs | in_state, config, **context)

    def _call_factory(self, factory: Callable[..., Any]) -> Any:
        wants_config = "config" in inspect.signature(factory).parameters
        made = self._awaited(factory(config={"configurable": {}}) if wants_config else factory())
        if isinstance(made, AbstractAsyncContextManager):
            return self._awaited(self._contexts.enter_async_context(made))
        return self._contexts.enter_context(made) if isinstance(made, AbstractContextManager) else made

    def _supports_ainvoke(self, graph: Any) -> bool:
        """`ainvoke` runs both sync and async nodes, so it is used unless the checkpointer is sync only."""
        if hasattr(saver := getattr(graph, "checkpointer", None), "aget_tuple"):
            try:
                self._awaited(saver.aget_tuple({"configurable": {"thread_id": "probe"}}))  # type: ignore[union-attr]
            except NotImplementedError:
                return False
        return hasattr(graph, "ainvoke")

    def _awaited(self, value: Any) -> Any:
        return self._loop.run_until_complete(value) if inspect.isawaitable(value) else value

    def _text(self, result: Any) -> str:
        if result is None or isinstance(result, str):
            return result or ""
        if isinstance(result, AsyncIterator):
            result = iter(self._awaited(_collected(result)))
        if isinstance(result, Iterator):
            return "".join(map(self._text, result))
        if isinstance(result, list | tuple):
            # A list of messages, or a (role, text) pair: the reply comes last.
            return self._text(result[-1]) if result else ""
        fields = result if isinstance(result, Mapping) else getattr(result, "__dict__", {})
        if fields.get("__interrupt__"):
            raise InvalidInput("It stopped to wait for a person. Wrap it in a function that resumes it.")
        if fields.get("type") == "human" or fields.get("role") == "user":
            # The agent added no reply, and the probe's own message must not pass for one.
            return ""
        key = next((key for key in (self.messages_key, *_REPLY_KEYS) if key in fields), None)
        if key is None:
            raise InvalidInput(f"It returned a {type(result).__name__} with no reply in it. Return text.")
        if key == "content" and isinstance(blocks := fields[key], list):
            return "".join(block if isinstance(block, str) else block.get("text", "") for block in blocks)
        return self._text(fields[key])


async def _collected(chunks: AsyncIterator[Any]) -> list[Any]:
    return [chunk async for chunk in chunks]


def _is_graph(agent: Any) -> bool:
    return hasattr(agent, "invoke")


def _is_factory(agent: Any) -> bool:
    if _is_graph(agent) or not callable(agent):
        return False
    return all(
        _role(parameter) == "config" or (parameter.default is not parameter.empty and not _role(parameter))
        for parameter in inspect.signature(agent).parameters.values()
    )


def _role(parameter: inspect.Parameter) -> str | None:
    return next((role for role, name in _ROLE_NAMES.items() if re.search(name, parameter.name, re.I)), None)


def _roles(function: Callable[..., Any]) -> dict[inspect.Parameter, str]:
    """What to pass for each parameter: by its name, else message, thread and owner in that order."""
    every = list(inspect.signature(function).parameters.values())
    listed = [p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    if not listed:
        return {
            inspect.Parameter(r, inspect.Parameter.POSITIONAL_ONLY): r for r in ("message", "thread", "owner")
        }
    named = {role: parameter.name for parameter in reversed(listed) if (role := _role(parameter))}
    by_name = {name: role for role, name in named.items()}
    spare = [role for role in ("message", "thread", "owner") if role not in named]
    roles = {}
    for parameter in listed:
        if parameter.name not in by_name and parameter.default is parameter.empty:
            if not spare:
                raise InvalidInput(f'nothing can be passed for "{parameter.name}". Give it a default.')
            by_name[parameter.name] = spare.pop(0)
        if parameter.name in by_name:
            roles[inspect.Parameter(parameter.name, parameter.kind)] = by_name[parameter.name]
    return roles
