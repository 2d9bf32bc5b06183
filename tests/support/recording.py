"""A real LangGraph agent whose model keeps what it was sent."""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage, SystemMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult

from support.graphs import config

SYSTEM = "You are a careful assistant."
TOOL = {"type": "function", "function": {"name": "find_order", "parameters": {"type": "object"}}}


class Model(BaseChatModel):
    seen: list = []  # noqa: RUF012

    @property
    def _llm_type(self):
        return "test"

    @property
    def _identifying_params(self):
        return {"model_name": "gpt-4o", "api_key": "sk-model-secret"}

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        self.seen.append([message.content for message in messages])
        if messages[-1].content == "crash":
            raise TimeoutError("key sk-error-secret timed out")
        usage = {"input_tokens": 100 + len(self.seen), "output_tokens": 2, "total_tokens": 0}
        reply = AIMessage(f"Reply {len(self.seen)}", usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=reply)])

    def _stream(self, messages, stop=None, run_manager=None, **kwargs):
        reply = self._generate(messages).generations[0].message
        yield ChatGenerationChunk(message=AIMessageChunk(reply.content[:3]))
        yield ChatGenerationChunk(
            message=AIMessageChunk(reply.content[3:], usage_metadata=reply.usage_metadata)
        )


def responder(model, window=3, system=SYSTEM):
    def respond(state):
        sent = [SystemMessage(system), *state["messages"][-window:]]
        return {"messages": [model.bind(tools=[TOOL]).invoke(sent)]}

    return respond


def recorded(recorder, thread="t", **configurable):
    return config(thread, **configurable) | {"callbacks": [recorder]}


def say(graph, recorder, *texts, thread="t", durability=None, **configurable):
    for text in texts:
        run = recorded(recorder, thread, **configurable)
        graph.invoke({"messages": [HumanMessage(text)]}, run, durability=durability)
    recorder.close()


def texts(context):
    return [part.text for part in context.parts if part.kind != "tools"]
