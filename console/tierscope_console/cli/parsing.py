"""How the command line is read: common options anywhere, and pydantic off the reading commands' path.

Recent releases of Typer pass every value through pydantic, whose import is a quarter of a `threads show`.
Text, plainly valid numbers and choices, and options that were not given, skip that step, and with it any
callback of theirs. All else still goes to Typer, which words the errors.
"""

from enum import StrEnum
from types import NoneType
from typing import Any, get_args, get_type_hints

from typer.core import TyperCommand, TyperGroup

_TEXT_TYPES = (str, str | None, list[str] | None)
_COMMON_WITH_VALUE = ("-s", "--source", "--now", "--settings", "-r", "--rules")
_COMMON_FLAGS = ("--json", "--read-only")
_TAKE_TEXT = ("--text", "--expect", "--wrong")
_MOST_DIGITS = 18


def split_common(args: list[str]) -> tuple[list[str], list[str]]:
    """The common options that stand in front, and the rest."""
    at = 0
    while at < len(args) and args[at].partition("=")[0] in (*_COMMON_WITH_VALUE, *_COMMON_FLAGS):
        at += 2 if args[at] in _COMMON_WITH_VALUE else 1
    return args[:at], args[at:]


class QuickCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        hints = get_type_hints(self.callback)
        for parameter in self.get_params(ctx):
            _skip_needless_conversion(parameter, hints.get(parameter.name or ""))
        ctx.allow_extra_args = True
        if (extra := super().parse_args(ctx, args)) and not ctx.resilient_parsing:
            own = [name for each in self.params for name in each.opts if name in _TAKE_TEXT]
            where = f"goes after {' or '.join(own)}, in quotes" if own else "with spaces goes in quotes"
            ctx.fail(f"Got an unexpected argument: {' '.join(extra)}. A text {where}.")
        return extra

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _show_flags_bare(self.get_params(ctx))
        super().format_help(ctx, formatter)


class QuickGroup(TyperGroup):
    """Hands the common options on to the command that follows them."""

    default_command: str | None = None

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for parameter in self.get_params(ctx):
            _skip_needless_conversion(parameter, None)
        common, rest = split_common(args)
        if rest and rest[0] in self.commands:
            args = [rest[0], *common, *rest[1:]]
        elif self.default_command and self._means_default(ctx, common, rest):
            args = [self.default_command, *args]
        else:
            args = rest
        return super().parse_args(ctx, args)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _show_flags_bare(self.get_params(ctx))
        super().format_help(ctx, formatter)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in self.commands and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}. The commands are: {', '.join(self.commands)}.")
        return super().resolve_command(ctx, args)

    def _means_default(self, ctx: Any, common: list[str], rest: list[str]) -> bool:
        if not rest:
            return bool(common) or not ctx.resilient_parsing
        return rest[0].startswith("-") and rest[0] not in ctx.help_option_names


class ListingGroup(QuickGroup):
    default_command = "list"


def _show_flags_bare(parameters: list[Any]) -> None:
    """Typer would show `<bool>`, as if a flag took a value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = " "


def _skip_needless_conversion(parameter: Any, hint: Any) -> None:
    convert = parameter.process_value
    wanted = next((kind for kind in get_args(hint) if kind is not NoneType), hint)

    def process_value(ctx: Any, value: Any) -> Any:
        if value is None and not parameter.required:
            return () if parameter.multiple or parameter.nargs == -1 else None
        if hint in _TEXT_TYPES and isinstance(value, str | list | tuple):
            return value
        if wanted is int and _is_in_range(value, parameter):
            return int(value)
        if isinstance(wanted, type) and issubclass(wanted, StrEnum) and value in list(wanted):
            return wanted(value)
        return convert(ctx, value)

    parameter.process_value = process_value


def _is_in_range(value: Any, parameter: Any) -> bool:
    # Older releases of Typer keep the bounds elsewhere, and need no pydantic.
    if not (hasattr(parameter, "min") and isinstance(value, str) and value.isdecimal()):
        return False
    most = 10**_MOST_DIGITS if parameter.max is None else parameter.max
    return len(value) <= _MOST_DIGITS and (parameter.min or 0) <= int(value) <= most
