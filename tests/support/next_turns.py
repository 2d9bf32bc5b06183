"""Write to a thread, and see what the agent's model receives next."""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

import tierscope


class Listener(BaseChatModel):
    """It keeps every request, and answers with the next of `script`, or else with a numbered reply."""

    requests: list = []  # noqa: RUF012  (pydantic copies defaults)
    script: list = []  # noqa: RUF012

    @property
    def _llm_type(self):
        return "listener"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        self.requests.append(messages)
        reply = self.script.pop(0) if self.script else AIMessage(f"Reply {len(self.requests)}")
        return ChatResult(generations=[ChatGeneration(message=reply)])

    @property
    def heard(self):
        return [message.text for message in self.requests[-1]]


def turns(how_many, filler=""):
    return [f"Turn {number}{filler}" for number in range(how_many)]


def write(source, verb, *args, **options):
    """Apply a write to the thread `t`, and return its plan."""
    with tierscope.open(source) as ws:
        plan = getattr(ws.plan.threads, verb)("t", *args, **options)
        ws.apply(plan)
        return plan


def undo(source):
    with tierscope.open(source) as ws:
        ws.apply(ws.plan.undo())


def head(source):
    with tierscope.open(source) as ws:
        return ws.threads.show("t")
