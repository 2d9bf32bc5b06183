import tierscope
from support.demo import built_demo
from tierscope.index.index import Index


def test_the_demos_facts_are_marked_and_lead_back_to_their_requests(tmp_path_factory):
    with tierscope.open(built_demo(tmp_path_factory)) as workspace:
        context = workspace.threads.context("refund-7731")
        request = workspace.threads.recorded("refund-7731")[-1]
        lines = [part for part in context.parts if part.fact]
        assert len(lines) == request.messages[0].text.split("\n\n")[1].count("\n- ") > 0
        assert "".join(part.text for part in context.parts).startswith(request.messages[0].text)
        for line in lines:
            fact = workspace.facts.get(line.fact)
            assert (line.kind, line.text.strip("- \n")) == ("facts", fact.text)
            uses = [(use.thread, use.turn, use.at) for use in workspace.threads.requests_with(fact)]
            assert ("refund-7731", context.turn, context.created_at) in uses


def test_a_failing_index_leaves_the_context_whole(tmp_path_factory, monkeypatch):
    def fail(*args, **kwargs):
        raise OSError("No space left on device")

    monkeypatch.setattr(Index, "facts_quoted_in", fail)
    with tierscope.open(built_demo(tmp_path_factory)) as workspace:
        context = workspace.threads.context("refund-7731")
    assert context.origin == "recorded"
    assert any("No space left" in note for note in context.notes)


def test_the_demos_recording_alone_gives_the_same_turns(tmp_path_factory):
    folder, turns = built_demo(tmp_path_factory), []
    for source in (folder, folder / "requests.db"):
        with tierscope.open(source) as workspace:
            turns.append([turn.message.text for turn in workspace.threads.timeline("refund-7731").turns])
    assert turns[0] == turns[1]
