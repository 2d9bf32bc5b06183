"""The tree of commands."""

import os
from difflib import get_close_matches
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import tierscope
from tierscope_console.cli import context, demo, facts, screen, status, threads
from tierscope_console.cli.common import command
from tierscope_console.cli.parsing import QuickGroup

_OWN_FLAGS = ("--help", "-h", "--version", "--install-completion", "--show-completion")
_COMMON_WITH_VALUE = ("-s", "--source", "--now", "--settings")


class _Root(QuickGroup):
    """Makes `open` the default command, and lets the common options stand before a command too."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        at = 0
        while at < len(args) and args[at].partition("=")[0] in (*_COMMON_WITH_VALUE, "--json"):
            at += 2 if args[at] in _COMMON_WITH_VALUE else 1
        common, rest = args[:at], args[at:]
        if rest and rest[0] in self.commands:
            names = 2 if isinstance(self.commands[rest[0]], TyperGroup) else 1
            args = [*rest[:names], *common, *rest[names:]] if len(rest) >= names else rest
        elif rest and (rest[0] in _OWN_FLAGS or self._is_mistyped_command(rest[0])):
            args = rest
        elif rest == ["help"] and not os.path.lexists("help"):
            args = ["--help"]
        elif args or not ctx.resilient_parsing:
            args = ["open", *args]
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in self.commands and not ctx.resilient_parsing:
            meant = " or ".join(f"'{name}'" for name in self._similar_commands(args[0]))
            ctx.fail(f"No such command or source {args[0]!r}. Did you mean {meant}?")
        return super().resolve_command(ctx, args)

    def _is_mistyped_command(self, word: str) -> bool:
        return word.isalpha() and not os.path.lexists(word) and bool(self._similar_commands(word))

    def _similar_commands(self, word: str) -> list[str]:
        return get_close_matches(word.lower(), self.commands, 1, 0.7) or [
            f"{name} {word}"
            for name, group in self.commands.items()
            if word in getattr(group, "commands", ())
        ]


app = typer.Typer(
    cls=_Root,
    context_settings={"help_option_names": ["--help", "-h"]},
    pretty_exceptions_enable=False,
    subcommand_metavar="[SOURCE]... | COMMAND [ARGS]...",
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"tierscope {tierscope.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Inspect an AI agent's memory: its working context, its threads and its long-term facts.

    Name the agent's stores to browse them, as in `tierscope checkpoints.db chroma/`, or try `tierscope demo`.
    """


command(app, "open")(screen.open_screen)
command(app, "demo")(demo.run_demo)
command(app, "status")(status.show_status)
command(app, "context")(context.show_context)
app.add_typer(threads.app, name="threads")
app.add_typer(facts.app, name="facts")
