"""The findings that a team has accepted. The file holds no id and no stored text, so it can be committed."""

import json
import os
from pathlib import Path
from typing import Protocol

import msgspec

from tierscope.doctor.results import SEVERITY_RANK, Finding, Report, Severity
from tierscope_core.errors import InvalidInput

VERSION = 1
_FORMAT = "tierscope-baseline"
_MOST_BYTES = 100 * 1024 * 1024
_INCIDENT = "incident"


Baseline = dict[str, dict[str, Severity]]
"""For each check, the severity at which each fingerprint was accepted."""


class _FileHeader(msgspec.Struct):
    format: str
    version: int


class _OfIncidents(Protocol):
    @property
    def fingerprints(self) -> list[str]: ...


def is_accepted(finding: Finding, baseline: Baseline) -> bool:
    """A fault that has become more severe counts as new."""
    severity = baseline.get(finding.check, {}).get(finding.fingerprint)
    return severity is not None and SEVERITY_RANK[finding.severity] <= SEVERITY_RANK[severity]


def accepted_incidents(path: str | os.PathLike[str] | None) -> set[str]:
    """Their fingerprints."""
    return set() if path is None else set(read_baseline(path, "incidents").get(_INCIDENT, ()))


def baseline_text(report: Report | _OfIncidents) -> str:
    """What `doctor` or `incidents` reads as a `baseline`, to accept all that this report has."""
    accepted: Baseline = {}
    if isinstance(report, Report):
        for finding in sorted(report.findings, key=lambda finding: SEVERITY_RANK[finding.severity]):
            accepted.setdefault(finding.check, {})[finding.fingerprint] = finding.severity
    else:
        accepted[_INCIDENT] = dict.fromkeys(report.fingerprints, "error")
    document = {"format": _FORMAT, "version": VERSION, "findings": accepted}
    return json.dumps(document, indent=2, sort_keys=True) + "\n"


def read_baseline(path: str | os.PathLike[str], command: str = "doctor") -> Baseline:
    way_out = f"Make one with `tierscope {command} --write-baseline FILE`."
    file = Path(os.path.expanduser(path))  # noqa: PTH111  (Path.expanduser raises on an unknown user)
    try:
        with file.open("rb") as stream:
            data = stream.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise ValueError("it is larger than the limit of 100 MB")
        document = json.loads(data)
        header = msgspec.convert(document, _FileHeader)
        if header.format != _FORMAT:
            raise ValueError(f'its format is not "{_FORMAT}"')
        if header.version > VERSION:
            raise InvalidInput(
                f"{file} is a baseline of version {header.version}. Upgrade tierscope to read it."
            )
        return msgspec.convert(document.get("findings"), Baseline)
    except OSError as error:
        raise InvalidInput(f"{file}: {error.strerror}. {way_out}") from error
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InvalidInput(f"{file} is not a baseline: {error}. {way_out}") from error
