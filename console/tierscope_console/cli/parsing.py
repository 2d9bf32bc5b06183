"""Keeps pydantic off the reading commands' path.

Recent releases of Typer pass every value through pydantic, whose import is a quarter of a `threads show`.
Text, and options that were not given, have nothing to convert. They skip that step, and with it any
callback of theirs. All else still goes to Typer.
"""

from typing import Any, get_type_hints

from typer.core import TyperCommand, TyperGroup

_TEXT_TYPES = (str, str | None, list[str] | None)


class QuickCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        hints = get_type_hints(self.callback)
        for parameter in self.get_params(ctx):
            _skip_needless_conversion(parameter, is_text=hints.get(parameter.name or "") in _TEXT_TYPES)
        return super().parse_args(ctx, args)


class QuickGroup(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for parameter in self.get_params(ctx):
            _skip_needless_conversion(parameter, is_text=False)
        return super().parse_args(ctx, args)


def _skip_needless_conversion(parameter: Any, *, is_text: bool) -> None:
    convert = parameter.process_value

    def process_value(ctx: Any, value: Any) -> Any:
        if value is None and not parameter.required:
            return () if parameter.multiple or parameter.nargs == -1 else None
        return value if is_text and isinstance(value, str | list | tuple) else convert(ctx, value)

    parameter.process_value = process_value
