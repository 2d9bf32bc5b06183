"""Find, load and validate scenario files."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, field, structs

from tierscope_core.config.yaml_files import YamlFile
from tierscope_core.errors import InvalidInput
from tierscope_core.settings import Section
from tierscope_core.util.key_names import folded_key

SHIPPED = ("recall", "recall-across-threads", "update", "time-order", "abstention", "isolation")
PLACEHOLDER = re.compile(r"(?P<doubled>\{)?\{\s*(?P<name>[^\W\d][\w-]*)(?P<suffix>\.\w+)?\s*\}(?(doubled)\})")
"""`{{word}}` stands for the text `{word}`, unless `word` is one of the values."""
MAX_TURNS = 2000

ValueKind = Literal["number", "name", "code"]

_ACTIONS = ("tell", "pad", "change", "restore", "new_thread", "thread", "switch_owner", "ask")


class NoValue(Section, frozen=True, kw_only=True):
    """A key with nothing after its colon."""


class ScenarioStep(Section, frozen=True, kw_only=True):
    tell: str | None = None
    pad: Annotated[int, Meta(ge=0)] | None = None
    """This many turns of small talk."""
    change: str | None = None
    """Like `tell`, but each value in it is drawn anew."""
    restore: str | None = None
    """Like `tell`, but each value in it goes back to what it was before."""
    new_thread: bool | NoValue | None = None
    thread: str | None = None
    """A label for the thread to go on in. Its first use starts a new one."""
    switch_owner: str | NoValue | None = None
    """A label for the owner who speaks from here on, in a new thread. The first owner is `first`."""
    ask: str | None = None
    must: tuple[str, ...] = ()
    must_any: tuple[str, ...] = ()
    """The answer must hold at least one of these."""
    must_not: tuple[str, ...] = ()
    abstain: bool = False

    def __post_init__(self) -> None:
        if sum(getattr(self, action) is not None for action in _ACTIONS) != 1:
            raise ValueError(f"a step does exactly one of: {', '.join(_ACTIONS)}. Start each with a dash.")
        if any(not text.strip() for text in self.texts):
            raise ValueError("a text is empty. Write it, or remove its key.")
        if bool(self.must or self.must_any or self.must_not or self.abstain) != (self.ask is not None):
            raise ValueError(
                "an ask needs must, must_any, must_not or abstain below it, and no other step takes them."
            )

    @property
    def message(self) -> str | None:
        return self.tell or self.change or self.restore or self.ask

    @property
    def texts(self) -> list[str]:
        given = (self.tell, self.change, self.restore, self.ask, *self.must, *self.must_any, *self.must_not)
        return [text for text in given if text is not None]


class Scenario(Section, frozen=True, kw_only=True):
    version: Literal[1] = 1
    name: str = ""
    """By default, the file's."""
    description: str | None = None
    values: dict[str, ValueKind | tuple[str, ...]] = field(default_factory=dict)
    """What each placeholder is drawn from: a kind, or a list."""
    abstentions: tuple[str, ...] = ()
    """Further phrases with which the agent says that it does not know."""
    steps: tuple[ScenarioStep | Literal["new_thread", "switch_owner"], ...]

    @property
    def actions(self) -> list[ScenarioStep]:
        bare = {
            "new_thread": ScenarioStep(new_thread=True),
            "switch_owner": ScenarioStep(switch_owner=NoValue()),
        }
        return [bare[step] if isinstance(step, str) else step for step in self.steps]

    def placeholders(self, text: str | None) -> list[tuple[str, str]]:
        """The name and the suffix of each."""
        found = PLACEHOLDER.findall(text or "")
        return [(name, suffix) for doubled, name, suffix in found if not doubled or name in self.values]


def load_scenarios(names: Iterable[str | os.PathLike[str]]) -> list[Scenario]:
    """Each name is a file, a folder of them, or a shipped scenario. No name means all shipped ones."""
    shipped = {folded_key(name): Path(__file__).with_name("scenarios") / f"{name}.yaml" for name in SHIPPED}
    files = [file for name in names for file in _files(os.fspath(name), shipped)] or list(shipped.values())
    found: dict[str, Scenario] = {}
    for file in dict.fromkeys(files):
        document = YamlFile(file)
        scenario = document.load(Scenario)
        _check(scenario, document)
        name = scenario.name or file.stem
        if name in found:
            raise document.error(("name",), f'another scenario is called "{name}". Give this one its own.')
        found[name] = structs.replace(scenario, name=name)
    return list(found.values())


def _files(name: str, shipped: dict[str, Path]) -> list[Path]:
    path = Path(os.path.expanduser(name))  # noqa: PTH111  (Path.expanduser raises on an unknown user)
    if folded_key(name) in shipped and not path.is_file():
        return [shipped[folded_key(name)]]
    if not path.exists():
        raise InvalidInput(f"{path}: no such file, and no shipped scenario. Those are: {', '.join(SHIPPED)}.")
    if not path.is_dir():
        return [path]
    if inside := sorted(file for file in path.iterdir() if file.suffix.lower() in (".yaml", ".yml")):
        return inside
    raise InvalidInput(f"{path}: the folder holds no .yaml file. Name a scenario's file.")


def _check(scenario: Scenario, document: YamlFile) -> None:
    changed = set()
    for name, kind in scenario.values.items():
        if isinstance(kind, tuple) and len({choice.casefold() for choice in kind}) < 2:
            raise document.error(("values", name), "write number, name, code, or a list of two or more.")
    for number, step in enumerate(scenario.actions):
        at = ("steps", number)
        spoken = {name for name, _ in scenario.placeholders(step.message)}
        if (step.change or step.restore) and not spoken:
            raise document.error(at, "there is no {value} in it to change. Add one, or use tell.")
        if step.change:
            changed |= spoken
        for name, suffix in (found for text in step.texts for found in scenario.placeholders(text)):
            if name not in scenario.values:
                raise document.error(at, f"{{{name}}} is not under values. Add `{name}: number` there.")
            if suffix not in ("", ".old"):
                raise document.error(at, f"write {{{name}}} or {{{name}.old}}, not {{{name}{suffix}}}.")
            if (suffix or step.restore) and name not in changed:
                raise document.error(at, f"{{{name}}} has no old value yet. Put a change before this step.")
    if not any(step.ask for step in scenario.actions):
        raise document.error(("steps",), "nothing is asked, so nothing could fail. Add an ask.")
    if sum(step.pad or 1 for step in scenario.actions) > MAX_TURNS:
        raise document.error(("steps",), f"a scenario has at most {MAX_TURNS:,} turns. Pad less.")
