"""How Typer reads the command line: common options anywhere, default commands, and a quick start.

Two things would slow every start. Typer builds all its commands, so here each is built when it is named.
And Typer loads pydantic to convert any value, so here it is asked only if a value needs converting.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, get_args, get_type_hints

import typer
from typer.core import TyperCommand, TyperGroup

from tierscope_console.cli.call import Command, as_callback

OTHER_COMMAND = "COMMAND"
"""The metavar of an argument that takes the rest of the line, options and all."""

_COMMON_WITH_VALUE = ("-s", "--source", "--now", "--settings", "-r", "--rules")
_COMMON_FLAGS = ("--json", "--read-only")
_TAKE_TEXT = ("--text", "--expect", "--wrong")
_NEED_NO_CONVERSION = (str, str | None, list[str], list[str] | None, bool, bool | None)
_MOST_DIGITS = 18


@dataclass
class CommandGroup:
    """The commands that share a first word, such as `threads`. Alone, the word runs `default`."""

    help: str
    default: str | None = None
    commands: dict[str, Command] = field(default_factory=dict)

    def command(self, name: str) -> Callable[[Command], Command]:
        return lambda function: self.commands.setdefault(name, function)


@dataclass
class LazyCommands(Mapping[str, Any]):
    """Typer's commands by name, each built when it is looked up."""

    names: Collection[str]
    load: Callable[[str], Command | CommandGroup]

    def __getitem__(self, name: str) -> Any:
        if name not in self.names:
            raise KeyError(name)
        if isinstance(found := self.load(name), CommandGroup):
            below = LazyCommands(found.commands, found.commands.__getitem__)
            return LazyGroup(found.default, name=name, commands=below, help=found.help)
        single = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
        single.command(name, cls=QuickCommand)(as_callback(found))
        return typer.main.get_command(single)

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


def split_common(args: list[str]) -> tuple[list[str], list[str]]:
    """The common options that stand in front, and the rest."""
    at = 0
    while at < len(args) and args[at].partition("=")[0] in (*_COMMON_WITH_VALUE, *_COMMON_FLAGS):
        at += 2 if args[at] in _COMMON_WITH_VALUE else 1
    return args[:at], args[at:]


class _OptionalTyperFlags:
    """Leaves out the flags that Typer adds, `--help` and those for completion, where they do harm.

    Help would show them with `<bool>`, as if they took a value. And even unused, they load pydantic.
    """

    with_typer_flags = True

    def get_params(self, ctx: Any) -> list[Any]:
        params = super().get_params(ctx)  # type: ignore[misc]
        return [param for param in params if self.with_typer_flags or param.expose_value]

    def get_help(self, ctx: Any) -> Any:
        self.with_typer_flags = False
        return super().get_help(ctx)  # type: ignore[misc]


class LazyGroup(_OptionalTyperFlags, TyperGroup):
    """Hands the common options on to the command that follows them, or to its default command."""

    def __init__(self, default: str | None, **details: Any) -> None:
        details["no_args_is_help"] = default is None
        super().__init__(**details)
        self._default = default

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        common, rest = split_common(args)
        is_completing = ctx.resilient_parsing and not args
        if rest and rest[0] in self.commands:
            args = [rest[0], *common, *rest[1:]]
        elif self._default and (self.means_default(ctx, rest[0]) if rest else not is_completing):
            args = [self._default, *args]
        else:
            args = rest
        self.with_typer_flags = not (args and args[0] in self.commands)
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in self.commands and not ctx.resilient_parsing:
            ctx.fail(self.no_such_command(args[0]))
        return super().resolve_command(ctx, args)

    def means_default(self, ctx: Any, word: str) -> bool:
        return word.startswith("-") and word not in ctx.help_option_names

    def no_such_command(self, word: str) -> str:
        return f"No such command {word!r}. The commands are: {', '.join(self.commands)}."


class QuickCommand(_OptionalTyperFlags, TyperCommand):
    allow_extra_args = True

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.allow_interspersed_args = all(param.metavar != OTHER_COMMAND for param in self.params)
        if (values := self.plain_values(ctx, args)) is not None:
            ctx.params.update(values)
            return []
        if (extra := super().parse_args(ctx, args)) and not ctx.resilient_parsing:
            own = [name for each in self.params for name in each.opts if name in _TAKE_TEXT]
            where = f"goes after {' or '.join(own)}, in quotes" if own else "with spaces goes in quotes"
            ctx.fail(f"Got an unexpected argument: {' '.join(extra)}. A text {where}.")
        return extra

    def plain_values(self, ctx: Any, args: list[str]) -> dict[str, Any] | None:
        """Every parameter's value if all are plainly valid. If not, Typer reads them and words the error."""
        typed, extra, _ = self.make_parser(ctx).parse_args([*args])
        hints, values = get_type_hints(self.callback), {}
        for param in self.params:
            given = typed.pop(param.name, None)
            was_given = given not in (None, ())
            values[param.name] = _plain(given, hints[param.name], param) if was_given else param.default
            if values[param.name] is None and (was_given or param.required):
                return None
        # All that can be left in `typed` is `--help`.
        return None if typed or extra else values


def _plain(given: Any, hint: Any, param: Any) -> Any:
    """A flag, a text, a whole number in its range or an exact choice. For all else, None."""
    if hint in _NEED_NO_CONVERSION:
        return given
    if hint in (int, int | None) and given.isascii() and given.isdecimal() and len(given) <= _MOST_DIGITS:
        return int(given) if (param.min or 0) <= int(given) <= (param.max or int(given)) else None
    choices = [choice for kind in (hint, *get_args(hint)) for choice in get_args(kind)]
    return given if given in choices else None
