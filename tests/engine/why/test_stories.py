"""`why` on real agents with memory tools: its verdicts, and whether its fixes reach the agent's next turn."""

import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

import tierscope
from stories.agents import Agent
from stories.calls import OPEN_CARD, search
from stories.player import play_set
from stories.tuning import STORIES

TOO_LOOSE = {
    "the pet is diabetic and gets injections",
    "quer terminar em menos de três horas",
    "what he does for a living",
}
"""The sentence model cannot link these to their stories, or rule that out."""
ASKS = [(story, ask) for story in STORIES for ask in story.asks if (ask.expect or ask.wrong) not in TOO_LOOSE]


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stories")
    # Chroma's own SQLite must not share a process with the one that reads its files.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(play_set, "tuning", folder).result()
    return folder


def opened(folder, kind, *, recorded=True, **settings):
    sources = [folder / kind, *[folder / f"{kind}.rec"] * recorded]
    return tierscope.open(sources, settings=tierscope.Settings(agent_stopped=True, **settings))


def answers(played, **options):
    for kind in dict.fromkeys(story.kind for story, _ in ASKS):
        with opened(played, kind, **options) as workspace:
            for ask in (ask for story, ask in ASKS if story.kind == kind):
                yield ask, workspace.why(ask.thread, turn=ask.turn, expect=ask.expect, wrong=ask.wrong)


def test_with_the_recording_each_verdict_and_cause_is_right(played):
    missed = [
        (ask, found.summary)
        for ask, found in answers(played)
        if (found.verdict, found.matching) != (ask.verdict, "meaning") or ask.cause not in (None, found.cause)
    ]
    assert missed == []


def test_a_large_store_is_read_in_part_and_gives_the_same_verdicts(played, as_if_large):
    others = {(ask.verdict, found.verdict) for ask, found in answers(played) if found.verdict != ask.verdict}
    # A fact made from another person's message is traced only if their thread is among the few nearby.
    assert others <= {("bleed", "unsure")}


@pytest.mark.parametrize(("options", "least"), [({"recorded": False}, 45), ({"sentence_model": "none"}, 38)])
def test_without_the_recording_or_the_model_it_is_right_or_unsure(played, options, least):
    found = [*answers(played, **options)]
    assert [
        (ask, given.verdict) for ask, given in found if given.verdict not in (ask.verdict, "unsure")
    ] == []
    assert sum(given.verdict == ask.verdict for ask, given in found) >= least
    assert {given.matching for _, given in found} == {"words" if "sentence_model" in options else "meaning"}


@pytest.mark.parametrize(
    ("owner", "kind", "thread", "asked", "steps", "has", "lacks"),
    [
        ("marguerite", "langmem", 3, {"expect": "SPD pedals"}, [search("bike")], ["SPD", "tubeless"], None),
        ("odile", "langmem", 3, {"expect": "her discount code"}, [search("code")], ["VELO-318"], None),
        (
            "callum",
            "langmem",
            2,
            {"wrong": "races triathlons"},
            [search("sport")],
            ["flatmate"],
            "User races",
        ),
        ("henrike", "langmem", 1, {"wrong": "Budget von 2300 Euro"}, [], ["3200"], "Budget von 2300"),
        ("bartek", "deep", 2, {"wrong": "approver is Nadia Ferro"}, [], ["Owen Pike"], "approver: Nadia"),
        ("ingrid", "keyvalue", 2, {"wrong": "parks in bay C12"}, [], ["F3"], "Parks in bay C12"),
        ("leopold", "profile", 3, {"expect": "two children"}, [OPEN_CARD], ["two children", "leo@"], None),
        ("mirela", "profile", 2, {"wrong": "income of 64,000"}, [OPEN_CARD], ["46,000"], None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_after_the_fix_the_agent_is_given_what_is_true(
    played, tmp_path, owner, kind, thread, asked, steps, has, lacks
):
    for name in (kind, f"{kind}.rec"):
        shutil.copytree(played / name, tmp_path / name)
    with opened(tmp_path, kind) as workspace:
        workspace.apply(workspace.plan.fix(workspace.why(f"{owner}-{thread}", **asked).remedy))
    with Agent(kind, tmp_path) as agent:
        # A mended fact must reach a new thread, and a mended thread its own next turn.
        request = agent.say(owner, f"{owner}-{9 if steps else thread}", "And now?", *steps, "Fine.")
    assert [text for text in has if text not in request] == []
    assert lacks is None or lacks not in request


def test_a_topic_is_answered_from_memory_and_a_pin_is_not_offered(played):
    with opened(played, "langmem") as workspace:
        assert workspace.why("yusuf-1", expect="claim reference").found == "claim reference: WC-50418"
        missed = workspace.why("tobias-2", expect="he is deaf")
    assert (missed.cause, missed.fix) == ("never-searched", None)
    assert "Load the owner's facts" in missed.advice


def test_doctor_finds_what_the_ledger_shows_and_nothing_else(played):
    found = set()
    for kind in ("langmem", "deep", "keyvalue", "profile", "supervisor"):
        with opened(played, kind) as workspace:
            report = workspace.doctor(checks="lost-in-update,misstated-fact,old-copy,memory-never-read")
            found |= {(each.check, each.thread) for each in report.findings}
    assert found == {
        ("lost-in-update", "marguerite-2"),
        ("lost-in-update", "odile-2"),
        ("lost-in-update", "gwen-2"),
        ("lost-in-update", "leopold-2"),
        ("misstated-fact", "callum-1"),
        ("misstated-fact", "mirela-1"),
        ("old-copy", "bartek-2"),
    }


@pytest.mark.parametrize("recorded", [True, False])
def test_a_context_has_its_memory_file_and_its_subagent(played, recorded):
    with opened(played, "deep", recorded=recorded) as workspace:
        loaded, delegating = workspace.threads.context("bartek-2"), workspace.threads.context("sunniva-1")
    assert [part.fact for part in loaded.parts if "Nadia" in part.text and part.kind == "facts"] == [
        "/AGENTS.md"
    ]
    assert loaded.exact is recorded
    [subagent] = delegating.subagents
    assert [part.text for part in subagent.parts if part.kind == "user"] == [
        "Find a venue for a team offsite."
    ]


def test_the_recorder_keeps_the_owner_that_came_as_context(played):
    with tierscope.open(played / "deep.rec") as workspace:
        assert {request.owner for request in workspace.threads.recorded("dmitri-2")} == {"dmitri"}


def test_a_model_that_cannot_be_had_leaves_the_words(played, tmp_path, monkeypatch):
    workspace = opened(played, "langmem", sentence_model=str(tmp_path))
    with workspace, pytest.raises(tierscope.InvalidInput, match="lacks tokenizer"):
        workspace.why("tobias-2", expect="he is deaf")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    warnings = []
    with tierscope.open(played / "langmem", on_warning=warnings.append) as workspace:
        found = workspace.why("tobias-2", expect="he has a hearing impairment")
    assert (found.verdict, found.matching) == ("unsure", "words")
    assert "by words alone" in warnings[0]
