"""Metadata is written in the key and spelling that the row, or else its collection, uses."""

from datetime import UTC, datetime, timedelta

import pytest

from tierscope_core.kit.metadata_writer import MetadataWriter, fact_effect
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.requests import AddFact, EditFact
from tierscope_core.settings import Settings
from tierscope_core.util.times import lacks_zone

NOW = datetime(2026, 3, 1, 12, tzinfo=UTC)
EPOCH = int(NOW.timestamp())
LATER = NOW + timedelta(days=2)
CONVENTIONS = Conventions(Settings())


def fact(metadata):
    return CONVENTIONS.fact(
        id="a", collection="c", source="s", text="Text", metadata=metadata, inserted_at=NOW
    )


def edited(metadata, examples=(), **asked):
    return MetadataWriter(CONVENTIONS, lambda: examples).edited(
        EditFact(fact=fact(metadata), at=NOW, **asked)
    )


@pytest.mark.parametrize(
    ("key", "old", "new"),
    [
        ("expires_at", 1700000000, EPOCH + 172800),
        ("expires_at", 1700000000.5, EPOCH + 172800.0),
        ("expiresAt", 1700000000000, (EPOCH + 172800) * 1000),
        ("expiry", "1700000000", str(EPOCH + 172800)),
        ("valid_until", "2025-01-01T00:00:00.000Z", "2026-03-03T12:00:00.000Z"),
        ("expires", "2025-01-01 00:00:00", "2026-03-03 12:00:00"),
        ("expires", "2025-01-01T00:00:00-08:00", "2026-03-03T04:00:00-08:00"),
        ("ttl_seconds", 60, 172800),
        ("ttl_days", 30, 2),
        ("ttl", "30d", "2d"),
        ("ttl", 1700000000, EPOCH + 172800),
    ],
)
def test_an_expiry_keeps_to_the_row_or_else_the_collection(key, old, new):
    for written in (edited({key: old}, expires_at=LATER), edited({}, [{key: old}], expires_at=LATER)):
        assert repr(written) == repr({key: new})
        assert fact(written).expires_at == LATER + timedelta(hours=12 if lacks_zone(new) else 0)


@pytest.mark.parametrize("moment", [LATER, NOW - timedelta(days=1), None])
@pytest.mark.parametrize(
    "metadata", [{}, {"ttl": 5}, {"expires_at": "soon", "expiry": 5, "ttl_days": 1}, {"expires_at": 0}]
)
def test_the_fact_reads_as_asked_whatever_keys_it_had(metadata, moment):
    assert fact(edited(metadata, expires_at=moment)).expires_at == moment


@pytest.mark.parametrize("key", ["expiration_date", "expires_at"])
def test_a_date_neither_expires_a_fact_early_nor_leaves_an_expired_one_live(key):
    assert fact(edited({key: "2025-01-01"}, expires_at=LATER)).expires_at == LATER + timedelta(hours=24)
    assert fact(edited({key: "2030-01-01"}, expires_at=NOW)).expired(NOW)


@pytest.mark.parametrize(("hours", "days"), [(0, 2), (6, 2.25)])
def test_a_lifetime_in_days_gives_the_very_moment_and_is_an_integer_where_it_can_be(hours, days):
    moment = LATER + timedelta(hours=hours)
    written = edited({"ttl_days": 30}, expires_at=moment)
    assert (repr(written["ttl_days"]), fact(written).expires_at) == (repr(days), moment)


def test_updated_at_moves_only_with_a_change():
    before = {"updated_at": 1700000000}
    assert edited(before, pinned=False) == before
    after = edited(before, pinned=True)
    assert after == {"updated_at": EPOCH, "pinned": True}
    assert "pinned: (none) → true" in fact_effect(fact(before), fact(after)).detail


def test_a_new_fact_takes_the_keys_of_its_collection():
    examples = [{"customer_id": 7, "memory_type": "episodic", "ts": 1700000000000}]
    request = AddFact(collection="c", id="a", text="Text", owner="12", kind="semantic", created_at=NOW)
    written = MetadataWriter(CONVENTIONS, lambda: examples).added(request)
    assert written == {"customer_id": 12, "memory_type": "semantic", "ts": EPOCH * 1000}
