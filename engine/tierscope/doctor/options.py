"""Which checks run, with which options, and which findings are silenced.

The `doctor` section of the settings is validated here, so that other commands need not import the checks.
"""

import inspect
import pkgutil
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from tierscope.doctor import checks
from tierscope.doctor.check import Check, CheckOptions
from tierscope.doctor.results import CheckInfo, Finding
from tierscope.sources.discovery import chosen_sources
from tierscope.sources.settings import load_settings
from tierscope_core.config.yaml_scalars import suggestion
from tierscope_core.errors import InvalidInput
from tierscope_core.settings import DoctorSettings, Settings
from tierscope_core.util.key_names import folded_key
from tierscope_core.util.times import exact_span, typed_duration

Names = str | Iterable[str] | None
ErrorAt = Callable[[tuple[str | int, ...], str], InvalidInput]
"""Makes the error for the setting at a path of keys."""

TIER_NAMES = {1: "context", 2: "threads", 3: "facts"}


class DoctorConfig:
    """Raises `InvalidInput` for a name or an option that no check has."""

    def __init__(self, settings: DoctorSettings, file: Path | None) -> None:
        source = settings != DoctorSettings() and file
        self._options, error_at = _options_in_file(source) if source else _options_from_python(settings)

        def named(name: str, *path: str | int) -> set[str]:
            try:
                return _checks_named(name)
            except InvalidInput as error:
                raise error_at(("doctor", *path), str(error)) from error

        self._only = {check for at, name in enumerate(settings.only) for check in named(name, "only", at)}
        self._skip = {check for at, name in enumerate(settings.skip) for check in named(name, "skip", at)}
        self._silence = [
            (named(rule.check, "silence", at, "check") if rule.check else None, rule.subject)
            for at, rule in enumerate(settings.silence)
        ]

    def chosen(self, only: Names = None, skip: Names = None) -> list[str]:
        """A check that is asked for by its own name runs, whatever the settings say."""
        names = (self._only or set(all_checks())) - self._skip
        if asked := [_checks_named(word) for word in _words(only)]:
            names = {name for found in asked for name in (found if len(found) == 1 else found & names)}
        names = names.difference(*map(_checks_named, _words(skip)))
        return [name for name in all_checks() if name in names]

    def options(self, name: str) -> CheckOptions:
        return self._options.get(name) or all_checks()[name].Options()

    def silences(self, finding: Finding) -> bool:
        return any(
            (checks is None or finding.check in checks)
            and (
                not subjects or any(finding.subject == s or fnmatchcase(finding.subject, s) for s in subjects)
            )
            for checks, subjects in self._silence
        )

    def described(self) -> list[CheckInfo]:
        chosen = self.chosen()
        return [
            CheckInfo(
                name=name,
                tier=check.tier,
                severity=self.options(name).severity or check.severity,
                title=check.title,
                enabled=name in chosen,
                options={
                    key: exact_span(value) if isinstance(value, timedelta) else value
                    for key, value in structs.asdict(self.options(name)).items()
                    if key != "severity"
                },
            )
            for name, check in all_checks().items()
        ]


def described_checks(settings: str | None, near: Sequence[str]) -> list[CheckInfo]:
    """The checks as the settings tune them. No store need be attached."""
    loaded, file = load_settings(settings, near=chosen_sources(near))
    return DoctorConfig(loaded.doctor, file).described()


def _words(names: Names) -> list[str]:
    given = [names] if isinstance(names, str) else names or ()
    return [word.strip() for name in given for word in name.split(",") if word.strip()]


def _checks_named(name: str) -> set[str]:
    """A check by its name, or all those of a tier."""
    found = {
        check.name
        for check in all_checks().values()
        if folded_key(name) in (folded_key(check.name), TIER_NAMES[check.tier])
    }
    if not found:
        raise InvalidInput(
            f'No check is named "{name}". {suggestion(name, [*all_checks(), *TIER_NAMES.values()])}'
        )
    return found


def _options_in_file(file: Path) -> tuple[dict[str, CheckOptions], ErrorAt]:
    """Read the file again, now with a typed section for each check, so that a fault has its line."""
    from tierscope_core.config.yaml_files import YamlFile

    fields = {name.replace("-", "_"): name for name in all_checks()}
    sections = [(field, all_checks()[name].Options | None, None) for field, name in fields.items()]
    by_check = msgspec.defstruct("Checks", sections, rename=fields)
    doctor = msgspec.defstruct("Doctor", [("checks", by_check | None, None)], bases=(DoctorSettings,))
    settings: Any = msgspec.defstruct("WithChecks", [("doctor", doctor | None, None)], bases=(Settings,))
    document = YamlFile(file, {timedelta: typed_duration})
    tuned = getattr(document.load(settings).doctor, "checks", None) or by_check()
    return {name: getattr(tuned, field) for field, name in fields.items()}, document.error


def _options_from_python(settings: DoctorSettings) -> tuple[dict[str, CheckOptions], ErrorAt]:
    """Settings that a Python caller made have no lines to point to."""
    options = {}
    for written, values in settings.checks.items():
        for name in _checks_named(written):
            struct = all_checks()[name].Options
            spans = {field.name for field in structs.fields(struct) if field.type is timedelta}
            read = {
                k: typed_duration(v) if k in spans and isinstance(v, str) else v for k, v in values.items()
            }
            try:
                options[name] = msgspec.convert(read, struct)
            except msgspec.ValidationError as error:
                known = ", ".join(struct.__struct_fields__)
                raise InvalidInput(f"doctor.checks.{name}: {error}. Its options are: {known}.") from error
    return options, lambda path, message: InvalidInput(f"doctor.{path[1]}: {message}")


@cache
def all_checks() -> dict[str, type[Check]]:
    """By name, in the order of their tiers."""
    found = [
        member
        for module in pkgutil.walk_packages(checks.__path__, f"{checks.__name__}.")
        for _, member in inspect.getmembers(import_module(module.name), inspect.isclass)
        if issubclass(member, Check) and member.__module__ == module.name and "name" in vars(member)
    ]
    by_name = {check.name: check for check in sorted(found, key=lambda check: (check.tier, check.name))}
    if len(by_name) < len(found):
        raise TypeError("Two checks have the same name")
    return by_name
