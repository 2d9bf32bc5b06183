import psutil
import pytest
import toktok

import tierscope
from support.graphs import agent
from support.recording import Model, responder, say
from tierscope.context.tokens import COUNTED_WHOLE, counting_apart, tokenizer_for
from tierscope.recorder import Recorder


def test_a_child_counts_alike_and_is_not_missed_if_it_dies():
    before = set(psutil.Process().children())
    with counting_apart():
        (child,) = set(psutil.Process().children()) - before
        texts = ["counted apart, in 日本語 too", ""]
        assert tokenizer_for("gpt-4").count(texts) == toktok.batch_count(texts, "cl100k_base")
        assert child.status() != psutil.STATUS_ZOMBIE
        child.kill()
        assert tokenizer_for("gpt-4").count(["counted here"]) == toktok.batch_count(["counted here"])
    assert not child.is_running()


def test_the_count_of_a_huge_message_is_close_and_marked_as_an_estimate(tmp_path):
    text = "".join(f"Order {n} left today. " for n in range(COUNTED_WHOLE // 20))
    with Recorder(tmp_path / "requests.db") as recorder:
        say(agent(tmp_path / "c.db", agent=responder(Model())), recorder, "Hello", text)
    with tierscope.open(tmp_path) as workspace:
        short, huge = (workspace.threads.context("t", turn, model="gpt-4o") for turn in (1, 2))
        assert (short.exact, huge.exact) == (True, False)
        assert not workspace.threads.usage("t", model="gpt-4o").exact
    assert any("samples" in note for note in huge.notes)
    assert huge.parts[-1].tokens == pytest.approx(*toktok.batch_count([text], "o200k_base"), rel=0.01)
