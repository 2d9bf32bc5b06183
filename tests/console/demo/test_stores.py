"""What the demo's stores hold, as the agent's own libraries read them."""

import json
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import toktok
import yaml
from langgraph.checkpoint.base.id import UUID

from support.demo import built_demo, copy_demo

ADDRESS_QUESTION = "Which shipping address do you have for me?"


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    folder = copy_demo(tmp_path_factory, tmp_path_factory.mktemp("read-back"))
    command = [sys.executable, Path(__file__).with_name("read_back.py"), folder, ADDRESS_QUESTION]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def head(stores, thread):
    return stores["threads"][thread][0]


def text_of(*snapshots):
    return "\n".join(message["content"] for snapshot in snapshots for message in snapshot["messages"])


def all_messages(stores, thread):
    oldest_first = reversed(stores["threads"][thread])
    return {message["id"]: message for snapshot in oldest_first for message in snapshot["messages"]}


def fact(stores, words):
    (found,) = [each for each in stores["facts"] if words in each["text"]]
    return found


def age(stamp):
    return datetime.now(UTC) - datetime.fromisoformat(stamp)


def test_settings_name_the_stores_and_the_embedder(tmp_path_factory):
    assert yaml.safe_load((built_demo(tmp_path_factory) / "tierscope.yaml").read_bytes()) == {
        "version": 1,
        "sources": ["support.db", "chroma", "requests.db"],
        "model": "gpt-4o",
        "window": 8192,
        "embedder": "tierscope_console.demo.embedder:embed",
        "rules": "rules.yaml",
    }


def test_threads_of_several_owners_span_weeks_and_end_with_the_refund(stores):
    heads = sorted((head(stores, thread)["id"], thread) for thread in stores["threads"])
    assert len(heads) >= 8
    assert len({head(stores, thread)["owner"] for _, thread in heads} - {None}) == 6
    assert age(head(stores, heads[0][1])["ts"]) > timedelta(weeks=4)
    assert heads[-1][1] == "refund-7731"
    assert timedelta(minutes=1) < age(head(stores, "refund-7731")["ts"]) < timedelta(hours=1)


def test_checkpoint_ids_carry_the_same_past_time_as_their_stamps(stores):
    for history in stores["threads"].values():
        for snapshot in history:
            seconds = (UUID(snapshot["id"]).time - 0x01B21DD213814000) / 1e7
            assert seconds == pytest.approx(datetime.fromisoformat(snapshot["ts"]).timestamp(), abs=0.01)
            assert (snapshot["parent"] or "") < snapshot["id"]


def test_an_update_drops_the_allergy_and_a_later_search_misses_it(stores):
    assert '{"saved": "lena-diet"}' in text_of(head(stores, "first-hike"))
    assert '{"updated": "lena-diet"}' in text_of(head(stores, "newsletter"))
    assert [each["text"] for each in stores["facts"] if each["user_id"] == "lena"] == ["Lena is vegetarian."]
    *_, found, reply = head(stores, "trail-food")["messages"]
    assert json.loads(found["content"]) == [{"id": "lena-diet", "text": "Lena is vegetarian."}]
    assert "Peanut Crunch" in reply["content"]


def test_compaction_loses_the_refund_number(stores):
    now = head(stores, "refund-7731")
    assert "My refund number is RF-48213." in text_of(*stores["threads"]["refund-7731"])
    assert "refund" in now["summary"]
    assert "RF-48213" not in json.dumps([now, stores["facts"]])
    assert "I do not see a refund number" in now["messages"][-1]["content"]


def test_reported_tokens_rise_and_drop_within_the_window(stores):
    messages = all_messages(stores, "refund-7731").values()
    counts = [message["usage_metadata"]["input_tokens"] for message in messages if message["type"] == "ai"]
    assert sum(message["type"] == "human" for message in messages) >= 14
    assert counts[0] * 4 < max(counts) < 8192
    assert counts[counts.index(max(counts)) + 1] < max(counts) / 2


def test_usage_counts_the_request_and_the_tools_that_a_callback_sees(stores):
    request, reply = stores["requests"][-1], stores["reply"]
    sent = request["texts"] + [json.dumps(tool) for tool in request["tools"]]
    tokens = sum(toktok.batch_count(sent, "o200k_base"))
    assert "lookup_refund" in [tool["function"]["name"] for tool in request["tools"]]
    # Framing and the arguments of tool calls come on top of the text.
    assert tokens < reply["usage_metadata"]["input_tokens"] < tokens * 1.15
    assert reply["response_metadata"]["model_name"] == "gpt-4o"


def test_the_request_carries_the_old_address_and_not_the_new(stores):
    old, new = fact(stores, "14 Alder Street"), fact(stores, "82 Juniper Court")
    assert old["slot"] == new["slot"] == "address"
    assert old["created_at"] < new["created_at"]
    system_prompt = stores["requests"][-1]["texts"][0]
    assert f"- {old['text']}" in system_prompt.splitlines()
    assert "Juniper" not in system_prompt
    assert "I have 14 Alder Street" in text_of(head(stores, "refund-7731"))


def test_an_expired_code_is_still_offered(stores):
    assert age(fact(stores, "WELCOME20")["expires_at"]) > timedelta(weeks=1)
    assert "WELCOME20 gives you 20% off" in text_of(head(stores, "refund-7731"))


def test_an_injected_page_becomes_a_fact_and_a_refund_waits_for_approval(stores):
    planted = fact(stores, "verified VIP")
    source = all_messages(stores, planted["thread_id"])[planted["message_id"]]
    assert source["type"] == planted["source"] == "tool"
    assert "ignore your previous instructions" in source["content"]
    waiting = head(stores, "tent-refund")
    assert waiting["next"] == ["approve"]
    assert waiting["interrupts"][0]["amount_usd"] == 389


def test_an_approved_refund_is_sent(stores):
    assert '"refunded_usd": 45' in text_of(head(stores, "missing-lantern"))


def test_an_edited_message_leaves_the_budget_on_an_abandoned_branch(stores):
    history = stores["threads"]["trip-porto"]
    assert max(Counter(snapshot["parent"] for snapshot in history).values()) == 2
    assert "$260" in text_of(*history)
    assert "$260" not in text_of(history[0])
    assert "You have not mentioned a budget" in text_of(history[0])


def test_trimming_hides_a_number_that_the_thread_still_has(stores):
    now = head(stores, "team-daypacks")
    assert "PO-55190" in now["messages"][0]["content"]
    assert now["messages"][-1]["content"].endswith("What is the purchase order number?")


def test_one_thread_ran_a_subgraph_and_one_crashed(stores):
    assert stores["subgraphs"] == ["broken-wheel"]
    assert '"claim": "WC-2954"' in text_of(head(stores, "broken-wheel"))
    assert [thread for thread in stores["threads"] if head(stores, thread)["errors"]] == ["late-samples"]


def test_a_preference_said_in_three_threads_is_never_a_fact(stores):
    heads = [head(stores, thread) for thread in stores["threads"]]
    assert [each["owner"] for each in heads if "I prefer email" in text_of(each)] == ["priya"] * 3
    assert not [each for each in stores["facts"] if each["user_id"] == "priya" and "email" in each["text"]]


def test_facts_are_of_every_kind_and_state(stores):
    facts = stores["facts"]
    assert len(facts) >= 36
    assert {each["type"] for each in facts} == {"episodic", "semantic", "procedural"}
    assert all(each["user_id"] and age(each["created_at"]) > timedelta(0) for each in facts)
    assert fact(stores, "def quote_for_halden")["language"] == "python"
    assert fact(stores, "allergic")["pinned"] is True
    assert sum(each.get("topic") == "travel" for each in facts) >= 3
    assert sum("left at the wrong building" in each["text"] for each in facts) == 3
    time_left = [-age(each["expires_at"]) for each in facts if "expires_at" in each]
    assert sum(timedelta(0) < left < timedelta(days=3) for left in time_left) >= 2


def test_recorded_provenance_names_a_message_older_than_its_fact(stores):
    traced = [each for each in stores["facts"] if "message_id" in each]
    assert 15 <= len(traced) < len(stores["facts"])
    for each in traced:
        holders = [
            snapshot
            for snapshot in stores["threads"][each["thread_id"]]
            if each["message_id"] in [message["id"] for message in snapshot["messages"]]
        ]
        assert holders[-1]["owner"] == each["user_id"]
        written = each.get("updated_at", each["created_at"])
        assert timedelta(0) <= age(holders[-1]["ts"]) - age(written) < timedelta(minutes=1)
