from langchain_core.messages import AIMessage, ToolMessage

import tierscope
from support.graphs import agent, config, talk

CODE = "The locker code is 4471."


def test_a_text_in_the_middle_of_a_huge_result_in_another_thread_is_found(tmp_path):
    graph, filler = agent(tmp_path / "a.db"), "".join(f"Item {n} is in stock. " for n in range(60_000))
    call = AIMessage("", tool_calls=[{"name": "read", "args": {}, "id": "c"}])
    messages = ["Read it.", call, ToolMessage(f"{filler}{CODE} {filler}", tool_call_id="c", id="page")]
    graph.invoke({"messages": messages}, config("earlier", user_id="ana"))
    talk(graph, "What is the locker code?", user_id="ana")
    with tierscope.open(tmp_path / "a.db") as workspace:
        assert [hit.message for hit in workspace.threads.search("code is 4471")] == ["page"]
        assert CODE in tierscope.to_json(workspace.why("t", expect="locker code 4471").evidence)
