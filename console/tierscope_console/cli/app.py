"""The tree of commands."""

import os
from difflib import get_close_matches
from typing import Annotated, Any

import typer

import tierscope
from tierscope_console.cli import (
    archive,
    beliefs,
    context,
    demo,
    doctor,
    fact_groups,
    fact_writes,
    facts,
    forget,
    journal,
    probe,
    review,
    rules,
    screen,
    status,
    thread_writes,
    threads,
    why,
)
from tierscope_console.cli.common import command
from tierscope_console.cli.parsing import QuickGroup, split_common

_OWN_FLAGS = ("--help", "-h", "--version", "--install-completion", "--show-completion")


class _Root(QuickGroup):
    default_command = "open"

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        asks_for_help = split_common(args)[1] == ["help"] and not os.path.lexists("help")
        return super().parse_args(ctx, ["--help"] if asks_for_help else args)

    def _means_default(self, ctx: Any, common: list[str], rest: list[str]) -> bool:
        if not rest:
            return super()._means_default(ctx, common, rest)
        return rest[0] not in _OWN_FLAGS and not self._is_mistyped_command(rest[0])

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
    """Inspect and mend an AI agent's memory: its working context, its threads and its long-term facts.

    Name the agent's stores to browse them, as in `tierscope checkpoints.db chroma/`, or try `tierscope demo`.
    """


command(app, "open")(screen.open_screen)
command(app, "demo")(demo.run_demo)
command(app, "status")(status.show_status)
command(app, "context")(context.show_context)
command(app, "why")(why.explain)
command(app, "beliefs")(beliefs.show_beliefs)
command(app, "doctor")(doctor.examine)
command(app, "probe")(probe.probe)
command(app, "forget")(forget.forget)
command(app, "undo")(journal.undo)
thread_writes.register(threads.app)
fact_groups.register(facts.app)
fact_writes.register(facts.app)
app.add_typer(threads.app, name="threads")
app.add_typer(facts.app, name="facts")
app.add_typer(rules.app, name="rules")
app.add_typer(review.app, name="review")
app.add_typer(archive.app, name="archive")
app.add_typer(journal.app, name="journal")


def keep_only_named(args: list[str], group: typer.Typer = app) -> None:
    """Drop the commands that `args` does not name. Typer builds all that it has, which slows every start."""
    name, *rest = split_common(args)[1] or [""]
    commands = [found for found in group.registered_commands if found.name == name]
    groups = [found for found in group.registered_groups if found.name == name]
    if commands or groups:
        group.registered_commands, group.registered_groups = commands, groups
    if groups and groups[0].typer_instance:
        keep_only_named(rest, groups[0].typer_instance)
