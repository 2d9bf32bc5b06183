"""What is attached, and whether it has changed."""

from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import ClassVar, Literal

from msgspec import Struct

from tierscope.sources.passed_over import Unread
from tierscope.sources.stores import Stores
from tierscope_core.backend import Store
from tierscope_core.errors import SourceError

Health = Literal["live", "slow", "down"]


class SourceStatus(Struct, frozen=True, kw_only=True):
    kind: str
    location: str
    tiers: tuple[int, ...]
    """1 is the working context, 2 the threads, 3 the long-term facts."""
    details: dict[str, object]


class Status(Struct, frozen=True, kw_only=True):
    sources: tuple[SourceStatus, ...]
    settings: str | None
    """The settings file in use."""
    home: str
    """Where tierscope keeps its own state, which holds copies of stored text."""
    passed_over: tuple[Unread, ...] = ()
    """The databases in the searched folders that were not read."""
    suggested: tuple[str, ...] = ()
    """Stores at a library's default place outside the project. They may be any agent's."""
    suggestions: tuple[str, ...] = ()
    """How to attach those, in a sentence for each library."""

    not_in_json: ClassVar[tuple[str, ...]] = ("suggestions",)


class Pulse(Struct, frozen=True):
    """The versions of all stores. Two equal pulses mean that nothing changed in between."""

    threads: Hashable
    facts: Hashable
    problems: tuple[str, ...]
    """Why a source cannot be read just now."""
    health: tuple[tuple[str, Health], ...] = ()
    """Each source's location, with `live`, `slow` or `down`."""


def status_of(stores: Stores, settings_file: Path | None, home: Path) -> Status:
    return Status(
        sources=tuple(
            SourceStatus(kind=s.kind, location=s.location, tiers=_tiers(s), details=s.details())
            for s in stores
        ),
        settings=str(settings_file) if settings_file else None,
        home=str(home),
        passed_over=tuple(stores.unread()),
        suggested=tuple(stores.passed_over.suggested),
        suggestions=tuple(stores.passed_over.suggestions),
    )


def take_pulse(stores: Stores) -> Pulse:
    versions: list[tuple[Store, Hashable]] = []
    problems: dict[str, str] = {}
    for store in stores:
        try:
            versions.append((store, store.version()))
        except SourceError as error:
            versions.append((store, None))
            problems[store.location] = str(error)
    health: dict[str, Health] = {s.location: "down" if s.location in problems else "live" for s in stores}
    return pulse_of(versions, problems.values(), health)


def pulse_of(
    versions: list[tuple[Store, Hashable]], problems: Iterable[str], health: dict[str, Health]
) -> Pulse:
    return Pulse(
        tuple(version for store, version in versions if store.threads or store.contexts),
        tuple(version for store, version in versions if store.facts),
        tuple(problems),
        tuple(health.items()),
    )


def _tiers(store: Store) -> tuple[int, ...]:
    held = {1: store.contexts or store.threads, 2: store.threads, 3: store.facts}
    return tuple(tier for tier, reader in held.items() if reader)
