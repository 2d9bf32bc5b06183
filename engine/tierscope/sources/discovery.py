"""Find and attach the stores in the sources that the user named: files, folders and URLs."""

import os
import re
import shlex
import stat
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cache, partial
from importlib.metadata import entry_points
from itertools import islice
from pathlib import Path

from tierscope.sources.locations import is_compressed, local_path, without_secrets
from tierscope.sources.passed_over import DATABASE_FOLDERS, SQLITE_ENDINGS, PassedOver, Unread
from tierscope.sources.settings import state_home
from tierscope_core.backend import Backend, Store
from tierscope_core.errors import SourceError
from tierscope_core.kit.layouts import NoTables
from tierscope_core.settings import Settings

MAX_DEPTH = 4
MAX_ENTRIES = 5000

_MOST_FOLDERS_UNENTERED = 200
_SKIPPED_FOLDERS = {".git", "node_modules", "__pycache__", "site-packages"}
_VIRTUALENV_FILES = ("pyvenv.cfg", "conda-meta")
_SQLITE_COMPANIONS = ("-wal", "-shm", "-journal")
_SEPARATORS = "," + os.pathsep
_URL = re.compile(
    rf"""[a-z][a-z0-9+-]*://
    (?:[^/\s]*@)?                           # user and password
    (?:\[[^\]]*\]|[^/?:{_SEPARATORS}]*)     # host
    (?::\d+(?:,[\w.-]+:\d+)*(?![\w.-]))?    # port, and further hosts
    [^?{_SEPARATORS}]*                      # path
    (?:\?[^,]*)?""",
    re.VERBOSE | re.IGNORECASE,
)


class UnknownUrl(SourceError):
    """No backend reads this kind of URL."""


def chosen_sources(given: Sequence[str]) -> list[str]:
    """The sources that were given, else those in `TIERSCOPE_SOURCES`."""
    if given:
        return list(given)
    lines = os.environ.get("TIERSCOPE_SOURCES", "").splitlines()
    return [source for line in lines for source in _split(line)]


def attach_all(
    sources: Sequence[str], settings: Settings, warn: Callable[[str], None], passed: PassedOver | None = None
) -> list[Store]:
    """Attach each store once. With no sources, search the current folder, which may hold none.

    What a search does not attach is added to `passed`.
    Raises `SourceError` for a named source that gives no store.
    """
    for problem in _installed()[1]:
        warn(problem)
    stores: dict[str, Store] = {}
    extra_files: list[Path] = []
    found: Iterator[Store]
    passed = passed or PassedOver()
    passed.stores_within, passed.part_of = partial(_stores_within, settings), _part_of
    try:
        if sources:
            found = (
                store
                for source in sources
                for store in _attach_named(source, settings, warn, extra_files, passed)
            )
        else:
            found = _search(Path.cwd(), settings, warn, passed)
        for store in found:
            if stores.setdefault(store.location, store) is not store:
                store.close()
        if not sources:
            for library, places in _default_places(besides=[*map(Path, stores)]):
                passed.suggested += places
                passed.suggestions.append(_suggestion(library, places, with_search=bool(stores)))
            for suggestion in () if stores else passed.suggestions:
                warn(suggestion)
        for path in extra_files:
            if not sum(store.adopt(os.path.realpath(path)) for store in stores.values()):
                what = _part_of(path) or f"not a store that tierscope recognises. {_advice(path)}"
                raise SourceError(f"{path}: {what}")
        # A file in a searched folder counts as named, and may belong to a store as well.
        for path in (path for path in passed.unclaimed if path.name.endswith(SQLITE_ENDINGS)):
            for store in stores.values():
                store.adopt(str(path))
    except BaseException:
        for store in stores.values():
            store.close()
        raise
    return list(stores.values())


def attach_url(url: str, settings: Settings) -> list[Store]:
    """One database may hold the tables of several libraries, so every backend is asked."""
    found: list[Store] = []
    lacking: list[NoTables] = []
    with ExitStack() as on_error:
        for backend in _backends().values():
            try:
                if store := backend.attach(url, settings):
                    found.append(store)
                    on_error.callback(store.close)
            except NoTables as error:
                lacking.append(error)
        on_error.pop_all()
    if found:
        return found
    if lacking:
        raise max(lacking, key=lambda error: bool(error.elsewhere))
    raise UnknownUrl(f"{without_secrets(url)}: no backend reads this kind of URL. {_known_kinds()}")


def _default_places(besides: Sequence[Path]) -> Iterator[tuple[str, list[str]]]:
    """Each library with those of its default places that exist on this machine. They may be any project's."""
    for name, backend in _backends().items():
        existing = filter(os.path.exists, getattr(backend, "default_places", list)())
        if places := [str(place) for place in existing if Path(place).resolve() not in besides]:
            yield getattr(backend, "LIBRARY", name), places


def _suggestion(library: str, places: Sequence[str], *, with_search: bool) -> str:
    """A named source turns the search off, so `with_search` names the current folder too."""
    if all(parts := [_part_of(Path(place)) for place in places]):
        return f"{places[0]}: {parts[0]}"
    named = " ".join(f"-s {shlex.quote(each)}" for each in ["."] * with_search + [*places])
    return (
        f"{library} stores in {' and '.join(places)} by default. "
        f"If that is this agent's memory, run: tierscope {named}"
    )


def _part_of(file: Path) -> str | None:
    asked = (getattr(backend, "part_of", None) for backend in _backends().values())
    return next(filter(None, (ask(os.path.realpath(file)) for ask in asked if ask)), None)


def _split(line: str) -> Iterator[str]:
    """Split at separators, except those inside a URL or the name of an existing file."""
    while line := line.strip(_SEPARATORS + " \t"):
        if url := _URL.match(line):
            end = url.end()
        else:
            ends = [at for at, character in enumerate(line) if character in _SEPARATORS] + [len(line)]
            existing = (at for at in reversed(ends) if os.path.exists(local_path(line[:at]) or ""))  # noqa: PTH110
            end = next(existing, ends[0])
        yield line[:end].strip()
        line = line[end:]


def _attach_named(
    source: str, settings: Settings, warn: Callable[[str], None], extra_files: list[Path], passed: PassedOver
) -> Iterator[Store]:
    """A file that is no store goes to `extra_files`: it may belong to a store that another source names."""
    if not source.strip():
        raise SourceError("A source is an empty string. Name a file, a folder or a URL.")
    path = local_path(source)
    if path is None:
        yield from attach_url(source, settings)
        return
    status = _status(path)
    if stat.S_ISDIR(status.st_mode):
        yield from _attach_folder(path, settings, warn, passed)
    elif not stat.S_ISREG(status.st_mode):
        raise SourceError(f"{path}: a pipe or a device, not a file. Save the store to a file and name that.")
    elif store := _ask_backends(os.path.realpath(path), settings):
        yield store
    elif status.st_size == 0:
        raise SourceError(f"{path}: the file is empty. Has the agent written to it yet?")
    elif path.name.endswith(_SQLITE_COMPANIONS):
        database = str(path).rpartition("-")[0]
        raise SourceError(f"{path}: SQLite's companion file, not a store. Name {database} instead.")
    elif store := _ask_backends(os.path.realpath(path), settings, "attach_named"):
        yield store
    else:
        extra_files.append(path)


def _status(path: Path) -> os.stat_result:
    try:
        return path.stat()
    except FileNotFoundError:
        raise SourceError(f"{path}: no such file or folder. {_nearest_name(path)}") from None
    except OSError as error:
        raise SourceError(f"{path}: {error.strerror}. Check the path and its permissions.") from error


def _nearest_name(path: Path) -> str:
    from difflib import get_close_matches

    close = get_close_matches(path.name, [sibling.name for sibling in path.parent.glob("*")], 1, 0.8)
    return (
        f"Did you mean {path.with_name(close[0])}?" if close and close[0] != path.name else "Check the path."
    )


def _attach_folder(
    folder: Path, settings: Settings, warn: Callable[[str], None], passed: PassedOver
) -> Iterator[Store]:
    problems: list[str] = []
    stores = list(_search(folder, settings, problems.append, passed))
    if not stores:
        nothing = f"{folder}: no store in this folder, or within {MAX_DEPTH} levels of it. {_known_kinds()}"
        raise SourceError("\n".join(problems) or nothing)
    yield from stores
    for problem in problems:
        warn(problem)


def _search(
    folder: Path, settings: Settings, warn: Callable[[str], None], passed: PassedOver
) -> Iterator[Store]:
    # A folder and its files can raise the same error, so report each problem once.
    problems: set[str] = set()

    def report(place: Path, problem: str, *, is_store: bool = False) -> None:
        if problem not in problems:
            problems.add(problem)
            passed.problems.append(Unread(str(place), problem.removeprefix(f"{place}: ")))
            passed.unreadable += passed.problems[-1:] if is_store else []
            warn(problem)

    found: dict[Path, Store] = {}
    for candidate in _candidates(folder.resolve(), state_home(settings).resolve(), report, passed, found):
        path = Path(os.path.realpath(candidate))
        try:
            if store := _ask_backends(str(path), settings):
                found[path] = store
                yield store
            else:
                passed.unclaimed.append(path)
        except SourceError as error:
            report(path, str(error), is_store=True)


def _candidates(
    root: Path, home: Path, report: Callable[[Path, str], None], passed: PassedOver, found: dict[Path, Store]
) -> Iterator[Path]:
    """The folders and files that may be stores, nearest first.

    A folder that is itself a store is searched too: agents often keep their checkpoints in it.
    The caller adds each store to `found`, so that what it holds is neither offered nor counted.
    """
    waiting = deque([(root, 0)])
    visited = {root, home}
    entries_left = MAX_ENTRIES
    while waiting:
        folder, depth = waiting.popleft()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            report(folder, f"{folder}: {error.strerror}. It was not searched.")
            continue
        if depth and any(entry.name in _VIRTUALENV_FILES for entry in entries):
            continue
        yield folder
        if store := found.get(folder):
            entries = [entry for entry in entries if not store.holds(entry.path)]
        for entry in entries:
            if (entries_left := entries_left - 1) < 0:
                report(
                    root, f"{root}: the search stopped after {MAX_ENTRIES:,} files. Name the stores with -s."
                )
                return
            # Unlike DirEntry's, these tests do not raise on a link that loops or is forbidden.
            if os.path.isfile(entry):  # noqa: PTH113
                if not entry.name.endswith(_SQLITE_COMPANIONS):
                    yield Path(entry)
            elif entry.name.endswith(DATABASE_FOLDERS) and entry.name not in _hidden_folders():
                yield Path(entry)
            elif os.path.isdir(entry) and entry.name not in _SKIPPED_FOLDERS:  # noqa: PTH112
                if (below := Path(entry).resolve()) in visited:
                    continue
                if entry.name in _hidden_folders() or (depth < MAX_DEPTH and not entry.name.startswith(".")):
                    visited.add(below)
                    waiting.append((below, depth + 1))
                else:
                    passed.unentered.append(below)


def _stores_within(settings: Settings, folder: Path) -> Iterator[str]:
    """The locations of the SQLite stores in a folder that the search did not enter."""
    for place, inner, files in islice(os.walk(folder), _MOST_FOLDERS_UNENTERED):
        if not {*_VIRTUALENV_FILES, "CACHEDIR.TAG"}.isdisjoint([*inner, *files]):
            inner.clear()
            continue
        inner[:] = sorted(set(inner) - _SKIPPED_FOLDERS)
        for path in (Path(place, name) for name in files if name.endswith(SQLITE_ENDINGS)):
            with suppress(SourceError):
                if path.is_file() and (store := _ask_backends(os.path.realpath(path), settings)):
                    store.close()
                    yield store.location


def _ask_backends(source: str, settings: Settings, method: str = "attach") -> Store | None:
    for backend in _backends().values():
        ask: Callable[[str, Settings], Store | None] | None = getattr(backend, method, None)
        if ask and (store := ask(source, settings)):
            return store
    return None


def _hidden_folders() -> set[str]:
    return {name for backend in _backends().values() for name in getattr(backend, "HIDDEN_FOLDERS", ())}


def _backends() -> dict[str, Backend]:
    return _installed()[0]


@cache
def _installed() -> tuple[dict[str, Backend], list[str]]:
    """The backends by name, and what is wrong with each that could not be loaded."""
    backends, problems = {}, []
    for point in sorted(entry_points(group="tierscope.backends"), key=lambda point: point.name):
        try:
            backend = point.load()
            if not callable(getattr(backend, "attach", None)):
                raise TypeError(f"{point.value} has no function attach")
            backends[point.name] = backend
        except Exception as error:  # Another package's code can raise anything.
            package = point.dist.name if point.dist else point.module
            problems.append(
                f'The backend "{point.name}" cannot be loaded ({type(error).__name__}: {error}). '
                f"Repair or uninstall {package}."
            )
    return backends, problems


def _advice(file_path: Path) -> str:
    with suppress(OSError), file_path.open("rb") as file:
        if is_compressed(file.read(8)):
            return "It is compressed: unpack it first."
    return _known_kinds()


def _known_kinds() -> str:
    return " ".join([f"It reads these kinds of store: {', '.join(_backends())}.", *_installed()[1]])
