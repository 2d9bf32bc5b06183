"""What DynamoDB will really do about an item's expiry."""

from datetime import UTC, datetime, timedelta
from typing import Literal

from msgspec import Struct, structs

from tierscope_backends.dynamodb.items import Item
from tierscope_backends.dynamodb.table import Busy, DynamoTable, Rejected
from tierscope_core.facts import Fact
from tierscope_core.metadata.expiry import EPOCHS_START
from tierscope_core.util.times import MILLISECONDS_ABOVE, stored_time

_IGNORED_AFTER = timedelta(days=5 * 365.25)
_TYPES = {"S": "String", "B": "Binary", "BOOL": "Boolean", "L": "List", "M": "Map"}
_CAVEATS = {
    "disabled": "TTL is not enforced: it is disabled on this table, so DynamoDB deletes nothing.",
    "disabling": "TTL is not enforced: it is being disabled on this table.",
    "enabling": "TTL is being enabled on this table, and may not be enforced for up to an hour.",
    "unknown": "Whether TTL is enforced is unknown: DescribeTimeToLive was denied.",
}


class Ttl(Struct, frozen=True):
    status: Literal["enabled", "enabling", "disabled", "disabling", "unknown"]
    attribute: str | None = None

    @classmethod
    def of(cls, table: DynamoTable) -> "Ttl":
        try:
            found = table.call("describe_time_to_live")["TimeToLiveDescription"]
        except Busy:
            raise  # to go on without the table's TTL attribute would misread every expiry
        except Rejected:
            return cls("unknown")
        status = found["TimeToLiveStatus"].lower()
        return cls(status, None if status == "disabled" else found.get("AttributeName"))

    @property
    def caveat(self) -> str | None:
        return _CAVEATS.get(self.status)

    def __str__(self) -> str:
        state = "disabled, so not enforced" if self.status == "disabled" else self.status
        return f"{state}, on {self.attribute}" if self.attribute else state

    def with_table_expiry(self, fact: Fact, item: Item) -> Fact:
        """Return the fact with the expiry of the table's TTL attribute, which overrules any other key."""
        name = self.attribute
        if name is None or name not in item:
            if not (fact.expires_at or fact.expiry_unreadable):
                return fact
            notes = [self.caveat or f"This expiry is not enforced: DynamoDB goes by {name}, which is absent."]
            return structs.replace(fact, notes=(*fact.notes, *notes))
        expires_at, fault = _read(name, item[name])
        notes = [note for note in fact.notes if not note.startswith(f"{name} ")]
        if fault:
            notes.append(f"{fault}.")
        elif expires_at and expires_at <= datetime.now(UTC) and not self.caveat:
            notes.append("Expired but still readable, until DynamoDB deletes it: typically within days.")
        notes += filter(None, [self.caveat])
        unreadable = bool(fault) and expires_at is None
        return structs.replace(fact, expires_at=expires_at, expiry_unreadable=unreadable, notes=tuple(notes))

    def fault(self, fact: Fact) -> str | None:
        return next((note for note in fact.notes if note.startswith(f"{self.attribute} is ")), None)


def _read(name: str, value: dict[str, str]) -> tuple[datetime | None, str | None]:
    """Return the expiry, and why DynamoDB will not act on it. It never guesses, since rules delete by it."""
    [(tag, content)] = value.items()
    if tag == "NULL" or (tag == "N" and float(content) == 0):
        return None, None
    if tag != "N":
        return (
            None,
            f"{name} is a {_TYPES.get(tag, 'Set')}, the wrong type: DynamoDB ignores all but a Number",
        )
    seconds = float(content)
    if seconds >= MILLISECONDS_ABOVE:
        meant = f" for {when:%Y-%m-%d %H:%M} UTC" if (when := stored_time(seconds)) else ""
        return None, (
            f"{name} is {content}, probably milliseconds{meant}: DynamoDB reads seconds, so it never expires"
        )
    if seconds < EPOCHS_START:
        return None, f"{name} is {content}, probably a duration and not a time: it will never be deleted"
    moment = datetime.fromtimestamp(seconds, UTC)
    if datetime.now(UTC) - moment > _IGNORED_AFTER:
        return moment, f"{name} is over five years past, which DynamoDB ignores: it will never be deleted"
    return moment, None
