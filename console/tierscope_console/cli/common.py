"""What every command shares: its common options, its workspace, and how it answers or fails."""

import gc
import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

import tierscope
from tierscope_console.cli import terminal
from tierscope_console.cli.parsing import QuickCommand
from tierscope_core.errors import ExitCode, TierscopeError

if TYPE_CHECKING:
    from tierscope import Workspace

Command = Callable[..., None]

_OPTIONS_OF_OPEN = ("settings", "now", "read_only", "rules", "agent_stopped", "embedder")


def _common(*names: str, **details: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Common options", show_default=False, **details)


@dataclass
class Call:
    """One run of one command. The fields are the options that every command takes."""

    sources: Annotated[
        list[str] | None,
        _common("--source", "-s", metavar="SOURCE", help="A store's file, folder or URL. Repeatable."),
    ] = None
    json: Annotated[bool, _common("--json", help="Answer with one JSON document.")] = False
    now: Annotated[
        str | None, _common("--now", metavar="TIME", help="Judge ages and expiry as of this time.")
    ] = None
    settings: Annotated[
        str | None, _common("--settings", metavar="FILE", help="Use this file in place of tierscope.yaml.")
    ] = None
    read_only: Annotated[bool, _common("--read-only", help="Turn every write off.")] = False
    rules: Annotated[
        str | None, _common("--rules", "-r", metavar="FILE", help="Use this file in place of rules.yaml.")
    ] = None

    def open(self, on_warning: Callable[[str], None], *, keep_trying: bool = False) -> "Workspace":
        """A new workspace, which the caller closes."""
        import logging

        # Its pool logs the traceback of a Ctrl-C that it passes on.
        logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)
        given = {name: value for name, value in vars(self).items() if name in _OPTIONS_OF_OPEN}
        return tierscope.open(self.sources, on_warning=on_warning, keep_trying=keep_trying, **given)

    def check(self, values: Iterable[object]) -> None:
        """Look over the command's own arguments before it runs."""

    def standing(self) -> str | None:
        """What has become of the stores, for a command that ends early."""
        return None

    @cached_property
    def workspace(self) -> "Workspace":
        """Opened on first use, and closed when the command ends."""
        workspace = self.open(terminal.warn)
        end_start_up()
        return workspace

    def answer(self, result: object, lines: Iterable[str]) -> None:
        """Print `result` as JSON, or else `lines`. Pass a generator, so that `--json` does not pay for it."""
        terminal.write([tierscope.to_json(result)] if self.json else lines)

    def close(self) -> None:
        if "workspace" in vars(self):
            self.workspace.close()


def command(group: typer.Typer, name: str, **details: Any) -> Callable[[Command], Command]:
    """Register a command. Its first parameter gets a `Call` of the type it names; Typer reads the rest."""

    def register(function: Command) -> Command:
        first, *own = inspect.signature(function).parameters.values()
        common = _options_of(first.annotation)

        @wraps(function)
        def run(**values: Any) -> None:
            call = first.annotation(**{key: values.pop(key) for key in common})
            with _failures_explained(call):
                try:
                    call.check(values.values())
                    function(call, **values)
                finally:
                    call.close()

        parameters = [*own, *common.values()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        group.command(name, cls=QuickCommand, **details)(run)
        return function

    return register


@cache
def _options_of(kind: type[Call]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(kind).parameters


def end_start_up() -> None:
    """Collect garbage again, but never among what the imports made."""
    if not gc.isenabled():
        gc.freeze()
        gc.set_threshold(50_000)
        gc.enable()


@contextmanager
def _failures_explained(call: Call) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        terminal.discard_output()
    except KeyboardInterrupt as interrupt:
        # A write that was cut short notes where things stand.
        for note in getattr(interrupt, "__notes__", None) or filter(None, [call.standing()]):
            terminal.tell(note, "Interrupted: ", "bold yellow")
        raise
    except (typer.Exit, typer.Abort, typer.BadParameter):
        raise
    except Exception as error:
        if os.environ.get("TIERSCOPE_DEBUG"):
            raise
        from tierscope_console.wording import failure

        standing = None if isinstance(error, TierscopeError) else call.standing()
        terminal.tell("\n".join(filter(None, [failure(error), standing])), "Error: ", "bold red")
        raise typer.Exit(error.exit_code if isinstance(error, TierscopeError) else ExitCode.ERROR) from error
