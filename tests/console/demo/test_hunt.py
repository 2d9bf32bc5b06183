import tierscope
from support.cli import run, run_json
from tierscope_console.demo.folder import claim


def test_one_context_climbs_and_buries_a_clue_while_the_other_stays_flat(tmp_path):
    run_json("demo", "--scenario", "hunt", "--dir", tmp_path)
    with tierscope.open(tmp_path) as workspace:
        threads = workspace.threads
        rows = threads.beliefs("hunt-beliefs")
        sent = [(row.gate, threads.context("hunt-beliefs", row.turn)) for row in rows]
        assert len(rows) == 50 and len(rows[0].probabilities) == 15 and rows[-1].stale
        assert all((context.origin == "recorded") == (gate != "no-model") for gate, context in sent)
        assert {context.tokens for gate, context in sent if gate == "compact"} == {48, 50}
        assert max(context.tokens for _, context in sent) == 159
        assert [threads.context("hunt-transcript", turn).tokens for turn in (1, 50)] == [100, 4615]
        clue = "The opponent's last hiding place is always the orchard"
        assert workspace.why("hunt-transcript", expect=clue).verdict == "buried"
        assert sum(fact.expires_at is not None for fact in workspace.facts.list()) == 50


def test_a_file_that_the_demo_did_not_make_is_kept(tmp_path):
    claim(tmp_path)
    (tmp_path / "hunt.db").write_text("mine")
    assert "did not make it" in run("demo", "--scenario", "hunt", "--dir", tmp_path, exits=1).stderr
    assert (tmp_path / "hunt.db").read_text() == "mine"
