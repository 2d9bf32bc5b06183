"""What a model call's span says was sent and answered, in the GenAI and OpenInference conventions."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

from msgspec import Struct, structs

from tierscope_backends.otel.messages import NotCaptured, converted, parsed, shaped, unpacked
from tierscope_backends.otel.otlp import DAMAGE, Attributes, Span
from tierscope_core.kit.chat_formats import read_message
from tierscope_core.messages import Message, Usage
from tierscope_core.recordings import Block
from tierscope_core.safety.secrets import mask
from tierscope_core.util.times import stored_number

Kind = Literal["model", "tool", "agent", "other"]
Item = dict[str, Any]
"""A message as plain data: a `role`, and `parts` or `content`."""

_KIND_KEYS = ("openinference.span.kind", "gen_ai.operation.name", "llm.request.type", "traceloop.span.kind")
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("llm", "chat", "completion", "text_completion", "generate_content"), "model"),
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
    **dict.fromkeys(("agent", "invoke_agent"), "agent"),
}
_MESSAGE_KEYS = (
    "gen_ai.input.messages",
    "gen_ai.prompt.0.role",
    "llm.input_messages.",
    "llm.output_messages.",
)
_EVENT_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_LONGEST_ERROR = 200


class CutShort(Exception):
    """The SDK's limits dropped some of the messages. The rest must not pass for the whole request."""


class Exchange(Struct, frozen=True):
    messages: list[Message]
    reply: Message | None


def kind_of(span: Span, attributes: Attributes) -> Kind:
    if named := attributes.first(*_KIND_KEYS):
        return _KINDS.get(str(named).lower(), "other")
    has_messages = any(
        key.startswith(_MESSAGE_KEYS) or key == "gen_ai.prompt" for key in attributes.keys
    ) or any(
        event.name in _EVENT_ROLES or event.name == "gen_ai.content.prompt" for event in span.events or ()
    )
    return "model" if has_messages and "gen_ai.agent.name" not in attributes.keys else "other"


class SpanContent:
    def __init__(self, span: Span, attributes: Attributes) -> None:
        self._span, self._attributes = span, attributes
        self._events = [(event.name, Attributes(event.attributes)) for event in span.events or ()]

    def exchange(self) -> Exchange:
        """Raises `NotCaptured`, `CutShort`, or one of `DAMAGE`."""
        return Exchange(converted(shaped(self._sent())), self._reply())

    def outline(self) -> Exchange:
        """Like `exchange`, but with only the first user message and the last message, which is quicker."""
        shapes = shaped(self._sent())
        asked = (read_message(shape) for shape in shapes if shape["role"] in ("user", "human"))
        first = next(([message] for message in asked if message and message.starts_turn), [])
        return Exchange([*first, *converted(shapes[-1:])], self._reply())

    def with_details(self, exchange: Exchange) -> Exchange:
        """Add what only a whole request needs: the messages' own ids, and the reply's model and usage."""
        messages, reply = exchange.messages, exchange.reply
        # OpenInference also keeps LangChain's own messages, whose ids tie them to a checkpoint's.
        with suppress(NotCaptured, *DAMAGE):
            own = [
                read_message(m["kwargs"]) for m in parsed(self._attributes.get("input.value"))["messages"][0]
            ]
            if all(own) and [m.role for m in own if m] == [m.role for m in messages]:
                messages = [m for m in own if m]
            answer = parsed(self._attributes.get("output.value"))["generations"][0][0]["message"]["kwargs"]
            reply = reply and (read_message(answer) or reply)
        usage = self.usage()
        return Exchange(
            messages, reply and structs.replace(reply, model=self.model(), usage=usage or reply.usage)
        )

    def model(self) -> str | None:
        name = self._attributes.first("gen_ai.response.model", "gen_ai.request.model", "llm.model_name")
        return name if name and isinstance(name, str) else None

    def usage(self) -> Usage | None:
        usage = Usage(
            self._count("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
            self._count(
                "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"
            ),
            self._count(
                "gen_ai.usage.cache_read.input_tokens",
                "gen_ai.usage.cache_read_input_tokens",
                "llm.token_count.prompt_details.cache_read",
            ),
        )
        return None if usage == Usage() else usage

    def error(self) -> str | None:
        kind, status = self._attributes.get("error.type"), self._span.failure
        if status is None and not kind:
            return None
        kind = str(self._anywhere("exception.type") or kind or "").rpartition(".")[2]
        cause = str(self._anywhere("exception.message") or status or "").strip().partition("\n")[0]
        return ": ".join(filter(None, (kind, mask(cause)[:_LONGEST_ERROR].rstrip(".")))) or "an error"

    def tools(self) -> list[Block]:
        attributes = self._attributes
        with suppress(NotCaptured, *DAMAGE):
            schemas = (
                parsed(self._anywhere("gen_ai.tool.definitions"))
                or [each["tool"]["json_schema"] for each in _numbered(attributes.under("llm.tools."))]
                or [
                    each | {"parameters": parsed(each.get("parameters"))}
                    for each in _numbered(attributes.under("llm.request.functions."))
                ]
                or parsed(attributes.get("llm.invocation_parameters"))["tools"]
            )
            return [_tool(parsed(schema)) for schema in schemas]
        return []

    def system_prompt(self) -> list[Message]:
        with suppress(NotCaptured, *DAMAGE):
            return converted(shaped(self._instructions()))
        return []

    def _reply(self) -> Message | None:
        with suppress(NotCaptured, *DAMAGE):
            reply = converted(shaped({"role": "assistant"} | item for item in self._answered()))[0]
            # LangChain makes up an empty reply for a call that failed.
            return None if reply.is_empty_reply and self.error() else reply
        return None

    def _sent(self) -> list[Item]:
        if (listed := self._anywhere("gen_ai.input.messages")) is not None:
            items = _items(parsed(listed))
        elif numbered := self._attributes.under("llm.input_messages."):
            items = self._whole(numbered, [_from_openinference(each) for each in _numbered(numbered)])
        elif _numbered(numbered := self._attributes.under("gen_ai.prompt.")):
            items = self._whole(numbered, [_from_indexed(each) for each in _numbered(numbered)])
        elif items := [_from_event(name, body) for name, body in self._bodies() if name in _EVENT_ROLES]:
            if self._span.lost_events:
                raise CutShort
            if not any(item.get("content") for item in items):
                raise NotCaptured
        else:
            items = _loose(self._anywhere("gen_ai.prompt") or self._attributes.get("llm.prompts"))
        if not items:
            raise CutShort if self._span.lost_attributes else NotCaptured
        return items if items[0].get("role") in ("system", "developer") else [*self._instructions(), *items]

    def _instructions(self) -> list[Item]:
        given = self._anywhere("gen_ai.system_instructions") or self._attributes.get("system_prompt")
        return [{"role": "system", "parts": unpacked(given)}] if given and given != "[]" else []

    def _answered(self) -> list[Item]:
        if (listed := self._anywhere("gen_ai.output.messages")) is not None:
            return _items(parsed(listed))
        return (
            [_from_openinference(each) for each in _numbered(self._attributes.under("llm.output_messages."))]
            or [_from_indexed(each) for each in _numbered(self._attributes.under("gen_ai.completion."))]
            or [_from_event(name, body) for name, body in self._bodies() if name == "gen_ai.choice"]
            or _loose(self._anywhere("gen_ai.completion"))
        )

    def _whole(self, numbered: dict[str, Any], items: list[Item]) -> list[Item]:
        """An SDK at its limit drops the oldest attributes or the newest, so both ends must be there."""
        if self._span.lost_attributes:
            has_all = all(str(at) in numbered and item.get("role") for at, item in enumerate(items))
            if not (has_all and items[0].get("content") and self._answered()):
                raise CutShort
        if not any(item.get("content") for item in items):
            raise NotCaptured
        return items

    def _bodies(self) -> Iterator[tuple[str, Item]]:
        """The events that are one message each. Pydantic AI once listed them in an attribute."""
        for name, event in self._events:
            if name in _EVENT_ROLES or name == "gen_ai.choice":
                yield name, parsed(event.get("gen_ai.event.content")) or event.under("")
        for body in parsed(self._attributes.get("events")) or ():
            yield body.get("event.name"), body

    def _anywhere(self, key: str) -> Any:
        holders = (self._attributes, *(event for _, event in self._events))
        return next((holder.get(key) for holder in holders if key in holder.keys), None)

    def _count(self, *keys: str) -> int | None:
        number = stored_number(self._attributes.first(*keys))
        return int(number) if number is not None and number >= 0 and number.is_integer() else None


def _numbered(tree: Any) -> list[Any]:
    keys = filter(str.isdecimal, tree) if isinstance(tree, dict) else ()
    return [tree[key] for key in sorted(keys, key=int)]


def _items(listed: Any) -> list[Item]:
    """Where attributes cannot nest, an array holds each message as a JSON string."""
    return [parsed(item) if isinstance(item, str) else item for item in listed]


def _from_openinference(numbered: Item) -> Item:
    message = numbered["message"]
    parts = [each["message_content"] for each in _numbered(message.get("contents"))]
    calls = [each["tool_call"] for each in _numbered(message.get("tool_calls"))]
    if name := message.get("function_call_name"):
        calls.append({"name": name, "arguments": message.get("function_call_arguments_json", {})})
    has_text = any("text" in part and part.get("type") != "reasoning" for part in parts)
    text = [] if has_text or message.get("content") is None else [message["content"]]
    return dict(message, content=[*text, *parts], tool_calls=calls)


def _from_indexed(message: Item) -> Item:
    calls = _numbered(message.get("tool_calls")) or [*filter(None, [message.get("function_call")])]
    content = message.get("content", message.get("user"))
    if calls and content in ('""', "null"):  # OpenLLMetry's spelling of no text
        content = None
    return message | {
        "content": content if message.get("role") == "tool" else unpacked(content),
        "tool_calls": calls,
    }


def _from_event(name: str, body: Item) -> Item:
    message = body.get("message", body)
    if isinstance(message, str) and message.startswith("{"):
        with suppress(ValueError):
            message = found if (found := parsed(message)).keys() & {"content", "tool_calls"} else message
    if not isinstance(message, dict):
        message = {"content": message}
    calls = message.get("tool_calls")
    return {
        "role": _EVENT_ROLES.get(name, "assistant"),
        "content": unpacked(message.get("content")),
        "tool_calls": _numbered(calls) or parsed(calls),
        "tool_call_id": message.get("id") if name == "gen_ai.tool.message" else None,
    }


def _loose(value: Any) -> list[Item]:
    """The oldest convention has one attribute, with either a list of messages or a bare text."""
    if isinstance(value, str) and value.startswith("[{"):
        value = parsed(value)
    listed = value if isinstance(value, list) else [value] if value else []
    return [item if isinstance(item, dict) else {"content": item} for item in listed]


def _tool(schema: Item) -> Block:
    name = schema.get("function", schema).get("name") or schema.get("type") or "?"
    return Block(str(name), json.dumps(schema, ensure_ascii=False))
