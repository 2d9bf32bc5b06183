"""Which checks run and how, by the settings and the caller.

The settings are read without knowing the checks, so that no other command loads them. They are checked here.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from tierscope.doctor.catalog import all_checks
from tierscope.doctor.check import CheckOptions
from tierscope.doctor.results import CheckInfo, Finding
from tierscope.sources.discovery import chosen_sources
from tierscope.sources.settings import load_settings
from tierscope_core.config.yaml_scalars import suggestion
from tierscope_core.errors import InvalidInput
from tierscope_core.settings import DoctorSettings, Section, Settings
from tierscope_core.util.key_names import folded_key
from tierscope_core.util.times import exact_span, typed_duration

Names = str | Iterable[str] | None
Blame = Callable[[tuple[str | int, ...], str], InvalidInput]

TIER_NAMES = {1: "context", 2: "threads", 3: "facts"}


class Tuning:
    """Raises `InvalidInput` for a name or an option that no check has."""

    def __init__(self, settings: DoctorSettings, file: Path | None) -> None:
        self.file = file
        self._options, blame = _from_file(file) if file and settings != DoctorSettings() else _given(settings)

        def named(name: str, *path: str | int) -> set[str]:
            try:
                return _named(name)
            except InvalidInput as error:
                raise blame(("doctor", *path), str(error)) from error

        self._only = {check for at, name in enumerate(settings.only) for check in named(name, "only", at)}
        self._skip = {check for at, name in enumerate(settings.skip) for check in named(name, "skip", at)}
        self._silence = [
            (named(rule.check, "silence", at, "check") if rule.check else None, rule.subject)
            for at, rule in enumerate(settings.silence)
        ]

    def chosen(self, checks: Names = None, skip: Names = None) -> list[str]:
        """A check that is asked for by its own name runs, whatever the settings say."""
        asked, names = _words(checks), self._only or set(all_checks())
        names = names - self._skip
        if asked:
            names = {
                name for found in map(_named, asked) for name in (found if len(found) == 1 else found & names)
            }
        names = names.difference(*map(_named, _words(skip)))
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
    return Tuning(loaded.doctor, file).described()


def _words(names: Names) -> list[str]:
    given = [names] if isinstance(names, str) else names or ()
    return [word.strip() for name in given for word in name.split(",") if word.strip()]


def _named(name: str) -> set[str]:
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


def _from_file(file: Path) -> tuple[dict[str, CheckOptions], Blame]:
    """Read the file again, now as a shape that has a section for each check."""
    from tierscope_core.config.yaml_files import load_yaml

    fields = {name.replace("-", "_"): name for name in all_checks()}
    sections = [(field, all_checks()[name].Options | None, None) for field, name in fields.items()]
    checks = _section("Checks", Section, sections, rename=fields)
    doctor = _section("Doctor", DoctorSettings, [("checks", checks, checks())])
    shape = _section("WithChecks", Settings, [("doctor", doctor, doctor())])
    document = load_yaml(file, shape, dec_hook=lambda _, text: typed_duration(text))
    tuned = document.value.doctor.checks
    return {name: getattr(tuned, field) for field, name in fields.items()}, document.error


def _section(name: str, base: type[Section], fields: list[Any], **details: Any) -> Any:
    return msgspec.defstruct(name, fields, bases=(base,), frozen=True, kw_only=True, **details)


def _given(settings: DoctorSettings) -> tuple[dict[str, CheckOptions], Blame]:
    """Settings that a Python caller made, and that have no lines to point to."""
    options = {}
    for written, values in settings.checks.items():
        for name in _named(written):
            shape = all_checks()[name].Options
            spans = {field.name for field in structs.fields(shape) if field.type is timedelta}
            read = {
                k: typed_duration(v) if k in spans and isinstance(v, str) else v for k, v in values.items()
            }
            try:
                options[name] = msgspec.convert(read, shape)
            except msgspec.ValidationError as error:
                known = ", ".join(shape.__struct_fields__)
                raise InvalidInput(f"doctor.checks.{name}: {error}. Its options are: {known}.") from error
    return options, lambda path, message: InvalidInput(f"doctor.{path[1]}: {message}")
