"""A doubtful expiry expires nothing, in lists, rules and deletes alike."""

from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.chroma import ChromaAgent
from support.cli import run, run_json
from tierscope_core.kit.metadata_writer import MetadataWriter
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.metadata.expiry import lifetime
from tierscope_core.requests import EditFact
from tierscope_core.settings import Settings

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)
EPOCH = int(NOW.timestamp())
FIFTY_YEARS = 50 * 365 * 86400
DOUBTFUL = [
    {"valid_until": 2099},
    {"valid_until": "2099"},
    {"expires_at": 20991231},
    {"expires_at": 209912312359},
    {"expires_at": -1, "ttl": 5, "created_at": EPOCH - 60},
    {"expires": 86400, "created_at": EPOCH},
    {"expires_at": "0001-01-01T00:00:00Z"},
    {"expires_at": "1970-01-01"},
    {"expires_at": EPOCH - 7200, "created_at": EPOCH - 3600},
    {"expires_at": True, "ttl": 5, "created_at": EPOCH - 60},
    {"ttl_days": 30, "time": 45},
    {"ttl": FIFTY_YEARS},
    {"ttl_seconds": FIFTY_YEARS, "created_at": EPOCH},
]
LIVE = [
    {"valid_until": "2026-06-01"},
    {"valid_until": "1 Jun 2026"},
    {"expires_at": "2026-06-01T01:00:00"},
    {"created_at": "2026-06-01 01:00", "ttl": 60},
    {"created_at": "2026-05-31", "ttl_hours": 1},
    {"created_at": EPOCH, "ttl_days": 10**8},
    {"created_at": EPOCH - 60, "expires_at": "never", "ttl": 5},
]
EXPIRED = [
    {"expires_at": EPOCH},
    {"valid_until": "2026-05-31"},
    {"expires_at": "2026-06-01T00:00:00"},
    {"expires_at": "2026-06-01 11:00 UTC"},
    {"created_at": EPOCH - 60, "ttl": 5},
    {"created_at": EPOCH - 60, "ttl": EPOCH - 5},
]


def fact(metadata, inserted_at=NOW, **settings):
    return Conventions(Settings(**settings)).fact(
        id="f", collection="c", source="s", text="tea", metadata=metadata, inserted_at=inserted_at
    )


@pytest.mark.parametrize("inserted_at", [NOW, None])
@pytest.mark.parametrize("metadata", DOUBTFUL, ids=str)
def test_a_doubtful_expiry_is_unreadable_and_says_why(metadata, inserted_at):
    read = fact(metadata, inserted_at)
    assert (read.expires_at, read.expiry_unreadable) == (None, True)
    assert any(note.split()[0] in metadata for note in read.notes)


def test_lists_rules_and_deletes_take_the_same_facts(tmp_path):
    groups = {"doubtful": DOUBTFUL, "live": LIVE, "expired": EXPIRED}
    rows = [(f"{name}{n}", "tea", each) for name, group in groups.items() for n, each in enumerate(group)]
    with ChromaAgent(tmp_path / "chroma") as agent:
        agent.add("facts", rows)
    (tmp_path / "rules.yaml").write_text("rules: [{name: own, expire: {}}]")
    on = ("-s", tmp_path / "chroma", "--now", NOW.isoformat())
    expired = {id for id, *_ in rows if id.startswith("expired")}
    assert {each["id"] for each in run_json("facts", "list", "--expired", *on)} == expired
    actions = run_json("rules", "plan", "-r", tmp_path / "rules.yaml", *on)["actions"]
    assert {action["fact"] for action in actions} == expired
    effects = run_json("facts", "delete", "--expired", "--yes", *on)["effects"]
    assert {effect["id"] for effect in effects} == expired


def test_a_delete_by_expiry_keeps_what_a_rule_would_keep(tmp_path):
    with ChromaAgent(tmp_path) as agent:
        agent.add("facts", [("pinned", "a", {"expires_at": EPOCH, "pinned": True}), ("ttl", "b", {"ttl": 5})])
    answer = run_json("facts", "delete", "--expired", "--yes", "-s", tmp_path, "--now", "2100-01-01")
    assert (answer["effects"], len(answer["warnings"])) == ([], 2)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("2026-06-01T09:00", "2026-06-01T13:00Z"),
        ("2026-06-01", "2026-06-02T04:00Z"),
        ("2026-06-01T09:00+02:00", "2026-06-01T07:00Z"),
        ("2026-11-01T01:30", "2026-11-01T06:30Z"),  # the clocks show this time twice
    ],
)
def test_the_settings_can_name_the_zone(value, expected):
    read = fact({"expires_at": value}, timezone="America/New_York")
    assert read.expires_at == datetime.fromisoformat(expected)


def test_a_zone_that_does_not_exist_is_named_with_its_line(tmp_path):
    (tmp_path / "tierscope.yaml").write_text("timezone: Mars/Olympus\n")
    said = run("status", "--settings", tmp_path / "tierscope.yaml", exits=1).output
    assert "tierscope.yaml:1:" in said
    assert "is not a time zone" in said


@given(st.integers(-12, 14), st.integers(1, 10**6), st.sampled_from(["%Y-%m-%d", "%Y-%m-%dT%H:%M:%S"]))
def test_a_local_time_that_is_still_to_come_has_not_expired_in_any_zone(hours, seconds, spelling):
    local = (NOW + timedelta(seconds=seconds)).astimezone(timezone(timedelta(hours=hours)))
    assert not fact({"expires_at": local.strftime(spelling)}).expired(NOW)


@pytest.mark.parametrize("zone", [None, "Pacific/Auckland", "America/Los_Angeles"])
@pytest.mark.parametrize("old", ["2030-01-01", "2030-01-01T00:00:00", EPOCH + 99])
@given(minutes=st.integers(0, 24 * 60), ttl=st.sampled_from([0, 1, 600]))
def test_a_written_expiry_is_never_early_and_zero_expires_even_a_new_fact(zone, old, minutes, ttl):
    now = NOW + timedelta(minutes=minutes)
    metadata = {"created_at": now.timestamp(), "expires_at": old}
    request = EditFact(fact=fact(metadata, timezone=zone), at=now, expires_at=now + timedelta(minutes=ttl))
    written = MetadataWriter(Conventions(Settings(timezone=zone)), list).edited(request)
    read = fact(written, timezone=zone)
    assert read.expires_at >= request.expires_at if ttl else read.expired(now)


@pytest.mark.parametrize(
    ("key", "days"), [("keep_weeks", 14), ("retentionMonths", 62), ("ttl_year", 732), ("max_age_day", 2)]
)
def test_a_ttl_key_from_the_settings_is_read_in_the_unit_that_it_names(key, days):
    assert lifetime(key, 2) == timedelta(days=days)
