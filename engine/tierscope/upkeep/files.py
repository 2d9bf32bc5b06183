"""Find, read and create the rules file. None of it needs a store."""

import os
from collections.abc import Sequence
from pathlib import Path

from tierscope.sources.discovery import chosen_sources
from tierscope.sources.settings import load_settings, with_rules
from tierscope.upkeep.results import RuleSummary
from tierscope_core.errors import InvalidInput, NotFound
from tierscope_core.settings import Settings
from tierscope_rules.describe import describe
from tierscope_rules.loader import load_rules
from tierscope_rules.schema import RulesFile, action_of

FILE_NAMES = ("rules.yaml", "rules.yml")


def check_rules(
    rules: str | os.PathLike[str] | None = None,
    *,
    settings: str | os.PathLike[str] | None = None,
    sources: Sequence[str] = (),
) -> tuple[Path, list[RuleSummary]]:
    """Read the rules file that `open` would use, without attaching to a store. Raises `InvalidInput`."""
    loaded, settings_file = load_settings(settings, near=chosen_sources(list(sources)))
    file = existing(rules_file(with_rules(loaded, rules), settings_file))
    return file, summaries(load_rules(file))


def rules_file(settings: Settings, settings_file: Path | None) -> Path | None:
    if settings.rules:
        return Path(settings.rules).absolute()
    folders = [*([settings_file.parent] if settings_file else []), Path.cwd()]
    return next(filter(os.path.isfile, (folder / name for folder in folders for name in FILE_NAMES)), None)


def summaries(rules: RulesFile) -> list[RuleSummary]:
    return [
        RuleSummary(name=rule.name, action=action_of(rule), enabled=rule.enabled, description=describe(rule))
        for rule in rules.rules
    ]


def create(file: Path, text: str) -> None:
    try:
        with file.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except FileExistsError:
        raise InvalidInput(f"{file} already exists, and was left as it is. Name another with -r.") from None
    except OSError as error:
        raise InvalidInput(f"{file}: {error.strerror}. Name another place with -r.") from error


def existing(file: Path | None) -> Path:
    if file is None or not os.path.lexists(file):
        missing = f"{file} does not exist" if file else f"There is no rules.yaml in {Path.cwd()}"
        raise NotFound(
            f"{missing}. Name a rules file with -r, or write a starter with `tierscope rules init`."
        )
    return file
