"""The review queue, and what `forget` does to it and to the archive."""

import pytest

import tierscope
from support.cli import run, run_json
from tierscope_core.metadata.conventions import owner_in

# Only the threads that say it, since reading the others would take most of each test's time.
PROMOTE = (
    "{name: prefs, where: {thread: '^(late|team|business)'}, "
    "promote: {match: 'I prefer', to: {collection: facts}}}"
)
MERGE = "{name: merge, where: {kind: episodic}, consolidate: {review: true}}"
MOVED = "{name: moved, where: {metadata: {slot: address}}, supersede: {key: metadata.slot}}"
OLD = "{name: old, expire: {after: 60d, then: archive}}"


@pytest.fixture
def queued(rules):
    def queue(rule):
        rules(rule)
        assert run_json("rules", "apply", "--yes")["actions"] == []
        (item,) = run_json("review")
        return item

    return queue


def proposed():
    plan = run_json("rules", "plan")
    return plan["review"] + plan["actions"]


def test_a_rejected_candidate_stays_away_until_that_is_undone(queued):
    item = queued(PROMOTE)
    assert len(item["evidence"]) == 3
    assert item["text"] in run("review").stdout
    assert proposed() == []
    run("review", "reject", item["id"][:8], "--yes", exits=1)
    run("review", "reject", item["id"], "--yes")
    assert run_json("review") == proposed() == []
    run("undo", "--yes")
    assert run_json("review") == [item]
    run("undo", "--yes")
    assert len(proposed()) == 1


def test_words_edited_at_approval_are_not_proposed_again(queued):
    item = queued(PROMOTE)
    run("review", "approve", item["id"], "--text", " ", "--yes", exits=1)
    run("review", "approve", item["id"], "--text", "Write to her.", "--yes")
    assert run_json("facts", "show", item["id"])["text"] == "Write to her."
    assert run_json("review") == proposed() == []
    run("facts", "delete", item["id"], "--yes")
    assert proposed() == []


def test_approval_archives_only_the_episodes_that_still_stand(queued):
    item = queued(MERGE)
    deleted, pinned, standing = (each["fact"] for each in item["evidence"])
    run("facts", "delete", deleted, "--yes")
    run("facts", "pin", pinned, "--yes")
    assert item["stale"] is None
    assert "2 were removed, changed or pinned" in run_json("review")[0]["stale"]
    assert "Stale: " in run("review").stdout
    assert "left alone" in run_json("review", "approve", item["id"], "--yes")["warnings"][0]
    assert [(a["id"], a["replaced_by"]) for a in run_json("archive")] == [(standing, item["id"])]
    assert run_json("facts", "show", pinned)["pinned"]


def test_a_candidate_that_the_agent_has_since_stored_is_listed_as_stale(queued):
    item = queued(PROMOTE)
    words = "--text", item["text"].lower(), "--owner", item["owner"]
    run("facts", "add", "--collection", "facts", "--id", "twin", *words, "--yes")
    assert "Fact twin now says the same" in run_json("review")[0]["stale"]


def test_a_plan_is_refused_once_another_has_taken_the_candidate(queued):
    item = queued(PROMOTE)
    with tierscope.open() as ws:
        approval = ws.plan.review.approve(item["id"])
        ws.apply(ws.plan.review.reject(item["id"]))
        with pytest.raises(tierscope.Refused):
            ws.apply(approval)
    run("facts", "show", item["id"], exits=1)


@pytest.mark.parametrize(
    ("what", "trace"),
    [
        (["--text", "OVER phone calls"], "over phone calls"),
        (["--owner", "priya"], "over phone calls"),
        (["--text", "reykjavík"], "reykjav"),
        (["--owner", "maya"], "reykjav"),
        (["--text", "reykjavík", "-s", "support.db"], "reykjav"),
    ],
)
def test_forget_reaches_the_archive_and_the_queue(rules, home, what, trace):
    def kept():
        with tierscope.open() as ws:
            return [each.text.lower() for each in (*ws.archive.list(), *ws.review.list())]

    rules(MOVED, OLD, PROMOTE)
    run("rules", "apply", "--yes")
    before = kept()
    assert trace.encode() in (home / "state.db").read_bytes().lower()
    plan = run_json("forget", *what, "--yes")
    assert {"archived fact", "candidate"} & {effect["what"] for effect in plan["effects"]}
    assert trace.encode() not in (home / "state.db").read_bytes().lower()
    assert 0 < len(kept()) < len(before)
    assert proposed() == []


def test_what_forget_left_of_a_name_is_no_owner(folder):
    assert owner_in({"user_id": "[forgotten]"}) is None
    run("facts", "add", "--collection", "facts", "--id", "x", "--text", "Hi.", "--owner", "[forgotten]", "-y")
    assert run_json("facts", "show", "x")["owner"] is None


@pytest.mark.parametrize("change", ["ttl: 9d", "kind: procedural", "metadata: {team: a}"])
def test_a_changed_rule_replaces_its_candidate(queued, change):
    old = queued(PROMOTE.replace("facts}", f"facts, {change}}}"))
    assert proposed() == []
    assert queued(PROMOTE)["id"] == old["id"]
    assert proposed() == []
    run("review", "approve", old["id"], "--yes")
    fact = run_json("facts", "show", old["id"])
    assert (fact["expires_at"], fact["kind"], fact["metadata"].get("team")) == (None, "semantic", None)
