"""Pages of facts from a store that cannot sort them itself."""

from collections.abc import Callable, Hashable, Iterable

from tierscope_core.facts import Fact, FactPage, FactQuery


class FactPages:
    """Any page takes a whole scan, so the sorted facts are kept for the pages that follow."""

    def __init__(
        self,
        scan: Callable[[FactQuery], Iterable[Fact]],
        version: Callable[[], Hashable],
        read_ahead: int | None = None,
    ) -> None:
        """With `read_ahead`, only that many facts past the page are kept. Use it where a scan is cheap."""
        self._scan, self._version, self._read_ahead = scan, version, read_ahead
        self._kept: tuple[Hashable, FactPage] = None, FactPage([], 0)

    def page(self, query: FactQuery, offset: int, limit: int | None) -> FactPage:
        if limit is None:
            whole = query.first(self._scan(query), None)
            return FactPage(whole.facts[offset:], whole.total)
        asked, end = (self._version(), query), offset + limit
        kept_for, start = self._kept
        if kept_for != asked or len(start.facts) < min(end, start.total):
            start = query.first(self._scan(query), self._read_ahead and end + self._read_ahead)
            self._kept = asked, start
        return FactPage(start.facts[offset:end], start.total)
