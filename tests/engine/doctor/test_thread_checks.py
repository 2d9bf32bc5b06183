import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from langchain_core.messages import HumanMessage, RemoveMessage, ToolMessage
from langgraph.types import Command, interrupt

import tierscope
from support.cli import run
from support.doctor import alarms, call, examine, found, mend, prose, reply, searching
from support.graphs import agent, config, echo, line, saver, talk
from tierscope_core.settings import DoctorSettings, ThreadOwner

KEY = "sk-proj-4fJ9a8Qk2LmZ07xTt51Vb"


@pytest.fixture
def db(tmp_path):
    return tmp_path / "agent.db"


def sql(db, statement, *values):
    with closing(sqlite3.connect(db)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def snapshots(db, thread="t"):
    return [
        row[0]
        for row in sql(db, "SELECT checkpoint_id FROM checkpoints WHERE thread_id = ? ORDER BY 1", thread)
    ]


def asking(state):
    return {"messages": [call(f"call-{len(state['messages'])}", "refund")]}


def approving(state):
    answer = interrupt("Approve?")
    return {"messages": [ToolMessage(answer, tool_call_id=state["messages"][-1].tool_calls[0]["id"])]}


def test_a_call_that_was_talked_over_dangles_but_a_pending_one_does_not(db):
    graph = agent(db, ask=asking, approve=approving)
    talk(graph, "Refund me", thread="pending")
    talk(graph, "Refund me", "Hello?", thread="dangling")
    assert [alarm[:2] for alarm in alarms(db)] == [("dangling-tool-call", "dangling")]
    mend(found(db, "dangling-tool-call")["dangling"])
    assert not alarms(db)


def test_a_result_whose_call_was_trimmed_is_an_orphan(db):
    graph = agent(db, agent=searching("Found."))
    for thread, cut in (("orphan", slice(1, 2)), ("whole", slice(1, 3))):
        talk(graph, "Find it", thread=thread)
        messages = graph.get_state(config(thread)).values["messages"]
        graph.update_state(config(thread), {"messages": [RemoveMessage(id=m.id) for m in messages[cut]]})
    assert [alarm[:2] for alarm in alarms(db)] == [("orphaned-tool-result", "orphan")]
    mend(found(db, "orphaned-tool-result")["orphan"])
    assert not alarms(db)


def test_two_owners_on_one_thread_are_found_but_not_an_owner_and_nobody(db):
    graph = agent(db)
    for thread, second in (("shared", {"user_id": "bob"}), ("own", {})):
        talk(graph, "Hello", thread=thread, user_id="ann")
        talk(graph, "Hello again", thread=thread, **second)
    findings = found(db, "shared-thread")
    assert [(f.subject, f.related, f.turn) for f in findings.values()] == [("shared", ("ann", "bob"), 2)]
    mend(findings["shared"])
    assert not alarms(db)
    assert len(graph.get_state(config("shared")).values["messages"]) == 2


def test_two_owners_are_found_in_the_state_key_that_the_settings_name(db):
    for owner in ("ann", "bob"):
        agent(db).invoke({"messages": [HumanMessage("Hi")], "customer": {"id": owner}}, config())
    assert not found(db, "shared-thread")
    assert found(db, "shared-thread", owner=ThreadOwner(state_key="customer.id"))["t"].related == (
        "ann",
        "bob",
    )


def test_secrets_are_found_in_messages_state_and_old_metadata_and_never_shown(db):
    graph = agent(db)
    talk(graph, f"Use {KEY} for that", thread="message")
    graph.invoke(
        {"messages": [HumanMessage("Hi")], "customer": {"password": "hunter2hunter2"}}, config("state")
    )
    talk(graph, "Hi", thread="metadata")
    talk(graph, "Hi", thread="metadata", upstream=KEY)
    talk(graph, "Hi", thread="metadata")
    talk(
        graph,
        "My password is wrong",
        "Do I write api_key=YOUR_API_KEY?",
        thread="talk",
        page_token="abcdef12",
    )
    assert set(found(db, "secret-in-thread")) == {"message", "state", "metadata"}
    for flags in ((), ("--json",)):
        output = run("doctor", "-s", db, *flags, exits=3).output
        assert KEY[8:] not in output
        assert "hunter2" not in output
    run("forget", "--text", KEY, "-s", db, "--yes")
    assert [alarm[:2] for alarm in alarms(db)] == [("secret-in-thread", "state")]


def test_a_crash_is_found_until_the_run_is_resumed_or_rolled_back(db):
    def failing(state):
        raise TimeoutError(f"no answer for {KEY}")

    for thread in ("crashed", "resumed"):
        talk(agent(db), "Hi", thread=thread)
        with pytest.raises(TimeoutError):
            talk(agent(db, agent=failing), "Again", thread=thread)
    agent(db).invoke(None, config("resumed"))
    assert [alarm[:2] for alarm in alarms(db)] == [("crashed-run", "crashed")]
    finding = found(db, "crashed-run")["crashed"]
    assert "TimeoutError" in finding.message
    assert KEY[8:] not in finding.message
    mend(finding)
    assert not alarms(db)


def test_a_run_that_has_waited_for_days_is_found_but_not_a_fresh_one(db):
    talk(agent(db, ask=asking, approve=approving), "Refund me", thread="asked")
    talk(line(agent=echo).compile(checkpointer=saver(db), interrupt_before=["agent"]), "Hi", thread="paused")
    talk(agent(db), "Hi", thread="finished")
    now = datetime.now(UTC)
    assert not alarms(db, now=now + timedelta(hours=20))
    assert set(found(db, "stalled-run", now=now + timedelta(days=5))) == {"asked", "paused"}


def compacting(db, thread, said, summary):
    def compact(state):
        return {"summary": summary, "messages": [RemoveMessage(id=m.id) for m in state["messages"][:-1]]}

    talk(agent(db, agent=searching("Parcel NP-4466 is in Cheyenne.")), *said, thread=thread, user_id="ann")
    talk(agent(db, compact=compact, agent=echo), "Go on", thread=thread, user_id="ann")


def test_a_compaction_is_lossy_only_if_it_drops_what_the_user_gave(db):
    given = ["My refund number is RF-48213.", "My sister is called Ingrid."]
    compacting(db, "lossy", given, "She asked about a refund.")
    compacting(db, "faithful", given, "Refund RF-48213. Ingrid is her sister.")
    compacting(db, "chatter", ["Thanks! Happy Friday.", "Small talk 12", "What is Paris like?"], "Chat.")
    trivial = ["I have 2 questions.", "I need 3 more ideas.", "What is 125 times 40?", "Write 500 words."]
    compacting(db, "trivial", [*trivial, "What happened in 1969?"], "Chat.")
    for thread, said in (("order", "Where is order 4471?"), ("age", "I am 34.")):
        compacting(db, thread, [said], "Chat.")
    findings = found(db, "lossy-compaction")
    assert set(findings) == {"lossy", "order", "age"}
    assert "RF-48213 and Ingrid" in findings["lossy"].message


def test_a_hole_in_the_history_warns_but_a_clean_up_of_the_oldest_does_not(db):
    for thread, gone in (("hole", slice(3, 4)), ("cleaned", slice(0, 4))):
        talk(agent(db), "a", "b", "c", thread=thread)
        for snapshot in snapshots(db, thread)[gone]:
            sql(db, "DELETE FROM checkpoints WHERE checkpoint_id = ?", snapshot)
    assert [alarm[:2] for alarm in alarms(db)] == [("missing-parent", "hole")]
    assert found(db, "missing-parent")["cleaned"].severity == "info"


def test_a_clean_up_that_cuts_a_delta_channel_is_an_error(langgraph_fixture):
    fixture = langgraph_fixture()
    threads = fixture.expected["threads"]
    thread = next(name for name in threads if "delta" in threads[name]["scenario"])
    sql(fixture.path, "DELETE FROM checkpoints WHERE checkpoint_id = ?", snapshots(fixture.path, thread)[0])
    sql(fixture.path, "DELETE FROM checkpoints WHERE checkpoint_id = ?", snapshots(fixture.path, thread)[0])
    assert found(fixture.path, "missing-parent")[thread].severity == "error"


@pytest.mark.parametrize(("rows", "old"), [(slice(4, 5), b"Pay 100"), (slice(-1, None), b"Noted: 5")])
def test_a_message_altered_in_the_store_has_no_write(db, rows, old):
    talk(agent(db), "Pay 100", "b", "c")
    for snapshot in snapshots(db)[rows]:
        ((blob,),) = sql(db, "SELECT checkpoint FROM checkpoints WHERE checkpoint_id = ?", snapshot)
        altered = blob.replace(old, old[:-1] + b"9")
        sql(db, "UPDATE checkpoints SET checkpoint = ? WHERE checkpoint_id = ?", altered, snapshot)
    assert found(db, "unexplained-change")["t"].snapshot == snapshots(db)[rows][0]


@pytest.mark.parametrize("durability", ["sync", "exit"])
def test_edits_by_a_node_an_input_or_an_update_are_accounted_for(db, durability):
    def redacting(state):
        first = state["messages"][0]
        return {"messages": [HumanMessage(first.content + "!", id=first.id), reply()]}

    graph = agent(db, agent=redacting)
    graph.invoke({"messages": [HumanMessage("Hi", id="m")]}, config(), durability=durability)
    graph.invoke({"messages": [HumanMessage("Hello", id="m")]}, config(), durability=durability)
    graph.update_state(config(), {"messages": [HumanMessage("Hey", id="m")]})
    talk(graph, "More", durability=durability)
    assert not examine(db).findings


def test_bloat_says_about_what_a_prune_frees(db):
    talk(agent(db), *[prose(1000)] * 20, thread="fat")
    talk(agent(db), *["Hi"] * 20, thread="lean")
    tuned = DoctorSettings(checks={"bloat": {"info_mb": 0.5, "warning_mb": 1}})
    findings = found(db, "bloat", doctor=tuned)
    assert {name: finding.severity for name, finding in findings.items()} == {"fat": "warning"}
    with tierscope.open(db) as workspace:
        frees = workspace.plan.fix(findings["fat"].remedy).frees
    assert float(findings["fat"].message.split()[-2]) == pytest.approx(frees / 1e6, rel=0.2)
    mend(findings["fat"])
    assert not found(db, "bloat", doctor=tuned)


def test_our_own_writes_raise_no_alarm(db):
    graph = agent(db, agent=searching("Found."))
    for thread in ("a", "b", "c", "d", "e"):
        talk(graph, "My order is FW-7731.", "I live in Denver.", "Thanks", thread=thread, user_id="ann")
    waiting = agent(db, ask=asking, approve=approving)
    talk(waiting, "Refund FW-1234", thread="waiting")
    with tierscope.open(db) as workspace:
        plan = workspace.plan

        def first(thread):
            return workspace.threads.show(thread).messages[0].id

        for make in (
            lambda: plan.threads.edit("a", first("a"), "My order is FW-7732."),
            lambda: plan.threads.remove("b", first("b")),
            lambda: plan.threads.compact("c", keep=1),
            lambda: plan.threads.fork("d", snapshots(db, "d")[5], "forked"),
            lambda: plan.threads.rollback("d", snapshots(db, "d")[2]),
            lambda: plan.threads.prune("e", keep=2),
            lambda: plan.threads.edit("waiting", first("waiting"), "Refund FW-4321"),
            lambda: plan.forget(text="Denver"),
        ):
            workspace.apply(make())
            assert not workspace.doctor().findings
    for thread in ("a", "b", "c", "d", "e", "forked"):
        talk(graph, "More", thread=thread, user_id="ann")
    waiting.invoke(Command(resume="Paid."), config("waiting"))
    assert not examine(db).findings
