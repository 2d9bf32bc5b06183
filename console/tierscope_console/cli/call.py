"""What every command shares: its common options, its workspace, and how it answers or fails."""

import gc
import inspect
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial, wraps
from typing import Annotated, Any, Literal

import typer

import tierscope
from tierscope import TierscopeError
from tierscope_console.cli.options import flag, option
from tierscope_console.cli.output import terminal
from tierscope_core.errors import ExitCode

Command = Callable[..., None]
Tier = Literal["threads", "facts"]

_OPTIONS_OF_OPEN = ("settings", "now", "read_only", "rules", "agent_stopped", "embedder")
_option = partial(option, rich_help_panel="Common options")
_flag = partial(flag, rich_help_panel="Common options")


@dataclass
class Call:
    """One run of one command. The fields are the options that every command takes."""

    sources: Annotated[
        list[str] | None, _option("--source -s", "SOURCE", "A store's file, folder or URL. Repeatable.")
    ] = None
    json: Annotated[bool, _flag("--json", "Answer with one JSON document.")] = False
    now: Annotated[str | None, _option("--now", "TIME", "Judge ages and expiry as of this time.")] = None
    settings: Annotated[
        str | None, _option("--settings", "FILE", "Use this file in place of tierscope.yaml.")
    ] = None
    read_only: Annotated[bool, _flag("--read-only", "Turn every write off.")] = False
    rules: Annotated[str | None, _option("--rules -r", "FILE", "Use this file in place of rules.yaml.")] = (
        None
    )

    def open(self, on_warning: Callable[[str], None], *, keep_trying: bool = False) -> "tierscope.Workspace":
        """A new workspace, which the caller closes."""
        import logging

        # SQLAlchemy's pool would log the traceback of a Ctrl-C that passes through it.
        logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)
        given = {name: value for name, value in vars(self).items() if name in _OPTIONS_OF_OPEN}
        return tierscope.open(self.sources, on_warning=on_warning, keep_trying=keep_trying, **given)

    def check_arguments(self, values: Iterable[object]) -> None:
        """Look over the command's own arguments before it runs."""

    def write_status(self) -> str | None:
        """What has been written so far, to tell the user if the command ends early."""
        return None

    @cached_property
    def workspace(self) -> "tierscope.Workspace":
        """Opened on first use, and closed when the command ends."""
        workspace = self.open(terminal.warn)
        workspace.threads.on_reading = terminal.progress
        end_start_up()
        return workspace

    def answer(
        self, result: object, lines: Iterable[str], *, if_empty: str = "", tier: Tier | None = None
    ) -> None:
        """Print `result` as JSON, or else `lines`. Pass a generator, so that `--json` does not pay for it."""
        terminal.write([tierscope.to_json(result)] if self.json else lines)
        if not result:
            self.explain_nothing(if_empty, tier)

    def explain_nothing(self, reason: str, tier: Tier | None) -> None:
        """Give `reason` for an empty answer, unless the cause is that no source holds `tier`."""
        if tier and not getattr(self.workspace, tier).attached:
            terminal.tell(getattr(self.workspace, tier).absence)
        elif reason and not self.json:
            terminal.tell(reason)

    def close(self) -> None:
        terminal.end_progress()
        if "workspace" in vars(self):
            self.workspace.close()


def as_callback(command: Command) -> Command:
    """The command as Typer calls it: its first parameter, a `Call`, becomes one option for each field."""
    first, *own = inspect.signature(command).parameters.values()
    common = inspect.signature(first.annotation).parameters

    @wraps(command)
    def callback(**values: Any) -> None:
        call = first.annotation(**{key: values.pop(key) for key in common})
        with _failures_explained(call), closing(call):
            call.check_arguments(values.values())
            command(call, **values)

    parameters = [*own, *common.values()]
    callback.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    callback.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return callback


def end_start_up() -> None:
    """Turn garbage collection back on. What the imports made is frozen, so it is never searched."""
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
        # A write that was cut short adds a note to the exception, which says where things stand.
        for note in getattr(interrupt, "__notes__", None) or filter(None, [call.write_status()]):
            terminal.tell(note, "Interrupted: ", "bold $warning")
        raise
    except (typer.Exit, typer.Abort, typer.BadParameter):
        raise
    except Exception as error:
        if os.environ.get("TIERSCOPE_DEBUG"):
            raise
        from tierscope_console.views.errors import error_message

        status = None if isinstance(error, TierscopeError) else call.write_status()
        terminal.tell("\n".join(filter(None, [error_message(error), status])), "Error: ", "bold $error")
        raise typer.Exit(error.exit_code if isinstance(error, TierscopeError) else ExitCode.ERROR) from error
