"""After each write, a real agent runs its next turns, and the test looks at what its model receives."""

import operator
from dataclasses import dataclass
from typing import Annotated, Any, TypedDict

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import MessagesState
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, Overwrite, Send, interrupt

import tierscope
from support import graphs
from support.doctor import alarms, call
from support.graphs import config, line, talk
from support.next_turns import Listener, head, turns, undo, write
from tierscope_core.errors import Refused


def answering(model):
    return lambda state: {"messages": [model.invoke(state["messages"])]}


def short(texts):
    return [text[:8].strip() for text in texts]


def test_a_deep_agent_hears_its_summary_and_every_kept_and_new_message(store, model):
    from deepagents import create_deep_agent
    from langchain_anthropic.chat_models import _format_messages

    source, saver = store
    model.profile = {"max_input_tokens": 9000}
    agent = create_deep_agent(model=model, checkpointer=saver)
    talk(agent, *turns(8, "  " + "lorem ipsum " * 350))
    model.profile["max_input_tokens"] = 10**6
    talk(agent, *[f"Later {n}" for n in range(3)])
    before, visible = head(source), [*model.heard[1:], f"Reply {len(model.requests)}"]
    assert before.state["_summarization_event"]["cutoff_index"] > 4
    assert not alarms(source)

    write(source, "remove", "#1")
    write(source, "compact", keep=2)
    undo(source)
    undo(source)
    assert head(source) == before

    write(source, "remove", "#2")
    write(source, "compact", keep=9)
    talk(agent, "Next")
    assert model.heard[1:] == [*visible, "Next"]

    write(source, "compact", keep=8, summary="Written by hand")
    talk(agent, "Again")
    assert model.heard[1:4] == [visible[0], "Written by hand", visible[1]]

    write(source, "compact", keep=1)
    talk(agent, "Last")
    assert model.heard[1] == visible[0]
    assert "Later 1" in model.heard[2]
    assert model.heard[3::2] == ["Again", "Last"]
    assert _format_messages(model.requests[-1], model="claude-sonnet-4-5")


@pytest.mark.parametrize("verb", ["remove", "compact", "compact with a pin"])
def test_langmem_goes_on_from_the_last_message_that_it_summarised(sqlite, model, verb):
    from langmem.short_term import SummarizationNode

    class State(MessagesState):
        context: dict[str, Any]
        summarized_messages: list

    source, saver = sqlite
    summarise = SummarizationNode(
        model=Listener(), token_counter=len, max_tokens=9, max_tokens_before_summary=8, max_summary_tokens=1
    )
    agent = line(
        State,
        summarise=summarise,
        answer=lambda state: {"messages": [model.invoke(state["summarized_messages"])]},
    ).compile(saver)
    talk(agent, *turns(7))
    visible = [*model.heard, "Reply 7"]
    if verb == "remove":
        write(source, verb, head(source).state["context"]["running_summary"]["last_summarized_message_id"])
    else:
        write(source, "compact", keep=1, pin=["#1"] if "pin" in verb else [])
    talk(agent, "Next")
    if verb == "remove":
        assert model.heard == [*visible, "Next"]
    else:
        assert [model.heard[0], *model.heard[2:]] == [visible[0], "Turn 6", "Reply 7", "Next"]
        assert "Turn 5" in model.heard[1]


@dataclass
class Progress:
    offset: int


def cursor_agent(saver, key, wrap, processed, reducer=None):
    """It processes every message once, and counts its turns in a key that is no cursor."""
    messages = Annotated[list, reducer] if reducer else MessagesState.__annotations__["messages"]
    state = TypedDict("state", {"messages": messages, key: Any, "turn_count": int, "question_index": int})
    put, get = wrap

    def process(state):
        processed.extend(m.text for m in state["messages"][get(state[key]) if key in state else 0 : -2])
        done = state.get("turn_count", 0) + 1
        return {key: put(len(state["messages"]) - 2), "turn_count": done, "question_index": done}

    return line(
        state,
        answer=lambda state: {"messages": [AIMessage(f"Re: {state['messages'][-1].text}")]},
        process=process,
    ).compile(saver)


PLAIN = (int, int)
CURSORS = {
    "summarized_upto": PLAIN,
    "n_summarised": PLAIN,
    "seen": PLAIN,
    "keep_from": PLAIN,
    "extractionCursor": PLAIN,
    "last_processed_index": (lambda n: n - 1, lambda n: n + 1),
    "memory": (lambda n: {"cutoff": n}, lambda held: held["cutoff"]),
    "progress": (Progress, lambda held: held.offset),
}


@pytest.mark.parametrize("key", CURSORS)
def test_a_cursor_of_the_agent_s_own_skips_nothing_and_repeats_nothing(sqlite, key):
    (source, saver), processed = sqlite, []
    agent = cursor_agent(saver, key, CURSORS[key], processed, operator.add if key == "seen" else None)
    talk(agent, *turns(5))
    write(source, "remove", "#2")
    write(source, "compact", keep=2)
    talk(agent, "Turn 5", "Turn 6")
    assert processed == [text for turn in turns(6) for text in (turn, f"Re: {turn}")]
    assert (head(source).state["turn_count"], head(source).state["question_index"]) == (7, 7)


def test_a_cursor_moves_over_the_result_that_a_repair_inserts(store):
    (source, saver), processed = store, []
    agent = cursor_agent(saver, "summarized_upto", PLAIN, processed)
    agent.invoke({"messages": [HumanMessage("Find it"), call("c"), HumanMessage("Hello?")]}, config())
    assert [effect.after for effect in write(source, "repair").effects if effect.what == "state"] == ["3"]
    talk(agent, "More")
    assert processed == ["Find it", "", "Hello?", "Re: Hello?"]


def test_a_number_that_may_be_a_position_stops_only_a_write_that_would_move_it(sqlite):
    source, saver = sqlite
    state = TypedDict("state", {**MessagesState.__annotations__, "cursor": int, "guests": int})
    agent = line(state, agent=graphs.echo).compile(saver)
    talk(agent, *turns(4))
    agent.update_state(config(), {"cursor": 3, "guests": 4})
    write(source, "remove", "#8")
    with pytest.raises(Refused, match=r'"cursor".*--force'):
        write(source, "compact", keep=1)
    write(source, "compact", keep=1, force=True)
    assert head(source).state == {"cursor": 3, "guests": 4}


def test_settings_and_tallies_that_look_like_positions_stay_as_they_are(sqlite):
    source, saver = sqlite
    settings = {"history_length": 2, "messages_to_summarize": 4, "max_messages": 6, "page_offset": 5}
    state = TypedDict("state", {**MessagesState.__annotations__, "options": dict, "message_count": int})

    def count(state):
        return {"options": settings, "message_count": state.get("message_count", 0) + 1}

    talk(line(state, agent=graphs.echo, count=count).compile(saver), *turns(4))
    write(source, "compact", keep=1)
    assert head(source).state == {"options": settings, "message_count": 4}


def with_expert(saver, model, history):
    """A subgraph that keeps its history. It is given all the messages, the last one, or only its text."""
    expert = line(MessagesState, advise=answering(model)).compile(checkpointer=True)

    def ask(state):
        last = state["messages"][-1]
        given = [last if history == "own" else HumanMessage(last.text)]
        return {"messages": [AIMessage(f"Expert: {expert.invoke({'messages': given})['messages'][-1].text}")]}

    return line(MessagesState, ask=expert if history == "shared" else ask).compile(saver)


@pytest.mark.parametrize("history", ["shared", "own", "retold"])
def test_a_subgraph_is_compacted_by_whole_turns_and_comes_back_with_a_rollback_or_a_fork(
    store, model, history
):
    source, saver = store
    agent = with_expert(saver, model, history)
    talk(agent, *turns(4))
    whole, uncut = head(source).id, [*model.heard, "Reply 4"]
    write(source, "compact", keep=2)
    talk(agent, "Next")
    assert model.heard[1:] == [*uncut[4:], "Next"]
    assert "Turn 0" in model.heard[0]
    assert [m.summary for m in head(source).messages] == [True, *[False] * 6]
    compacted, heard = head(source).id, [*model.heard, "Reply 5"]

    write(source, "rollback", whole)
    write(source, "fork", compacted, "u")
    talk(agent, "Forked", thread="u")
    assert model.heard == [*heard, "Forked"]
    talk(agent, "Back")
    assert model.heard == [*uncut, "Back"]
    write(source, "rollback", compacted)
    talk(agent, "Forward")
    assert model.heard == [*heard, "Forward"]


def test_a_rollback_to_before_a_subgraph_s_first_call_keeps_the_way_forward(store, model):
    source, saver = store
    agent = with_expert(saver, model, "own")
    talk(agent, *turns(2))
    with tierscope.open(source) as ws:
        first, last = ws.threads.history("t")[0].id, ws.threads.get("t").head
    write(source, "rollback", first)
    agent.invoke(None, config())
    assert model.heard == ["Turn 0"]
    write(source, "rollback", last)
    talk(agent, "Next")
    assert model.heard == ["Turn 0", "Reply 1", "Turn 1", "Reply 2", "Next"]


def test_a_prune_keeps_what_a_rollback_needs_of_a_subgraph(sqlite, model):
    source, saver = sqlite
    agent = with_expert(saver, model, "own")
    talk(agent, *turns(2))
    then = head(source).id
    talk(agent, "Gone")
    with tierscope.open(source) as ws:
        assert ws.apply(ws.plan.threads.prune("t", keep=4)).operation
    write(source, "rollback", then)
    talk(agent, "Next")
    assert model.heard == ["Turn 0", "Reply 1", "Turn 1", "Reply 2", "Next"]


def test_a_conversation_that_only_a_subgraph_keeps_can_be_edited_repaired_and_compacted(sqlite, model):
    source, saver = sqlite
    inner = line(MessagesState, answer=answering(model)).compile(checkpointer=True)

    class Outer(TypedDict):
        question: str

    agent = line(Outer, ask=lambda state: inner.invoke({"messages": [state["question"]]}) and {}).compile(
        saver
    )
    model.script = [AIMessage("One"), call("c")]
    for question in turns(3):
        agent.invoke({"question": question}, config())
    assert [alarm[0] for alarm in alarms(source)] == ["dangling-tool-call"]
    write(source, "repair")
    write(source, "edit", "#3", "Edited")
    write(source, "compact", keep=2, summary="So far")
    agent.invoke({"question": "Next"}, config())
    assert short(model.heard) == ["So far", "Edited", "", "Error: t", "Turn 2", "Reply 3", "Next"]


@pytest.mark.parametrize("kind", ["sends", "node"])
def test_a_tool_call_that_is_removed_while_it_waits_is_never_made(store, model, kind):
    (source, saver), refunds = store, []

    @tool
    def refund() -> str:
        """Pay the customer back."""
        refunds.append(1)
        return "Paid."

    if kind == "sends":
        agent = create_agent(model, [refund], checkpointer=saver, interrupt_before=["tools"])
    else:
        builder = line(MessagesState, model=answering(model), tools=ToolNode([refund]))
        agent = builder.compile(saver, interrupt_before=["tools"])
    model.script = [call("first", "refund")]
    talk(agent, "Refund me")
    agent.invoke(None, config())
    model.script = [call("second", "refund")]
    talk(agent, "Once more")
    waiting = head(source)
    write(source, "remove", waiting.messages[-1].id, force=True)
    undo(source)
    assert head(source) == waiting
    write(source, "remove", waiting.messages[-1].id, force=True)
    assert head(source).next == agent.get_state(config()).next == ()
    agent.invoke(None, config())
    assert refunds == [1]
    talk(agent, "Bye")
    assert model.heard[-2:] == ["Once more", "Bye"]


@pytest.mark.parametrize("reducer", [operator.add, None], ids=["no ids", "ids"])
def test_a_finished_task_that_will_replace_the_messages_keeps_the_change(sqlite, reducer):
    source, saver = sqlite
    state = TypedDict("state", {"messages": Annotated[list, reducer]}) if reducer else MessagesState
    builder = line(state, keep=lambda state: {"messages": Overwrite(state["messages"])})
    builder.add_node("ask", lambda _: interrupt("Sure?") and {}).add_edge("__start__", "ask")
    agent = builder.compile(saver)
    agent.invoke(
        {"messages": [HumanMessage("Old"), HumanMessage("Ask"), call("c"), HumanMessage("Hello?")]}, config()
    )
    write(source, "repair")
    write(source, "edit", "#4", "Timed out")
    write(source, "compact", keep=2, summary="So far")
    after = agent.invoke(Command(resume="yes"), config())["messages"]
    assert [m.text for m in after] == ["So far", "Ask", "", "Timed out", "Hello?"]
    assert isinstance(after[3], ToolMessage)


def test_a_task_that_was_sent_the_whole_state_gets_it_in_step(store, model):
    source, saver = store
    state = TypedDict("state", {**MessagesState.__annotations__, "summarized_upto": int})
    builder = line(state, start=lambda _: {})
    builder.add_node(
        "work", lambda sent: {"messages": [model.invoke(sent["messages"][sent["summarized_upto"] :])]}
    )
    builder.add_conditional_edges("start", lambda state: [Send("work", state)])
    agent = builder.compile(saver, interrupt_before=["work"])
    agent.invoke({"messages": turns(4), "summarized_upto": 2}, config())
    write(source, "remove", "#1", force=True)
    agent.invoke(None, config())
    assert model.heard == ["Turn 2", "Turn 3"]


def test_a_subgraph_that_has_only_its_input_yet_does_not_bring_a_message_back(sqlite, model):
    source, saver = sqlite
    agent = with_expert(saver, model, "shared")
    talk(agent, *turns(2))
    write(source, "rollback", head(source).parent)
    write(source, "edit", "#3", "Edited")
    write(source, "remove", "#2")
    assert [m.text for m in agent.invoke(None, config())["messages"]] == ["Turn 0", "Edited", "Reply 3"]
    assert model.heard == ["Turn 0", "Edited"]


def test_a_waiting_removal_of_a_message_that_is_gone_raises_no_error(sqlite):
    source, saver = sqlite
    builder = line(
        MessagesState, trim=lambda state: {"messages": [RemoveMessage(id=state["messages"][0].id)]}
    )
    builder.add_node("ask", lambda _: interrupt("Sure?") and {}).add_edge("__start__", "ask")
    agent = builder.compile(saver)
    agent.invoke({"messages": turns(2)}, config())
    write(source, "remove", "#1")
    assert [m.text for m in agent.invoke(Command(resume="yes"), config())["messages"]] == ["Turn 1"]


@pytest.mark.parametrize(
    ("verb", "args", "options", "reason"),
    [
        ("repair", (), {}, "Every tool call has its result"),
        ("compact", (), {"keep": 2}, "only 2 turns"),
        ("compact", (), {"keep": 1, "pin": ["#1", "#2"]}, "pinned"),
        ("edit", ("#1", "Turn 0"), {}, "that text already"),
        ("rollback", ("head",), {}, "at that snapshot already"),
        ("prune", (), {"keep": 50}, "more than 50 snapshots"),
    ],
)
def test_a_write_with_nothing_to_do_says_why(sqlite, verb, args, options, reason):
    source, _ = sqlite
    talk(graphs.agent(source), *turns(2))
    plan = write(source, verb, *args, **options)
    assert plan.empty
    assert reason in " ".join(plan.warnings)
