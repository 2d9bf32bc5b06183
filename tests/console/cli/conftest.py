import pytest

from support.demo import built_demo

HOSTILE = (
    "[/INST] [/tmp/x.md] :smile: \x1b]0;title\x07\x1b[2J \u202eevil\x9b\r\n日本語 sk-abcdefghij0123456789abcd"
)


@pytest.fixture
def in_demo(tmp_path_factory, monkeypatch):
    folder = built_demo(tmp_path_factory)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def hostile_text():
    return HOSTILE


@pytest.fixture
def hostile_store(tmp_path):
    """Thread `t[/b]`, written by a real graph, with hostile text wherever text can be."""
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import START, MessagesState, StateGraph

    class State(MessagesState):
        api_key: str
        note: str

    graph = StateGraph(State)
    graph.add_node(
        "reply", lambda _: {"messages": [("ai", HOSTILE)], "api_key": "opensesame", "note": HOSTILE}
    )
    graph.add_edge(START, "reply")
    path = tmp_path / "a b#c?%20記憶.db"
    with SqliteSaver.from_conn_string(str(path)) as saver:
        config = {"configurable": {"thread_id": "t[/b]"}, "metadata": {"user_id": "\x1b[31mmallory"}}
        graph.compile(checkpointer=saver).invoke({"messages": [("user", HOSTILE)]}, config)
    return path
