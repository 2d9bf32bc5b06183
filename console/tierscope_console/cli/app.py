"""The root command, and the list of the others."""

import os
from difflib import get_close_matches
from importlib import import_module
from typing import Annotated, Any

import typer

import tierscope
from tierscope_console.cli.options import flag
from tierscope_console.cli.parsing import LazyCommands, LazyGroup, split_common

COMMANDS = """
    open demo status incidents why context beliefs doctor probe forget undo
    threads facts owners rules review archive journal
""".split()
"""The modules in `commands/`, in the order of `--help`."""

_OWN_FLAGS = ("--help", "-h", "--version", "--install-completion", "--show-completion")


def _load(name: str) -> Any:
    module = import_module(f"tierscope_console.cli.commands.{name}")
    return getattr(module, "group", None) or module.run


class _Root(LazyGroup):
    def __init__(self, **details: Any) -> None:
        super().__init__("open", **details | {"commands": LazyCommands(COMMANDS, _load)})

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        asks_for_help = split_common(args)[1] == ["help"] and not os.path.lexists("help")
        return super().parse_args(ctx, ["--help"] if asks_for_help else args)

    def means_default(self, ctx: Any, word: str) -> bool:
        """True if the word is a source to open, or an option of `open`."""
        is_mistyped_command = word.isalpha() and not os.path.lexists(word) and self._similar_commands(word)
        return word not in _OWN_FLAGS and not is_mistyped_command

    def no_such_command(self, word: str) -> str:
        meant = " or ".join(f"'{name}'" for name in self._similar_commands(word))
        return f"No such command or source {word!r}. Did you mean {meant}?"

    def _similar_commands(self, word: str) -> list[str]:
        return get_close_matches(word.lower(), COMMANDS, 1, 0.7) or [
            f"{name} {word}"
            for name, group in self.commands.items()
            if word in getattr(group, "commands", ())
        ]


app = typer.Typer(
    cls=_Root,
    context_settings={"help_option_names": ["--help", "-h"]},
    pretty_exceptions_enable=False,
    subcommand_metavar="[SOURCE]... | COMMAND [ARGS]...",
    epilog="--help or -h after a command explains it. --install-completion sets up tab completion for your "
    "shell, and --show-completion prints its script.",
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"tierscope {tierscope.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, flag("--version", "Show the version.", callback=_print_version)] = False,
) -> None:
    """Inspect and mend an AI agent's memory: its working context, its threads and its long-term facts.

    Name the agent's stores to browse them, as in `tierscope checkpoints.db chroma/`, or try `tierscope demo`.
    """
