from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tierscope_core.facts import Provenance
from tierscope_core.metadata.conventions import USUAL_KEYS, Conventions, owner_in
from tierscope_core.settings import MetadataKeys, Settings

NOON = datetime(2025, 6, 1, 12, tzinfo=UTC)
EPOCH = int(NOON.timestamp())
INSERTED = datetime(2026, 1, 1, tzinfo=UTC)


def fact(metadata, document="tea", inserted_at=INSERTED, **keys):
    return Conventions(Settings(keys=MetadataKeys(**keys))).fact(
        id="f", collection="c", source="s", text=document, metadata=metadata, inserted_at=inserted_at
    )


@pytest.mark.parametrize("key", ["created_at", "createdAt", "CREATED_AT", "timestamp", "ts", "date"])
@pytest.mark.parametrize(
    "value", [EPOCH, float(EPOCH), EPOCH * 1000, str(EPOCH), "2025-06-01T12:00:00Z", "2025-06-01 21:00+09:00"]
)
def test_every_spelling_gives_the_same_moment(key, value):
    read = fact({key: value})
    assert (read.created_at, read.created_from, read.notes) == (NOON, "metadata", ())


def test_a_missing_zone_is_marked_as_assumed():
    read = fact({"ts": "2025-06-01 12:00:00"})
    assert (read.created_at, read.notes) == (NOON, ("ts has no time zone: UTC is assumed.",))


def test_the_first_usable_value_wins_and_junk_is_named():
    read = fact({"date": 1, "ts": EPOCH, "timestamp": "", "created_at": "last Tuesday"})
    assert (read.created_at, read.notes) == (NOON, ("created_at is not a time.",))


@pytest.mark.parametrize("metadata", [None, {"created_at": 0}, {"created_at": ""}])
def test_the_insert_time_stands_in_and_says_so(metadata):
    read = fact(metadata)
    assert (read.created_at, read.created_from, read.metadata) == (INSERTED, "store", metadata)
    assert read.notes == ("The age counts from when the store inserted the row.",)
    assert fact(metadata, inserted_at=None).created_from is None


def test_updates_and_uses_are_not_taken_for_creation():
    read = fact({"modifiedAt": EPOCH, "last_accessed": EPOCH + 60})
    assert (read.created_at, read.updated_at, read.last_used_at) == (
        INSERTED,
        NOON,
        NOON + timedelta(minutes=1),
    )


@pytest.mark.parametrize(
    ("metadata", "hours"),
    [
        ({"expiresAt": (EPOCH + 3600) * 1000, "ttl": 5}, 1),
        ({"ttl": 3600}, 1),
        ({"ttl_seconds": "7200", "expires_at": ""}, 2),
        ({"ttl": EPOCH + 3600}, 1),
        ({"ttl_days": 0.5}, 12),
        ({"ttl": "2d"}, 48),
        ({"expires_at": "2025-06-02"}, 48),
        ({"expiration_date": "2025-06-02"}, 48),
        ({"expiration_date": "2025-06-02T00:00:00Z"}, 12),
    ],
)
def test_expiry_is_a_moment_or_a_lifetime_from_creation(metadata, hours):
    assert fact({"created_at": EPOCH, **metadata}).expires_at == NOON + timedelta(hours=hours)


@pytest.mark.parametrize("key", ["expires_at", "ttl"])
@pytest.mark.parametrize(
    ("value", "state"),
    [("", "none"), (0, "none"), ("never", "none"), ("soon", "unreadable"), (1e300, "unreadable")],
)
def test_an_unusable_expiry_never_expires_a_fact(key, value, state):
    assert fact({key: value}).expiry_state(INSERTED) == state


@pytest.mark.parametrize(
    ("metadata", "owner"),
    [
        ({"owner": "bo", "userId": "ana"}, "ana"),
        ({"user_id": "", "customer_id": 42}, "42"),
        ({"user_id": 0}, "0"),
        ({"user_id": 42.0}, "42"),
        ({"user_id": True, "user": {"name": "ana"}}, None),
        ({"agent_id": "planner", "actor_id": "ana", "role": "user"}, None),
    ],
)
def test_owner(metadata, owner):
    assert owner_in(metadata) == fact(metadata).owner == owner


def test_the_settings_keys_go_before_the_usual_ones():
    metadata = {"Tenant": "acme", "user_id": "ana", "keep_days": 1, "ttl": 5, "ts": EPOCH, "body": "coffee"}
    read = fact(metadata, owner="tenant", ttl="keep_days", text="body", created="absent")
    assert (read.owner, read.expires_at, read.text) == ("acme", NOON + timedelta(days=1), "coffee")
    assert owner_in(metadata, "tenant") == "acme"


@pytest.mark.parametrize(
    ("metadata", "kind"),
    [
        ({"type": "Episode"}, "episodic"),
        ({"category": "user_preferences"}, "semantic"),
        ({"type": "note", "memory_type": "procedural_memory"}, "procedural"),
        ({"kind": "skill"}, "procedural"),
        ({"type": "Invoice"}, "Invoice"),
        ({"tags": ["travel", "fact"]}, "semantic"),
        ({"tags": "travel,work"}, None),
    ],
)
def test_kind(metadata, kind):
    assert fact(metadata).kind == kind


@pytest.mark.parametrize(
    ("value", "pinned"), [(True, True), ("True", True), (False, False), ("false", False)]
)
def test_pinned(value, pinned):
    assert fact({"pinned": value}).pinned is pinned


@pytest.mark.parametrize(
    ("metadata", "provenance"),
    [
        (
            {"run_id": "r", "thread_id": 7, "checkpoint_id": "c"},
            Provenance(origin="recorded", thread="7", snapshot="c"),
        ),
        ({"messageId": "m", "tool": "search"}, Provenance(origin="recorded", message="m", via="tool:search")),
        ({"source": "import"}, Provenance(via="import")),
    ],
)
def test_provenance_is_recorded_when_a_thread_or_message_is_named(metadata, provenance):
    assert fact(metadata).provenance == provenance


@pytest.mark.parametrize(("document", "text"), [(None, "from Mem0"), ("", ""), ("tea", "tea")])
def test_metadata_gives_the_text_only_where_there_is_no_document(document, text):
    assert fact({"data": "from Mem0"}, document).text == text


def test_a_writer_learns_which_key_is_in_use():
    conventions = Conventions(Settings())
    assert conventions.key_in("expires", {"expires_at": "", "validUntil": EPOCH}) == "validUntil"
    assert conventions.key_in("expires", {"expires_at": ""}) == "expires_at"
    assert conventions.key_in("expires", {"ttl": 5}) is None


values = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.text("0123456789-:.TZdhy+e "),
    st.sampled_from(["9999-12-31", "0001-01-01T00:00+14:00", "9" * 400 + "d", ["a", 1], {"a": 1}]),
)


@given(st.dictionaries(st.sampled_from([key for keys in USUAL_KEYS.values() for key in keys]), values))
def test_any_metadata_gives_one_fact_whatever_the_order_of_its_keys(metadata):
    assert fact(metadata) == fact(dict(reversed(metadata.items())))
