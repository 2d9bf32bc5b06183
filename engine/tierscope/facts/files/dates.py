"""Times as people type them into a file, and as spreadsheets respell them."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal

from tierscope_core.metadata.expiry import EPOCHS_START
from tierscope_core.util.times import is_date, stored_number, stored_period, stored_time

Order = Literal["day first", "month first"]

_DAY_AND_MONTH = re.compile(r"(\d\d?)[/.-] ?(\d\d?)[/.-] ?(\d{4}|\d\d)\b,?(.*)")
_YEAR_FIRST = re.compile(r"(\d{4})-(\d\d?)-(\d\d?)\b")
_SHORT_YEAR = re.compile(r"(\d\d?-[A-Za-z]{3,9})-(\d\d)\b")
_CLOCK = re.compile(r"(?<=[ T])(\d\d?)(:\d\d(?::\d\d)?)(?: ?([AP])M)?", re.IGNORECASE)


def parse_time(value: object, zone: tzinfo | None, *, end_of_day: bool = False) -> datetime | None:
    """A time with no zone is in `zone`, or else UTC. `end_of_day` gives a date's last second."""
    number = stored_number(value)
    if number is not None and number < EPOCHS_START and not is_date(value):
        return None  # a year, a duration, or a spreadsheet's count of days
    if end_of_day and is_date(value) and (day := stored_period(value, zone or UTC)):
        return day[1] - timedelta(seconds=1)
    return stored_time(value, zone)


def iso_spellings(cell: str) -> dict[Order | None, str]:
    """The cell as an ISO date, for each order of day and month that fits, or under None if any does."""
    text = _CLOCK.sub(_in_24_hours, " ".join(cell.split()), count=1)
    if not (date := _DAY_AND_MONTH.fullmatch(text)):
        text = _YEAR_FIRST.sub(lambda match: f"{match[1]}-{match[2]:0>2}-{match[3]:0>2}", text, count=1)
        return {None: _SHORT_YEAR.sub(r"\1-20\2", text, count=1)}
    first, second, year, rest = date.groups()
    year = year if len(year) == 4 else f"20{year}"
    both: dict[Order | None, str] = {
        "day first": f"{year}-{second:0>2}-{first:0>2}{rest}",
        "month first": f"{year}-{first:0>2}-{second:0>2}{rest}",
    }
    real = {order: iso for order, iso in both.items() if stored_time(iso)}
    return real or {None: cell}


def is_rounding_of(typed: str, exact: str) -> bool:
    """Whether a spreadsheet may have made `typed` from `exact`, by dropping the seconds or the time."""
    one, other = stored_time(typed), stored_time(exact)
    if one is None or other is None:
        return False
    return one.date() == other.date() if is_date(typed) else abs(one - other) < timedelta(minutes=1)


def _in_24_hours(clock: re.Match[str]) -> str:
    hour, rest, half = int(clock[1]), clock[2], (clock[3] or "").upper()
    return f"{hour % 12 + 12 * (half == 'P') if half else hour:02}{rest}"
