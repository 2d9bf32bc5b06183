"""A real ADK agent reads back what tierscope wrote. It is one test, so that ADK is imported once."""

import tierscope
from support.frameworks import framework


def mend(workspace, thread, verdict, **question):
    diagnosis = workspace.why(thread, **question)
    assert diagnosis.verdict == verdict
    workspace.apply(workspace.plan.fix(diagnosis.remedy))


def check_sessions(agent, sessions):
    def ask(user, session, *turns, **options):
        return agent("chat", sessions, user, session, *turns, **options)

    ask("lena", "s1", "I am allergic to peanuts.", "I am also allergic to shellfish.")
    assert "peanuts" not in ask("lena", "s2", "What am I allergic to?")
    # On v0, ADK may miss the first event of a compaction by a rounding error, so that is a greeting.
    refund = "Hello.", "My refund number is RF-48213.", {"image": "Lena Ortiz sent A-17."}
    assert "RF-48213" not in ask("kim", "s1", *refund, "What is my refund number?", compact=[3, 0])
    agent("hold", sessions, "lena", "s1")
    with tierscope.open(sessions) as workspace:
        mend(workspace, "lena/s2", "overwritten", expect="peanuts")
        mend(workspace, "kim/s1", "compacted", expect="RF-48213")
        agent("go_on", {"user:mood": "calm"})
        assert ask("lena", "s3", "What am I allergic to?") == "You are allergic to ['shellfish', 'peanuts']."
        assert ask("kim", "s1", "What is my refund number?") == "Your refund number is RF-48213."

        before = agent("read", sessions)
        workspace.apply(workspace.plan.threads.delete("shop/kim/s1", force=True))
        assert agent("read", sessions).keys() == before.keys() - {"kim/s1"}
        workspace.apply(workspace.plan.undo())
        assert agent("read", sessions) == before

        for text in ("RF-48213", "Lena Ortiz"):
            workspace.apply(workspace.plan.forget(text=text, force=True))
            assert text in str(before) and text not in str(agent("read", sessions))
        workspace.apply(workspace.plan.forget(owner="lena", force=True))
        assert [*agent("read", sessions)] == ["kim/s1"]
        assert ask("lena", "s1", "What am I allergic to?") == "Sorry, I don't know that."


def check_memory(agent, project):
    sessions, memory = project / "shop/.adk/session.db", project / "memory.db"

    def seat(user, session):
        return agent("chat", sessions, user, session, "Which seat do I like?", memory=memory)

    agent("chat", sessions, "ann", "said", "I prefer a quiet seat.")
    assert seat("ann", "asked") == "Sorry, I don't know that."
    with tierscope.open(project) as workspace:
        mend(workspace, "asked", "not-promoted", expect="I prefer a quiet seat.")
        assert seat("ann", "again") == "You prefer a quiet seat."
        first = workspace.threads.show("kim/undo").messages[0]
        workspace.apply(workspace.plan.threads.remove("shop/kim/undo", message=first.id))
        agent("chat", sessions, "kim", "undo", "Bye.")
        assert agent("last_request") == ["Noted.", "Send it to Nice.", "Noted.", "Bye."]
        workspace.apply(workspace.plan.facts.edit("1", text="I prefer an aisle seat on the JR東日本 line."))
        assert seat("joe", "again") == "You prefer an aisle seat."
        assert [[*agent("search", memory, "joe", word)] for word in ("window", "jr", "東日本")] == [
            [],
            ["1"],
            ["1"],
        ]
        workspace.apply(workspace.plan.facts.delete("1"))
        assert not agent("search", memory, "joe", "aisle")
        workspace.apply(workspace.plan.undo())
        assert agent("search", memory, "joe", "aisle")


def test_the_agent_uses_each_fix(project, tmp_path, postgres_server):
    current, old = postgres_server.new_database(), postgres_server.new_database()
    with framework("google_adk_agent") as agent:
        agent("make_v0", old)
        for sessions in (tmp_path / "session.db", current, old):
            check_sessions(agent, sessions)
        check_memory(agent, project)
