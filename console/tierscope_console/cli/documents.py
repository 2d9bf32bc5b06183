"""An export that is one document, in JSON or Markdown."""

import sys
from collections.abc import Callable
from typing import Annotated, Literal

import typer

from tierscope_console.cli.call import Call
from tierscope_console.cli.options import option
from tierscope_console.cli.output import terminal
from tierscope_console.cli.output.files import STANDARD_OUTPUT, format_for, output_file
from tierscope_core.safety.display import inert

Format = Literal["json", "markdown"]
FormatOption = Annotated[
    Format | None, option("--format", None, "By default json, or markdown for a .md file.")
]


def export_document(
    call: Call, export: Callable[[Format], str], format: Format | None, output: str | None
) -> None:
    to_file = output not in (None, *STANDARD_OUTPUT)
    markdown = (format or format_for(output, ["json", "markdown"])) == "markdown"
    if markdown and call.json and not to_file:
        raise typer.BadParameter(
            "Markdown is not JSON. Leave out --json, or add -o FILE.", param_hint="--format"
        )
    document = export("markdown" if markdown else "json").removesuffix("\n")
    if output and to_file:
        with output_file(output, call.workspace) as stream:
            stream.write(document + "\n")
        call.answer({"file": output}, [terminal.phrase(f"Wrote {output}")])
    else:
        terminal.write([inert(document) if markdown and sys.stdout.isatty() else document])
