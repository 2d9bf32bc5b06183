"""A text in the state is edited, and a real agent reads it back and runs on."""

import operator
import shlex
from datetime import date
from typing import Annotated, Any

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.messages import AIMessage
from langgraph.graph import MessagesState
from langgraph.types import Command, Send, interrupt

from support.cli import run
from support.graphs import config, echo, line, talk
from support.next_turns import Listener, head, turns, undo, write
from tierscope import Fix
from tierscope_console.fix_commands import command_line
from tierscope_core.errors import InvalidInput, NotFound, Refused

MEMORY = ["memory_contents", "/memories/AGENTS.md"]


class Notes(MessagesState):
    summary: str
    notes: Annotated[list[str], operator.add]
    context: dict[str, Any]
    summarized_messages: list


def edited_and_undone(source, agent, verb, *args):
    """Return the agent's state after the write, which is made again after an undo."""
    before = agent.get_state(config())
    write(source, verb, *args)
    undo(source)
    assert agent.get_state(config()) == before
    write(source, verb, *args)
    return agent.get_state(config()).values


def calling(name, **args):
    return AIMessage("", tool_calls=[{"name": name, "args": args, "id": "c1"}])


def test_a_summary_and_an_item_of_a_list(store):
    source, saver = store
    agent = line(Notes, answer=echo).compile(saver)
    agent.invoke({"messages": ["Hi"], "summary": "Old", "notes": ["a", "a"]}, config())
    assert edited_and_undone(source, agent, "edit_state", ["summary"], "New")["summary"] == "New"
    fix = Fix("threads.edit_state", "t", {"key": ["notes", "1"], "text": "-Ann's"})
    command = command_line(fix, [str(source)], None)
    assert command.startswith('''tierscope threads edit t --key notes --key 1 --text "-Ann's"''')
    run(*shlex.split(command)[1:], "--yes")
    after = agent.invoke({"messages": ["More"], "notes": ["c"]}, config())
    assert (after["summary"], after["notes"], len(after["messages"])) == ("New", ["a", "-Ann's", "c"], 4)


def test_a_deep_agent_s_summary_loaded_memory_and_tool_result(sqlite, model):
    from deepagents import create_deep_agent

    source, saver = sqlite
    model.profile = {"max_input_tokens": 9000}
    agent = create_deep_agent(model=model, checkpointer=saver, memory=MEMORY[1:])
    talk(agent, *turns(4, "  " + "lorem ipsum " * 700))
    model.profile["max_input_tokens"] = 10**6
    model.script = [calling("ls", path="/")]
    talk(agent, "List")

    edited_and_undone(source, agent, "edit_state", ["_summarization_event"], "By hand")
    assert [e.action for e in write(source, "edit_state", MEMORY, "Be brief").effects][-1:] == ["add"]
    write(source, "edit_state", MEMORY, "Answer in French")
    state = edited_and_undone(source, agent, "edit", head(source).messages[-2].id, "Nothing")
    assert (state["messages"][-2].text, state["messages"][-2].tool_call_id) == ("Nothing", "c1")
    with pytest.raises(Refused, match="delta channel"):
        write(source, "edit_state", ["files", *head(source).state["files"]], "x")
    talk(agent, "Next")
    assert "Answer in French" in model.heard[0]
    assert (model.heard[1], model.heard[-3]) == ("By hand", "Nothing")


def test_langmem_s_running_summary(sqlite, model):
    from langmem.short_term import SummarizationNode

    source, saver = sqlite
    summarise = SummarizationNode(
        model=Listener(), token_counter=len, max_tokens=9, max_tokens_before_summary=8, max_summary_tokens=1
    )
    agent = line(
        Notes,
        summarise=summarise,
        answer=lambda state: {"messages": [model.invoke(state["summarized_messages"])]},
    ).compile(saver)
    talk(agent, *turns(5))
    state = edited_and_undone(source, agent, "edit_state", ["context"], "By hand")
    assert state["context"]["running_summary"].summary == "By hand"
    talk(agent, "Next")
    assert "By hand" in model.heard[0]


@pytest.mark.parametrize("delta", [False, True])
def test_a_middleware_s_summary_message_and_a_tool_result(sqlite, model, delta):
    from deepagents.graph import DeepAgentState

    def stock() -> str:
        """Count the stock."""
        return "None left"

    source, saver = sqlite
    summarising = SummarizationMiddleware(Listener(), trigger=("messages", 9), keep=("messages", 2))
    schema = DeepAgentState if delta else None
    agent = create_agent(model, [stock], middleware=[summarising], state_schema=schema, checkpointer=saver)
    talk(agent, *turns(4))
    model.script = [calling("stock")]
    talk(agent, "Any rope?")
    summary, *_, result, _ = head(source).messages
    assert (summary.summary, result.role) == (True, "tool")
    edited_and_undone(source, agent, "edit", summary.id, "By hand")
    edited_and_undone(source, agent, "edit", result.id, "Plenty")
    assert head(source).messages[0].summary
    talk(agent, "Next")
    assert (model.heard[0], model.heard[-3]) == ("By hand", "Plenty")


def test_a_waiting_run_gets_the_text_and_keeps_what_its_tasks_wrote(sqlite):
    source, saver = sqlite
    seen = []

    def ask(state):
        interrupt("Sure?")
        seen.append(state["notes"])

    inner = line(Notes, ask=ask).compile()
    builder = line(Notes, note=lambda _: {"notes": ["new"]})
    builder.add_node("sent", ask).add_node("inner", lambda state: inner.invoke(state) and {})
    builder.add_conditional_edges("__start__", lambda state: [Send("sent", state), "inner"])
    agent = builder.compile(saver)
    waiting = agent.invoke({"messages": ["Hi"], "notes": ["old"]}, config())["__interrupt__"]
    assert "may replace" in " ".join(write(source, "edit_state", ["notes", "0"], "edited").warnings)
    after = agent.invoke(Command(resume={each.id: "yes" for each in waiting}), config())
    assert (after["notes"], seen) == (["edited", "new"], [["edited"]] * 2)


def test_a_key_that_names_no_text_changes_nothing(sqlite):
    source, saver = sqlite
    given = {"messages": ["Hi"], "summary": "Old", "notes": ["a"], "context": {"due": date(2026, 1, 2)}}
    line(Notes, answer=echo).compile(saver).invoke(given, config())
    before = head(source)
    for key, error, reason in (
        (["sumary"], NotFound, "Its keys are: .*summary"),
        (["notes", "1"], NotFound, "numbered 0 to 0"),
        (["context", "dew"], NotFound, "due"),
        (["notes"], InvalidInput, "is no text"),
        (["messages", "0"], InvalidInput, "--message"),
        ([], InvalidInput, "No state key"),
        (["context", "due"], Refused, "plain text"),
    ):
        with pytest.raises(error, match=reason):
            write(source, "edit_state", key, "x")
    assert not write(source, "edit_state", ["summary"], "Old").effects
    for flags in ("--text x", "--key summary", "--key summary --remove", "--key a --message b --text x"):
        run("threads", "edit", "t", *flags.split(), "-s", source, "--yes", exits=2)
    assert head(source) == before
