"""Find and read `tierscope.yaml`, and say where tierscope keeps its own state."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs
from platformdirs import user_data_path

from tierscope.sources.locations import local_path
from tierscope_core.errors import InvalidInput
from tierscope_core.settings import Settings
from tierscope_core.util.times import named_zone, typed_duration

FILE_NAMES = ("tierscope.yaml", "tierscope.yml")


def load_settings(
    path: str | os.PathLike[str] | None, near: Sequence[str] = ()
) -> tuple[Settings, Path | None]:
    """Return the settings, and the file that they came from. Raises `InvalidInput`.

    The file is `path`, else `TIERSCOPE_SETTINGS`, else the first in the current folder or `near` the sources.
    """
    file = _expanded(path) if path else _default_file(near)
    return (_read(file), file.absolute()) if file else (Settings(), None)


def is_found_unnamed(file: Path, near: Sequence[str]) -> bool:
    """Whether a command finds these settings without `--settings`."""
    found = _default_file(near)
    return found is not None and found.absolute() == file


def with_rules(settings: Settings, rules: str | os.PathLike[str] | None) -> Settings:
    return structs.replace(settings, rules=str(_expanded(rules).absolute())) if rules else settings


def state_home(settings: Settings) -> Path:
    """The folder for tierscope's own state. It may not exist yet."""
    named = os.environ.get("TIERSCOPE_HOME") or settings.home
    return _expanded(named).absolute() if named else user_data_path("tierscope", appauthor=False)


def _default_file(sources: Sequence[str]) -> Path | None:
    if named := os.environ.get("TIERSCOPE_SETTINGS"):
        return _expanded(named)
    paths = [path.absolute() for path in map(local_path, sources) if path]
    folders = (Path(), *paths, *(path.parent for path in paths))
    return next(filter(os.path.isfile, (folder / name for folder in folders for name in FILE_NAMES)), None)


def _read(file: Path) -> Settings:
    from tierscope_core.config.yaml_files import YamlFile

    document = YamlFile(file)
    settings = document.load(Settings)
    if settings.owner.thread_pattern is not None:
        try:
            re.compile(settings.owner.thread_pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise document.error(
                ("owner", "thread_pattern"),
                f"not a regular expression: {error}. Write it like '^(\\w+)-', in single quotes.",
            ) from error
    for key, check in (("keep_undo", typed_duration), ("timezone", named_zone)):
        try:
            check(getattr(settings, key))
        except InvalidInput as error:
            raise document.error((key,), str(error)) from error
    folder = file.absolute().parent
    return structs.replace(
        settings,
        sources=tuple(_relative_to(folder, source) for source in settings.sources if source.strip()),
        home=settings.home and str(folder / _expanded(settings.home)),
        rules=settings.rules and str(folder / _expanded(settings.rules)),
        mem0_history=settings.mem0_history and str(folder / _expanded(settings.mem0_history)),
        embedder_folder=str(folder / _expanded(settings.embedder_folder or "")),
    )


def _relative_to(folder: Path, source: str) -> str:
    path = local_path(source)
    return source if path is None else str(folder / path)


def _expanded(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111  (Path.expanduser raises on an unknown user)
