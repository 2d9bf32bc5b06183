"""The tables of `state.db`. To change a released one, raise the version and migrate in `StateDatabase`."""

from sqlalchemy import Column, ForeignKey, Integer, LargeBinary, MetaData, Table, Text, UniqueConstraint

FORMAT_VERSION = 1

metadata = MetaData()

operations = Table(
    "operations",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("at", Text, nullable=False),
    Column("who", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("reason", Text),
    Column("undone_at", Text),
    Column("undone_by", Text),
    Column("undo_reason", Text),
    # Why the operation cannot be undone, once its rows are no longer kept.
    Column("dropped", Text),
    Column("effects", LargeBinary),
)

parts = Table(
    "parts",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("operation", ForeignKey(operations.c.id, ondelete="CASCADE"), nullable=False, index=True),
    Column("store", Text, nullable=False, index=True),
    Column("part", Text, nullable=False),
    Column("format", Integer, nullable=False),
    Column("state", Text, nullable=False),
)

chunks = Table(
    "chunks",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("part", ForeignKey(parts.c.number, ondelete="CASCADE"), nullable=False, index=True),
    Column("data", LargeBinary, nullable=False),
)

tombstones = Table(
    "tombstones",
    metadata,
    Column("store", Text, nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("hash", LargeBinary, nullable=False),
    # The length of the hashed text, so that a forgotten text can be found inside a longer one.
    Column("length", Integer, nullable=False),
    Column("at", Text),
    # Not a foreign key: a tombstone outlives `journal clear`.
    Column("operation", Text, nullable=False, index=True),
)

# The archive and the review queue. Their rows belong to no operation, so they outlive the journal.
shelved = Table(
    "shelved",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("store", Text, nullable=False),
    Column("shelf", Text, nullable=False),
    Column("key", LargeBinary, nullable=False),
    Column("owner", LargeBinary),
    Column("record", LargeBinary, nullable=False),
    Column("vector", LargeBinary),
    UniqueConstraint("store", "shelf", "key"),
)

secrets = Table(
    "secrets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", LargeBinary, nullable=False),
)
