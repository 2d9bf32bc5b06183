"""A real Agno agent, on SQLite and on PostgreSQL. One test, so that Agno is imported once."""

import shlex

from support.cli import run, run_json
from support.frameworks import framework
from support.postgres import sql


def test_a_fault_is_found_and_mended_and_agno_reads_back_each_write(tmp_path, postgres_url):
    with framework("agno_agent") as agno:
        overwritten_memory_is_restored(agno, str(tmp_path / "agno.db"))
        writes_are_read_back(agno, postgres_url)


def overwritten_memory_is_restored(agno, source):
    def say(session, text, *script, **options):
        return agno(
            "turn", source, "lena", session, text, *script, tables={"session_table": "shop"}, **options
        )

    say(
        "first",
        "I am allergic to peanuts.",
        "Noted.",
        memory=[["add_memory", {"memory": "User is allergic to peanuts."}]],
    )
    assert say("second", "Which snack should I take?")["reply"] == "Take the oat bars."
    update = [["update_memory", {"memory": "User is vegetarian."}]]
    say("third", "I have become a vegetarian.", "Noted.", memory=update)
    assert say("fourth", "Which snack should I take?")["reply"] == "Take the peanut bars."

    answer = run_json("why", "fourth", "-s", source, "--expect", "allergic to peanuts")
    assert answer["verdict"] == "overwritten"
    assert "peanuts" in run("facts", "search", "peanuts", "--history", "-s", source).stdout
    run(*shlex.split(answer["fix"])[1:], "--yes")
    assert (
        run_json("why", "fourth", "-s", source, "--expect", "allergic to peanuts")["verdict"] == "overwritten"
    )
    mended = say("fifth", "Which snack should I take?")
    assert mended["reply"] == "Take the oat bars."
    assert "vegetarian" in mended["sent"][0][1]


def writes_are_read_back(agno, url):
    def write(*command):
        run(*command, "-s", url, "--yes")

    def rows():
        tables = ("agno_sessions", "agno_runs", "agno_memories")
        return sorted(row for table in tables for (row,) in sql(url, f"SELECT t::text FROM ai.{table} t"))

    agno("fill", url)
    before, stored = rows(), agno("read_back", url)
    ids = {owner: id for id, (owner, _, _) in stored["facts"].items()}
    shown = run_json("threads", "show", "lena-1", "-s", url)["messages"]
    assert [[m["role"], m["text"]] for m in shown] == stored["threads"]["lena-1"]["messages"]

    write("facts", "edit", ids["joe"], "--text", 'User wants the "aisle" now.')
    write("facts", "add", "--collection", "agno_memories", "--text", "User rows.", "--owner", "joe")
    write("facts", "delete", ids["default"])
    write("threads", "delete", "lena-1")
    now = agno("read_back", url)
    assert {text for _, text, _ in now["facts"].values()} == {
        'User wants the "aisle" now.',
        "User rows.",
        "User is allergic to peanuts.",
    }
    assert now["threads"].keys() == stored["threads"].keys() - {"lena-1"}
    for _ in range(4):
        write("undo")
    assert rows() == before

    write("forget", "--text", "Zoë-4471")
    assert not [row for row in rows() if "ë-4471" in row]
    assert agno("read_back", url)["facts"][ids["lena"]][2].endswith("code is [forgotten].")
    sent = agno("turn", url, "lena", "lena-1", "Which snack?", num_history_runs=9)["sent"]
    assert ["user", "I am allergic to peanuts. My locker code is [forgotten]."] in sent
    write("forget", "--owner", "joe")
    assert not [row for row in rows() if "joe" in row]
