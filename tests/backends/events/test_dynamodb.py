import json
import time
from contextlib import closing
from decimal import Decimal

import pytest
from botocore.client import BaseClient
from botocore.exceptions import ClientError, EndpointConnectionError

import tierscope
from support.cli import run, run_json
from support.servers import free_port
from tierscope.testing import StoreConformance
from tierscope_backends import dynamodb
from tierscope_backends.dynamodb import cache
from tierscope_core.errors import Incomplete, Refused, SourceError
from tierscope_core.plans import Change
from tierscope_core.settings import EventSettings, Settings

NOW = int(time.time())
DAY = 86400


def said(seq, text="Sounds good to me.", thread="t1", **more):
    role = "user" if seq % 2 else "assistant"
    return {"thread_id": thread, "seq": seq, "role": role, "content": text, "user_id": "ana", **more}


ODD = {
    "exact": Decimal("0.12345678901234567890123456789012345678"),
    "sets": [{"b", "a"}, {1, Decimal("2.5")}, {b"\x00", b"\xff"}],
    "deep": {"bytes": b"\x00\xfe", "nothing": None, "empty": "", "yes": True},
}
ITEMS = [
    said(1, "I am allergic to peanuts.", ttl=NOW - DAY, **ODD),
    said(2, ttl=NOW - DAY),
    said(3),
    said(4, ttl=NOW + DAY),
    said(1, "Book me a table for dinner.", "a/b"),
    {"thread_id": "facts", "seq": 1, "text": "Ana lives in Lisbon.", "user_id": "ana"},
]


def content(table):
    return sorted(table.scan()["Items"], key=lambda item: (item["thread_id"], item["seq"]))


@pytest.fixture
def table(make_table):
    return make_table(ITEMS)


@pytest.fixture
def calls(monkeypatch):
    """The names of the calls made. `calls.before` runs ahead of each, and may answer in its place."""

    class Calls(list):
        before = staticmethod(lambda name, arguments: None)

    made, send = Calls(), BaseClient._make_api_call

    def spy(client, name, arguments):
        made.append(name)
        return made.before(name, arguments) or send(client, name, arguments)

    monkeypatch.setattr(BaseClient, "_make_api_call", spy)
    return made


class TestDynamoDb(StoreConformance):
    @pytest.fixture
    def source(self, table):
        return table.url

    @pytest.fixture
    def fingerprint(self, table):
        return lambda: content(table)


def test_each_kind_of_ttl_is_shown_for_what_it_is(make_table):
    cases = [
        (NOW + DAY, NOW + DAY, ""),
        (NOW - DAY, NOW - DAY, "Expired but still readable"),
        ((NOW - DAY) * 1000, None, "probably milliseconds"),
        (3600, None, "never be deleted"),
        (NOW - 2000 * DAY, NOW - 2000 * DAY, "never be deleted"),
        (str(NOW - DAY), None, "wrong type"),
        (10**30, None, "never expires"),
        (None, None, ""),
    ]
    table = make_table(said(seq, ttl=case[0]) for seq, case in enumerate(cases))
    with tierscope.open(table.url) as workspace:
        for seq, (_, expiry, note) in enumerate(cases):
            fact = workspace.facts.get(f"t1/{seq}")
            assert (fact.expires_at and fact.expires_at.timestamp()) == expiry
            assert note in fact.notes[0] if note else not fact.notes
        found = {finding.subject: finding for finding in workspace.doctor().findings}
    assert sorted(found) == [f"t1/{seq}" for seq in range(1, 7)]
    assert "milliseconds" in found["t1/2"].message


def test_a_ttl_that_is_disabled_or_denied_is_not_passed_off_as_enforced(make_table, calls):
    table = make_table([said(1, ttl=NOW - DAY)], ttl=None)
    assert "not enforced" in run_json("facts", "list", "--expired", "-s", table.url)[0]["notes"][0]
    assert "not enforced" in run("facts", "ttl", "t1/1", "2d", "--yes", "-s", table.url).output
    assert content(table)[0]["ttl"] > NOW + DAY

    def deny(name, _):
        if name == "DescribeTimeToLive":
            error = {"Error": {"Code": "AccessDeniedException"}, "ResponseMetadata": {"HTTPStatusCode": 400}}
            raise ClientError(error, name)

    calls.before = deny
    assert run_json("status", "-s", table.url)["sources"][0]["details"]["ttl"] == "unknown"


def test_why_offers_no_fix_that_the_table_would_refuse(table):
    found = run_json("why", "a/b", "--expect", "allergic to peanuts", "-s", table.url)
    assert "facts add" not in json.dumps(found["fix"])


def test_a_delete_that_the_first_release_journalled_is_undone(table):
    key = {"thread_id": {"S": "t1"}, "seq": {"N": "9"}}
    row = {"key": key, "before": key | {"content": {"S": "Hi"}}, "after": None, "owner": "ana"}
    with closing(dynamodb.attach(table.url, Settings())) as store:
        writer = store.fact_writer
        writer.apply(writer.reverse(Change(format=1, data=[json.dumps(row).encode()])))
    assert content(table)[-1] == {"thread_id": "t1", "seq": 9, "content": "Hi"}


def test_a_message_is_not_taken_for_a_long_term_memory(table):
    found = run_json("why", "a/b", "--expect", "allergic to peanuts", "-s", table.url)
    assert found["verdict"] == "not-promoted"
    assert not run_json("facts", "duplicates", "-s", table.url)


def test_one_thread_is_read_by_query_and_polling_never_scans(table, calls, monkeypatch):
    monkeypatch.setattr(cache, "POLL_SECONDS", 0)
    with tierscope.open(table.url) as workspace:
        assert len(workspace.threads.show("t1").messages) == 4
        pulse = workspace.pulse()
        assert workspace.pulse() == pulse
        table.put_item(Item=said(5, "One more thing."))
        assert workspace.pulse() != pulse
        assert workspace.threads.show("t1").messages[-1].text == "One more thing."
    assert "Query" in calls and "Scan" not in calls


def test_an_empty_page_with_a_successor_does_not_end_the_reading(table, calls):
    def page(name, arguments):
        if name == "Query" and "ExclusiveStartKey" not in arguments:
            return {"Items": [], "LastEvaluatedKey": {"thread_id": {"S": "t1"}, "seq": {"N": "0"}}}
        if name == "Scan":
            arguments["Limit"] = 2
        return None

    calls.before = page
    assert len(run_json("threads", "history", "t1", "-s", table.url)) == 4
    assert len(run_json("facts", "list", "-s", table.url)) == 6


def test_a_single_table_layout_is_read_in_the_order_of_its_numbers(make_table):
    items = [
        {"PK": "T#x", "SK": f"MSG#{n}", "threadId": "x", "role": "user", "text": str(n)} for n in (1, 2, 10)
    ]
    table = make_table([*items, {"PK": "T#x", "SK": "META"}], keys=[("PK", "S"), ("SK", "S")])
    assert [m["text"] for m in run_json("threads", "show", "x", "-s", table.url)["messages"]] == [
        "1",
        "2",
        "10",
    ]


def test_a_cut_scan_says_so_and_nothing_claims_to_be_complete(table, tmp_path):
    (rules := tmp_path / "rules.yaml").write_text("version: 1\nrules: [{name: ttl, expire: {}}]")
    warnings = []

    def capped(limit):
        settings = Settings(events=EventSettings(scan_limit=limit))
        return tierscope.open(table.url, settings=settings, rules=rules, on_warning=warnings.append)

    with capped(6) as workspace:
        assert (len(list(workspace.facts.scan())), warnings) == (6, [])
    with capped(2) as workspace:
        assert len(list(workspace.facts.scan())) == 2
        assert "events.scan_limit" in warnings[0]
        assert len(workspace.threads.show("t1").messages) == 4
        assert workspace.facts.get("t1/4").expires_at
        assert "cap of 2" in workspace.rules.plan().notes[0]
        assert "unreadable" in {finding.check for finding in workspace.doctor().findings}
        with pytest.raises(Incomplete, match="cap of 2"):
            workspace.apply(workspace.plan.forget(text="never stored"))


@pytest.mark.parametrize(
    "write", [("ttl", "t1/1", "30d"), ("ttl", "t1/1", "none"), ("delete", "t1/1", "a%2Fb/1")]
)
def test_undo_puts_back_every_type_exactly(table, write):
    before = content(table)
    run("facts", *write, "--yes", "-s", table.url)
    assert content(table) != before
    run("undo", "--yes", "-s", table.url)
    assert content(table) == before


def test_an_expiry_rule_archives_items_that_can_be_restored(table, tmp_path):
    (rules := tmp_path / "rules.yaml").write_text("version: 1\nrules: [{name: ttl, expire: {then: archive}}]")
    before = content(table)
    applied = run_json("rules", "apply", "-r", rules, "--yes", "-s", table.url)
    assert (sorted(action["fact"] for action in applied["actions"]), len(content(table))) == (
        ["t1/1", "t1/2"],
        4,
    )
    run("archive", "restore", "t1/1", "t1/2", "--yes", "-s", table.url)
    assert [item["seq"] for item in content(table)] == [item["seq"] for item in before]
    assert content(table)[2]["sets"] == ODD["sets"]


@pytest.mark.parametrize("agent_adds", [{"content": "Changed"}, {"seen": True}])
def test_a_write_in_the_last_instant_is_never_lost(table, calls, agent_adds):
    def race(name, _):
        if name == "DeleteItem" and calls.count(name) == 2:
            table.put_item(Item=said(3) | agent_adds)

    calls.before = race
    run("facts", "delete", "t1/2", "t1/3", "--yes", "-s", table.url, exits=4)
    assert content(table)[3:5] == [ITEMS[1], said(3) | agent_adds]


def test_setting_a_ttl_never_recreates_a_deleted_item(table, calls):
    def race(name, _):
        if name == "UpdateItem":
            table.delete_item(Key={"thread_id": "t1", "seq": 3})

    calls.before = race
    run("facts", "ttl", "t1/3", "1d", "--yes", "-s", table.url, exits=4)
    assert len(content(table)) == 5


@pytest.mark.parametrize(("recovery_hint", "left"), [("finish", 3), ("undo", 6)])
def test_a_batch_that_was_cut_short_can_be_finished_or_undone(table, calls, recovery_hint, left):
    def fail(name, _):
        if name == "DeleteItem" and calls.count(name) == 2:
            raise EndpointConnectionError(endpoint_url="the test's")

    calls.before = fail
    with tierscope.open(table.url) as workspace, pytest.raises(Incomplete, match="1 of 3"):
        workspace.apply(workspace.plan.facts.delete(["t1/1", "t1/2", "t1/3"]))
    with tierscope.open(table.url) as workspace:
        [operation] = workspace.journal.list()
        workspace.apply(getattr(workspace.plan, recovery_hint)(operation.id))
    assert len(content(table)) == left


def test_forgetting_an_owner_deletes_their_messages(table):
    table.put_item(Item={"thread_id": "t1", "seq": 6, "role": "assistant", "content": "No owner is named."})
    table.put_item(Item=said(1, thread="other", user_id="bo"))
    run("forget", "--owner", "ana", "--yes", "-s", table.url)
    assert [item["user_id"] for item in content(table)] == ["bo"]


def test_nothing_but_the_ttl_can_be_edited(table):
    with tierscope.open(table.url) as workspace, pytest.raises(Refused, match="only sets TTLs"):
        workspace.plan.facts.pin("t1/1")


def test_the_usual_variables_name_the_region_and_endpoint(table, monkeypatch):
    monkeypatch.setenv("AWS_DEFAULT_REGION", "eu-west-1")
    [source] = json.loads(run("status", "--json", "-s", f"dynamodb://{table.name}").stdout)["sources"]
    assert (source["location"], source["tiers"]) == (table.url, [1, 2, 3])


def test_each_failure_names_its_cause(table, moto_endpoint, monkeypatch):
    for url, cause in {
        table.url.replace(table.name, "absent"): "no such table",
        f"dynamodb://{table.name}?endpoint={moto_endpoint}": "no region",
        f"{table.url}&regoin=x": '"regoin" is not an option',
        f"dynamodb://?endpoint={moto_endpoint}": "names no table",
        f"dynamodb://events?region=eu-west-1&endpoint=http://127.0.0.1:{free_port()}": "cannot reach",
    }.items():
        with pytest.raises(SourceError, match=cause):
            tierscope.open(url)
    monkeypatch.setattr(dynamodb, "find_spec", lambda name: None)
    with pytest.raises(SourceError, match=r"pip install 'tierscope\[dynamodb\]'"):
        tierscope.open(table.url)


def test_undo_brings_back_an_item_that_our_ttl_expired_but_not_one_that_the_agent_deleted(table):
    before = content(table)
    run("facts", "ttl", "t1/3", "0s", "--yes", "-s", table.url)
    table.delete_item(Key={"thread_id": "t1", "seq": 3})
    run("undo", "--yes", "-s", table.url)
    assert content(table) == before
    run("facts", "ttl", "t1/3", "1d", "--yes", "-s", table.url)
    table.delete_item(Key={"thread_id": "t1", "seq": 3})
    run("undo", "--yes", "-s", table.url, exits=4)
