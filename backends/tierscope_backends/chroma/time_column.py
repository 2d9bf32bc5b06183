"""A time for each row, in a twelfth of the memory that a dict of datetimes takes."""

from array import array
from collections.abc import Iterator, MutableMapping
from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_NONE = -(2**63)
# Rowids come in runs, but deletions can leave wide gaps between them.
_ROWS_IN_A_PAGE = 64
_EMPTY_PAGE = array("q", [_NONE] * _ROWS_IN_A_PAGE)


class TimeColumn(MutableMapping[int, datetime]):
    def __init__(self) -> None:
        self._pages: dict[int, array[int]] = {}

    def microseconds(self, rowid: int) -> int:
        """A sort key that is quicker and smaller than the time itself."""
        return self._pages.get(rowid // _ROWS_IN_A_PAGE, _EMPTY_PAGE)[rowid % _ROWS_IN_A_PAGE]

    def __contains__(self, rowid: object) -> bool:
        return isinstance(rowid, int) and self.microseconds(rowid) != _NONE

    def __getitem__(self, rowid: int) -> datetime:
        if (since_epoch := self.microseconds(rowid)) == _NONE:
            raise KeyError(rowid)
        return _EPOCH + since_epoch * _MICROSECOND

    def __setitem__(self, rowid: int, moment: datetime) -> None:
        number = rowid // _ROWS_IN_A_PAGE
        page = self._pages.get(number) or self._pages.setdefault(number, _EMPTY_PAGE[:])
        page[rowid % _ROWS_IN_A_PAGE] = (moment - _EPOCH) // _MICROSECOND

    def __delitem__(self, rowid: int) -> None:
        self._pages[rowid // _ROWS_IN_A_PAGE][rowid % _ROWS_IN_A_PAGE] = _NONE

    def __iter__(self) -> Iterator[int]:
        for number, page in self._pages.items():
            yield from (number * _ROWS_IN_A_PAGE + at for at, held in enumerate(page) if held != _NONE)

    def __len__(self) -> int:
        return sum(_ROWS_IN_A_PAGE - page.count(_NONE) for page in self._pages.values())
