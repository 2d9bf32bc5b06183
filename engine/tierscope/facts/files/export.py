"""Write facts to a file, a batch at a time, and on two cores where the store allows it."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from typing import Any, Literal, TextIO

from tierscope.facts.files.csv_format import HEADER, csv_lines
from tierscope.facts.files.rows import exported
from tierscope.sources.stores import with_stored
from tierscope_core.backend import FactReader
from tierscope_core.facts import Fact, FactQuery
from tierscope_core.kit.batches import batched
from tierscope_core.progress import Progress
from tierscope_core.util.forks import forked_map, usable_cores
from tierscope_core.util.to_json import to_json

FileFormat = Literal["json", "csv"]

_WHAT = "Exporting facts"
_FACTS_IN_A_PART = 200
_BATCHES_WORTH_A_FORK = 10
# Each ends up with its own copy of much of a store's map from ids to vectors.
_MOST_WORKERS = 2


def write_facts(
    readers: Iterable[FactReader], query: FactQuery, stream: TextIO, format: FileFormat, progress: Progress
) -> int:
    """Return how many facts were written."""
    is_csv, count = format == "csv", 0
    stream.write(HEADER if is_csv else "")
    progress(_WHAT, count, None)
    for reader in readers:
        with closing(_parts(reader, query, format)) as parts:
            for facts, text in parts:
                if facts:
                    stream.write(text if is_csv else (",\n" if count else "[\n") + text)
                    count += facts
                progress(_WHAT, count, None)
    stream.write("" if is_csv else "\n]\n" if count else "[]\n")
    return count


def _lines(facts: Sequence[tuple[Fact, dict[str, Any]]], format: FileFormat) -> str:
    rows = (exported(fact, stored) for fact, stored in facts)
    return csv_lines(rows) if format == "csv" else ",\n".join(to_json(row, indent=None) for row in rows)


def _parts(
    reader: FactReader, query: FactQuery, format: FileFormat
) -> Generator[tuple[int, str], None, None]:
    """Each is a number of facts, and their lines."""
    if (batches := reader.batches(query)) is None:
        for facts in batched(with_stored(reader, reader.scan(query)), _FACTS_IN_A_PART):
            yield len(facts), _lines(facts, format)
        return

    def packed(facts: Sequence[tuple[Fact, dict[str, Any]]]) -> bytes:
        return f"{len(facts)} {_lines(facts, format)}".encode(errors="surrogatepass")

    workers = min(usable_cores(), _MOST_WORKERS) if len(batches) >= _BATCHES_WORTH_A_FORK else 1
    with closing(forked_map(lambda read: packed(read()), batches, workers)) as results:
        for result in results:
            count, _, text = result.decode(errors="surrogatepass").partition(" ")
            yield int(count), text
