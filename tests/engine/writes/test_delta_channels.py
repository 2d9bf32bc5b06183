"""Deep Agents keeps `messages` and `files` as their changes. They are shown and pruned as their values."""

from langchain_core.messages import AIMessage

from support.cli import run, run_json
from support.graphs import config, talk
from support.next_turns import head
from tierscope_console.tui.tabs.timeline.details import contents

PICTURE = {"content": "AAEC", "encoding": "base64"}


def with_files(saver, model):
    """A deep agent that has written, changed and deleted files."""
    from deepagents import create_deep_agent

    agent = create_deep_agent(model=model, checkpointer=saver)
    calls = [
        ("write_file", {"file_path": "/plan.md", "content": "Buy rope\nBuy tea"}),
        ("edit_file", {"file_path": "/plan.md", "old_string": "tea", "new_string": "milk"}),
    ]
    model.script = [AIMessage("", tool_calls=[{"name": n, "args": args, "id": n}]) for n, args in calls]
    files = {"/old.txt": {"content": "Gone", "encoding": "utf-8"}, "/a.png": PICTURE}
    agent.invoke({"messages": [("user", "Plan")], "files": files}, config())
    agent.invoke({"messages": [("user", "Tidy")], "files": {"/old.txt": None}}, config())
    talk(agent, "Thanks")
    return agent


def test_files_are_shown_as_files(sqlite, model):
    source, saver = sqlite
    with_files(saver, model)
    files = {"/a.png": PICTURE, "/plan.md": "Buy rope\nBuy milk"}
    assert run_json("threads", "show", "t", "-s", source)["state"]["files"] == files
    assert "  /plan.md\n    Buy rope\n    Buy milk\n" in run("threads", "show", "t", "-s", source).stdout
    assert [e.lead for e in contents(head(source)) if e.label == "file"] == ["/a.png =", "/plan.md ="]
