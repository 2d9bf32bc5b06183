"""Where `-o` writes."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import typer

import tierscope
from tierscope import InvalidInput
from tierscope_console.cli.output import terminal

if TYPE_CHECKING:
    from tierscope import Workspace

STANDARD_OUTPUT = ("-", "/dev/stdout")
_EXPORT_SUFFIXES = {".json": "json", ".csv": "csv", ".md": "markdown", ".markdown": "markdown"}
_OTHER_FORMATS = """
    .jsonl .ndjson .tsv .xlsx .xls .ods .numbers .parquet .arrow .feather .avro .yaml .yml .toml .xml
    .html .htm .pdf .doc .docx .rtf .db .sqlite .sqlite3 .sql .pkl .pickle .gz .bz2 .xz .zst .zip .tar .tgz
""".split()


def format_for(name: str | None, formats: Sequence[str]) -> str:
    """The format that an output's ending promises; the first of `formats` if it promises none."""
    ending = Path(name or "").suffix.lower()
    if _EXPORT_SUFFIXES.get(ending) in formats:
        return _EXPORT_SUFFIXES[ending]
    if ending in _EXPORT_SUFFIXES or ending in _OTHER_FORMATS:
        endings = " or ".join(
            next(e for e, its in _EXPORT_SUFFIXES.items() if its == each) for each in formats
        )
        raise InvalidInput(
            f"{name}: this command writes no {ending} files. Nothing was written. "
            f"End the name in {endings}, or give --format."
        )
    return formats[0]


@contextmanager
def output_file(name: str, workspace: "Workspace", option: str = "-o") -> Iterator[TextIO]:
    """A stream whose content replaces the file only if the block ends well. New files are private."""
    from tempfile import mkstemp

    named = Path(os.path.expanduser(name))  # noqa: PTH111  (Path.expanduser raises on an unknown user)
    target = Path(os.path.realpath(named))
    try:
        _refuse_stores(target, workspace, option)
        if named.exists() and not named.is_file():
            with _appending(named) as stream:
                yield stream
            return
        descriptor, draft = mkstemp(dir=target.parent, prefix=".tierscope-")
        try:
            with _appending(descriptor) as stream:
                yield stream
                stream.flush()
                os.fsync(descriptor)
            if target.exists():
                shutil.copymode(target, draft)
            Path(draft).replace(target)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise InvalidInput(f"{named}: {error.strerror}. Name another file with {option}.") from error


def _appending(file: Path | int) -> TextIO:
    return open(file, "a", encoding="utf-8", errors="backslashreplace", newline="")  # noqa: PTH123


def _refuse_stores(target: Path, workspace: "Workspace", option: str) -> None:
    way_out = f"Nothing was written. Name another file with {option}."
    for source in workspace.status().sources:
        if _belongs_to(target, Path(source.location)):
            raise InvalidInput(f"{target} belongs to the store {source.location}. {way_out}")
    if not target.is_file():
        return
    if workspace.settings_file and target.samefile(workspace.settings_file):
        raise InvalidInput(f"{target} holds the settings. {way_out}")
    with target.open("rb") as file:
        if file.read(15) == b"SQLite format 3":
            raise InvalidInput(f"{target} is a database. {way_out}")


def _belongs_to(target: Path, store: Path) -> bool:
    if store.is_dir():
        # An agent may keep its store in the project's folder, where exports are at home too.
        return target.is_relative_to(store) and target.suffix.lower() not in _EXPORT_SUFFIXES
    if target.exists() and store.exists() and target.samefile(store):
        return True
    return str(target) in (f"{store}-wal", f"{store}-shm", f"{store}-journal")


def write_baseline(
    file: str, report: "tierscope.Report | tierscope.IncidentReport", workspace: "Workspace", counted: str
) -> None:
    if file in STANDARD_OUTPUT:
        raise typer.BadParameter("Give --write-baseline the name of a file.")
    with output_file(file, workspace, option="--write-baseline") as stream:
        stream.write(tierscope.baseline_text(report))
    terminal.tell(f"Accepted {counted} in {file}.")
