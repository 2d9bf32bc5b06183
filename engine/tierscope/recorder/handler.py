"""The callback, and the call for agents on other frameworks."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import UUID, uuid4

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.outputs import LLMResult
from langchain_core.runnables.config import var_child_runnable_config

from .events import ReplyEvent, RequestEvent
from .file import Caps
from .freezing import freeze, freeze_tools, plain
from .outbox import Outbox, outbox_for

if TYPE_CHECKING:
    from typing import Self

NO_THREAD = "no-thread"

_THREAD_KEYS = ("threadid", "sessionid", "conversationid")
_OWNER_KEYS = ("userid", "owner", "user", "customerid", "ownerid", "langgraphuserid", "langgraphauthuserid")
_MODEL_KEYS = ("model", "model_name", "model_id")


class Recorder(BaseCallbackHandler):
    """Records each request to a model, whole, in a SQLite file. Recording never raises and never waits.

    The oldest requests go once the file outgrows `max_bytes`, or they are older than `max_age`.
    `owner_key` names the config's key for the owner, if it is not a usual one such as `user_id`.
    `clock` gives the time of a request, for simulations and replays.
    """

    # Run on the caller's own thread and task, where the run's config can be seen.
    run_inline = True
    ignore_chain = ignore_agent = ignore_retriever = ignore_retry = ignore_custom_event = True
    _writes_at_once = False

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        max_bytes: int | None = 500_000_000,
        max_age: timedelta | None = None,
        owner_key: str | None = None,
        clock: Callable[[], datetime] | None = None,
    ) -> None:
        if (max_bytes is not None and max_bytes <= 0) or (max_age is not None and max_age <= timedelta()):
            raise ValueError("max_bytes and max_age must be above zero. None means no cap.")
        # Not `abspath`: tools that guard an event loop refuse it even for a path that is absolute.
        self.path = os.path.normpath(Path(os.path.expanduser(path)).absolute())  # noqa: PTH111
        self._caps = Caps(max_bytes, max_age.total_seconds() if max_age else None)
        self._owner_keys = (_folded_key(owner_key), *_OWNER_KEYS) if owner_key else _OWNER_KEYS
        self._clock = clock

    def record(
        self,
        thread: object,
        messages: Iterable[Any],
        *,
        reply: Any = None,
        system: Any = None,
        tools: Any = None,
        model: str | None = None,
        usage: Any = None,
        owner: object = None,
        at: datetime | None = None,
    ) -> None:
        """Record one request, with messages in OpenAI's, Anthropic's or LangChain's shape.

        `reply` is a text or a message, and `usage` the provider's counts, such as `{"input_tokens": 812}`.
        """
        with self._never_raising() as outbox:
            sent = [freeze(system, "system")] if system else []
            sent += map(freeze, [messages] if isinstance(messages, str) else messages)
            run, moment = uuid4().hex, at.timestamp() if at else self._now()
            name = _name(thread) or _name(str(thread or "")) or NO_THREAD
            asked = RequestEvent(run, name, moment, sent, freeze_tools(tools), _name(owner), _name(model))
            if reply is None and usage is None:
                outbox.post(asked)
            else:
                outbox.post(asked, ReplyEvent(run, freeze(reply, "assistant", usage=plain(usage))))

    def close(self) -> None:
        """Wait until every request so far is in the file. Recording may go on afterwards."""
        with self._never_raising() as outbox:
            outbox.flush()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def on_chat_model_start(
        self, serialized: dict[str, Any], messages: list[list[Any]], *, run_id: UUID, **kwargs: Any
    ) -> None:
        with self._never_raising() as outbox:
            metadata, call = kwargs.get("metadata") or {}, kwargs.get("invocation_params") or {}
            config = (var_child_runnable_config.get() or {}).get("configurable") or {}
            named = {_folded_key(key): value for key, value in (*config.items(), *metadata.items())}
            saved = config.get("checkpoint_map") if config.get("__pregel_checkpointer", True) else None
            for request in messages:
                asked = RequestEvent(
                    run=run_id.hex,
                    thread=_first(named, _THREAD_KEYS) or NO_THREAD,
                    at=self._now(),
                    messages=[freeze(message) for message in request],
                    tools=freeze_tools(call.get("tools") or call.get("functions")),
                    owner=_first(named, self._owner_keys) or _first(_run_context(config), self._owner_keys),
                    model=_first(call, _MODEL_KEYS) or _name(metadata.get("ls_model_name")),
                    snapshot=_name(saved.get("")) if saved else None,
                    node=_name(metadata.get("langgraph_node")),
                )
                outbox.post(asked)

    def on_llm_start(
        self, serialized: dict[str, Any], prompts: list[str], *, run_id: UUID, **kwargs: Any
    ) -> None:
        self.on_chat_model_start(serialized, [[prompt] for prompt in prompts], run_id=run_id, **kwargs)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        with self._never_raising() as outbox:
            for first in (choices[0] for choices in response.generations if choices):
                message = getattr(first, "message", first.text)
                about = {**(response.llm_output or {}), **getattr(message, "response_metadata", {})}
                usage = getattr(message, "usage_metadata", None) or about.get("token_usage")
                reply = freeze(
                    message,
                    "assistant",
                    usage=plain(usage or about.get("usage")),
                    response_metadata={"model_name": _first(about, _MODEL_KEYS)},
                )
                outbox.post(ReplyEvent(run_id.hex, reply))

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        with self._never_raising() as outbox:
            # Only the error's type, since a provider's message may quote the API key.
            outbox.post(ReplyEvent(run_id.hex, None, type(error).__name__))

    def _now(self) -> float:
        return self._clock().timestamp() if self._clock else time.time()

    @contextmanager
    def _never_raising(self) -> Iterator[Outbox]:
        outbox = outbox_for(self.path)
        outbox.caps, outbox.at_once = self._caps, self._writes_at_once
        try:
            yield outbox
        except Exception as error:
            outbox.warn_once(error)


def _folded_key(key: object) -> str:
    return str(key).lower().replace("_", "").replace("-", "")


def _run_context(config: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of what LangGraph was given as `context=`: a mapping, a dataclass or a model."""
    context = getattr(config.get("__pregel_runtime"), "context", None)
    if isinstance(context, Mapping):
        return {_folded_key(key): value for key, value in context.items()}
    names = [
        *getattr(context, "__dict__", ()),
        *getattr(context, "__slots__", ()),
        *getattr(context, "_fields", ()),
    ]
    return {_folded_key(name): getattr(context, name, None) for name in names}


def _first(values: Mapping[str, Any], keys: Iterable[str]) -> str | None:
    return next(filter(None, (_name(values.get(key)) for key in keys)), None)


def _name(value: object) -> str | None:
    """A plain id as text. Other objects give None, since their text could hold secrets."""
    if isinstance(value, bool) or not isinstance(value, str | int | UUID):
        return None
    return str(value).encode(errors="replace").decode() or None
