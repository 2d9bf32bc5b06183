"""The top graph holds a question and an answer, and only a subgraph holds the messages."""

from typing import TypedDict

import pytest
from langchain_core.messages import HumanMessage, RemoveMessage
from langgraph.types import Command, interrupt

import tierscope
from support.doctor import alarms
from support.graphs import Chat, config, line, saver
from support.next_turns import Listener, undo, write
from tierscope.recorder import Recorder

QUESTIONS = ["My locker is 4471.", "Any rope left?", "Which locker is mine?"]
SAID = [text for number, question in enumerate(QUESTIONS, 1) for text in (question, f"Reply {number}")]


class Outer(TypedDict):
    question: str
    answer: str


class Desk:
    def __init__(self, folder, after=lambda state: {}):
        self.source, self.model = folder / "a.db", Listener()
        inner = line(
            Chat, answer=lambda state: {"messages": [self.model.invoke(state["messages"])]}, after=after
        )
        inner = inner.compile(checkpointer=True)

        def ask(state):
            return {
                "answer": inner.invoke({"messages": [HumanMessage(state["question"])]})["messages"][-1].text
            }

        self.graph = line(Outer, ask=ask).compile(saver(self.source))

    def ask(self, *questions, callbacks=()):
        for question in questions:
            self.graph.invoke({"question": question}, {**config(user_id="ines"), "callbacks": [*callbacks]})

    def shown(self, at=None):
        with tierscope.open(self.source) as ws:
            state = ws.threads.show("t", at)
        return [message.text for message in state.messages]


def summarise(state):
    old = state["messages"][:-2]
    return {"messages": [RemoveMessage(m.id) for m in old], "summary": "Small talk"} if old else {}


@pytest.mark.parametrize("recorded", [False, True])
def test_its_turns_and_requests_are_the_thread_s(tmp_path, recorded):
    desk, recorder = Desk(tmp_path), Recorder(tmp_path / "requests.db")
    desk.ask(*QUESTIONS, callbacks=[recorder])
    recorder.close()
    assert desk.shown() == SAID
    with tierscope.open([desk.source, *[tmp_path / "requests.db"] * recorded]) as ws:
        assert [turn.message.text for turn in ws.threads.timeline("t").turns] == QUESTIONS
        context = ws.threads.context("t", 2)
        assert ([part.text for part in context.parts], context.reply) == (SAID[:3], "Reply 2")
        assert (context.origin == "recorded", context.trimmed) == (recorded, ())
        answer = ws.why("t", expect="locker is 4471")
        assert "in-context" in (answer.verdict, *answer.candidates[:1])
        assert (answer.question, answer.evidence[0].text) == (QUESTIONS[2], QUESTIONS[0])
    assert not alarms(desk.source)


def test_why_finds_where_the_subgraph_dropped_a_message(tmp_path):
    desk = Desk(tmp_path, summarise)
    desk.ask(*QUESTIONS)
    with tierscope.open(desk.source) as ws:
        assert "compacted" in ws.why("t", expect="locker is 4471", turn=2).ruled_out
        answer = ws.why("t", expect="locker is 4471")
        assert answer.verdict == "compacted"
        ws.apply(ws.plan.fix(answer.remedy))
    assert "4471" in desk.graph.checkpointer.get(config(checkpoint_ns="ask"))["channel_values"]["summary"]
    write(desk.source, "edit_state", ["summary"], "Locker 4471")
    inner = desk.graph.checkpointer.get(config(checkpoint_ns="ask"))
    assert inner["channel_values"]["summary"] == "Locker 4471"
    desk.ask("Next")
    assert "summary" not in desk.graph.get_state(config()).values


def test_each_write_goes_to_the_graph_that_holds_what_it_changes(tmp_path):
    desk = Desk(tmp_path)
    desk.ask(*QUESTIONS[:2])
    early = desk.graph.get_state(config()).config["configurable"]["checkpoint_id"]
    desk.ask(QUESTIONS[2])
    late = desk.graph.get_state(config()).config["configurable"]["checkpoint_id"]
    write(desk.source, "edit", "#3", "Edited")
    write(desk.source, "edit_state", ["answer"], "Changed")
    assert desk.shown() == [*SAID[:2], "Edited", *SAID[3:]]
    assert desk.graph.get_state(config()).values == {"question": QUESTIONS[2], "answer": "Changed"}
    undo(desk.source)
    undo(desk.source)
    write(desk.source, "rollback", early)
    assert (desk.shown(), desk.shown(late)) == (SAID[:4], SAID)
    write(desk.source, "prune", keep=1)
    assert desk.shown() == SAID[:4]
    desk.ask("Next")
    assert desk.model.heard == [*SAID[:4], "Next"] == desk.shown()[:-1]


def test_a_turn_that_waits_inside_the_subgraph_is_shown(tmp_path):
    desk = Desk(tmp_path, lambda state: {"summary": interrupt("Sure?")})
    desk.ask(QUESTIONS[0])
    assert desk.shown() == SAID[:2]
    desk.graph.invoke(Command(resume="Yes"), config())
    assert desk.shown() == SAID[:2]
