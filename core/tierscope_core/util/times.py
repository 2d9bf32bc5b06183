"""Moments and durations: as stores keep them, as users type them, and as people read them."""

import math
import re
from collections.abc import Callable
from datetime import MAXYEAR, UTC, datetime, timedelta, tzinfo

from tierscope_core.errors import InvalidInput

Clock = Callable[[], datetime]
"""Gives the time that ages and expiry are judged by, which `--now` can pin."""

MILLISECONDS_ABOVE = 1e11
EARLIEST = datetime(1971, 1, 1, tzinfo=UTC)
"""A stored time before this is really a counter, a duration or a language's zero date."""
NEVER = datetime.max.replace(tzinfo=UTC)
# The first and the last time zone to reach a time of day.
_EASTMOST, _WESTMOST = timedelta(hours=14), timedelta(hours=-12)
_WHOLE_DAY = re.compile(r"(\d{4}-\d\d-\d\d|\d{8}|\d{4}-?W\d\d-?\d)(?:Z|[+-]\d\d:\d\d)?")
# Epochs in micro- and nanoseconds, for 2001 to 2286. Smaller numbers may mean "never" in milliseconds.
_FINER_UNITS = ((1e15, 1e16, 10**6), (1e18, 1e19, 10**9))
_MONTH_NAMES = "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER".split()
_MONTHS = {word: number for number, name in enumerate(_MONTH_NAMES, 1) for word in (name, name[:3])}
_PLAIN_DATES = [
    re.compile(r"(?P<year>\d{4})[/.](?P<month>\d\d?)[/.](?P<day>\d\d?)(?!\d)"),
    re.compile(r"(?P<day>\d\d?)[ -](?P<month>[A-Z]{3,9})[ -](?P<year>\d{4})(?!\d),?"),
    re.compile(r"(?P<month>[A-Z]{3,9}) (?P<day>\d\d?),? (?P<year>\d{4})(?!\d),?"),
]
_EMAIL_TIME = re.compile(
    r"(?:[a-z]{3},? +)?\d\d? +[a-z]{3} +\d{4} +\d\d?:\d\d(?::\d\d)?"
    r"(?: +(?:[+-]\d{4}(?: +\(.*\))?|GMT|UTC?|Z|[ECMP][SD]T))?",
    re.IGNORECASE,
)
_DURATION_WORDS = re.compile(r"(?<=\d)(?:(s)ec(?:ond)?|(m)in(?:ute)?|(h)(?:ou)?r|(d)ay|(w)eek|(y)ear)s?")
_SPAN_UNITS = (("y", 365 * 86400), ("d", 86400), ("h", 3600), ("m", 60), ("s", 1))


def stored_number(value: object) -> float | None:
    """A finite number, also one that was stored as text."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def stored_time(value: object, zone: tzinfo | None = None) -> datetime | None:
    """Read an epoch in any unit from seconds to nanoseconds, ISO 8601, RFC 2822, or an unambiguous date.

    A time with no zone is in `zone`, or else UTC. 0, "" and junk give None.
    """
    try:
        if moment := _usual(value):
            return moment
        if isinstance(value, str) and (moment := _iso(value) or email_time(value)):
            return in_utc(moment.replace(tzinfo=zone) if zone and not moment.tzinfo else moment)
        number = stored_number(value)
        if number is None or number <= 0:
            return None
        return datetime.fromtimestamp(number / ticks_in_a_second(number), UTC)
    except (ValueError, OverflowError, OSError):
        return None


def stored_period(value: object, zone: tzinfo | None = None) -> tuple[datetime, datetime] | None:
    """Return the first and the last moment that a stored time can mean.

    A date means its whole day. A time with no zone is in `zone`, or else may be in any.
    """
    if moment := _usual(value):
        return moment, moment
    if not (isinstance(value, str) and (is_date(value) or lacks_zone(value))):
        moment = stored_time(value)
        return (moment, moment) if moment else None
    day = _WHOLE_DAY.fullmatch(_normalised(value))
    if (start := stored_time(day[1] if day else value)) is None:
        return None
    first, last = start, later(start, timedelta(days=1)) if day else start
    if zone is None or not EARLIEST < last < NEVER - timedelta(days=1):
        return max(first, EARLIEST) - _EASTMOST, later(last, -_WESTMOST)
    # When the clocks go back, a local time happens twice.
    return in_utc(first.replace(tzinfo=zone)), max(in_utc(last.replace(tzinfo=zone, fold=n)) for n in (0, 1))


def is_date(value: object) -> bool:
    """Whether a stored value names a day, and no time of day."""
    return isinstance(value, str) and bool(_WHOLE_DAY.fullmatch(_normalised(value)))


def later(start: datetime, wait: timedelta) -> datetime:
    try:
        return start + wait
    except OverflowError:
        return NEVER


def named_zone(name: str | None) -> tzinfo | None:
    """Raises `InvalidInput` for a name that is no time zone."""
    if name is None:
        return None
    from zoneinfo import ZoneInfo

    try:
        return UTC if name.strip().upper() == "UTC" else ZoneInfo(name.strip())
    except (KeyError, ValueError, OSError):
        raise InvalidInput(f'"{name}" is not a time zone. Write it like Europe/Lisbon or UTC.') from None


def ticks_in_a_second(epoch: float) -> int:
    """An epoch's unit, told from its size."""
    if epoch <= MILLISECONDS_ABOVE:
        return 1
    return next((ticks for low, high, ticks in _FINER_UNITS if low < epoch < high), 1000)


def email_time(text: str) -> datetime | None:
    """RFC 2822. Python's parser alone would drop a "PM" or a zone that it does not know."""
    if not _EMAIL_TIME.fullmatch(text := text.strip()):
        return None
    from email.utils import parsedate_to_datetime

    try:
        return parsedate_to_datetime(text)
    except ValueError:
        return None


def lacks_zone(value: object) -> bool:
    moment = _iso(value) or email_time(value) if isinstance(value, str) else None
    return moment is not None and moment.tzinfo is None


def in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def typed_time(text: str | datetime, now: datetime) -> datetime:
    """Read ISO 8601, a duration meaning that long ago, or English such as "yesterday 3pm". UTC by default."""
    if isinstance(text, datetime):
        return in_utc(text)
    advice = 'Write it like 2026-03-01T14:00Z, 2026-03-01, 12h or "yesterday 3pm".'
    try:
        if moment := _iso(text):
            return in_utc(moment)
        if re.fullmatch(r"(\d+[smhdw])+", text.strip()):
            return now - typed_duration(text)
    except OverflowError:
        raise InvalidInput(f'"{text}" is out of the range of dates. {advice}') from None
    if re.fullmatch(r"\d{9,19}(\.\d+)?", text.strip()) and (moment := stored_time(text)):
        return moment
    day_and_month = re.match(r"\s*(\d\d?)[/.-](\d\d?)\b", text)
    if day_and_month and len(parts := set(map(int, day_and_month.groups()))) == 2 and max(parts) <= 12:
        raise InvalidInput(f'"{text}" could be day first or month first. {advice}')
    moment = None if text.strip().isdigit() or len(text) > 100 else _english_time(text, now)
    if moment is None:
        raise InvalidInput(f'"{text}" is not a time. {advice}')
    return in_utc(moment)


def typed_duration(text: str) -> timedelta:
    import durationpy

    compact = _DURATION_WORDS.sub(lambda m: m[m.lastindex or 0], text.lower().replace(" ", ""))
    if re.search(r"\d\s*M\b", text) and re.fullmatch(r"\d+m", compact):
        raise InvalidInput(f'"{text}" could be minutes or months. Write it like 90m or 180d.')
    try:
        span: timedelta = durationpy.from_str(compact)
    except ValueError:
        raise InvalidInput(f'"{text}" is not a duration. Write it like 30d or 12h.') from None
    if not timedelta() <= span <= timedelta(days=365_000):
        raise InvalidInput(f'"{text}" is not a duration between zero and 1,000 years.')
    return span


def short_span(span: timedelta) -> str:
    """The largest whole unit of a span's length, such as `3d`."""
    seconds = abs(span.total_seconds())
    return next((f"{int(seconds // size)}{unit}" for unit, size in _SPAN_UNITS if seconds >= size), "0s")


def exact_span(span: timedelta) -> str:
    """In the largest unit that loses nothing, such as `36h`. `typed_duration` reads it back."""
    seconds = span.total_seconds()
    whole = (f"{seconds / size:.0f}{unit}" for unit, size in _SPAN_UNITS[1:] if seconds % size == 0)
    return next(whole, f"{seconds:.10g}s")


def iso_moment(moment: datetime) -> str:
    """In UTC and to the second, such as `2026-03-01T14:00:00Z`."""
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def _usual(value: object) -> datetime | None:
    """The two commonest spellings, which need none of the care: whole epoch seconds, and ISO 8601 in UTC."""
    if type(value) is int:
        return datetime.fromtimestamp(value, UTC) if 0 < value <= MILLISECONDS_ABOVE else None
    if type(value) is str and value[10:11] == "T" and value[4] == "-" and value.endswith(("+00:00", "Z")):
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            return None
        return moment if moment.tzinfo is UTC else None
    return None


def _normalised(text: str) -> str:
    text = text.strip().upper().removesuffix(" UTC")
    return text if text[4:5] == "-" else _with_iso_date(text)


def _iso(text: str) -> datetime | None:
    is_utc, text = text.rstrip().upper().endswith(" UTC"), _normalised(text)
    # fromisoformat would read the first eight digits of an epoch as a date.
    if len(text) != 8 and text.replace(".", "", 1).isdigit():
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return in_utc(moment) if is_utc else moment


def _with_iso_date(text: str) -> str:
    """Turn an unambiguous date into ISO 8601: 2026/03/05, 5 MAR 2026 or MARCH 5, 2026."""
    for shape in _PLAIN_DATES:
        if date := shape.match(text):
            month = _MONTHS.get(date["month"], date["month"])
            return f"{date['year']}-{month:0>2}-{date['day']:0>2}{text[date.end() :]}"
    return text


def _english_time(text: str, now: datetime) -> datetime | None:
    import dateparser

    return dateparser.parse(
        text,
        languages=["en"],
        settings={
            "TIMEZONE": "UTC",
            "RETURN_AS_TIMEZONE_AWARE": True,
            "PREFER_DATES_FROM": "past",
            "RELATIVE_BASE": now.replace(tzinfo=None),
        },
    )


def latest_meant(moment: datetime) -> datetime:
    """The end of the second or the day, for a time that gives no more."""
    if moment.microsecond or moment.year == MAXYEAR:
        return moment
    is_day = not (moment.hour or moment.minute or moment.second)
    return moment + (timedelta(days=1) if is_day else timedelta(seconds=1))


def seconds(moment: datetime | None) -> float:
    """A key to sort by, under which an unknown time goes first."""
    return moment.timestamp() if moment else float("-inf")
