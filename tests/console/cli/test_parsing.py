"""The list of commands, and the short way past Typer's conversion of values."""

import pkgutil
import random

import pytest
import typer
from typer.core import TyperCommand

from support.cli import run
from tierscope_console.cli import commands
from tierscope_console.cli.app import COMMANDS, app

VALUES = [
    "0",
    "1",
    "7",
    "007",
    "+3",
    "-1",
    "1.5",
    "٣",
    "9" * 13,
    "9" * 30,
    "",
    " ",
    "a b",
    "age",
    "AGE",
    "json",
]


def leaves(command):
    below = getattr(command, "commands", None)
    return [leaf for child in below.values() for leaf in leaves(child)] if below else [command]


def random_arguments(command, chance):
    words = []
    for param in command.params:
        if param.required or chance.random() < 0.25:
            is_option = param.opts[0].startswith("-")
            words += [chance.choice(param.opts + param.secondary_opts)] if is_option else []
            words += [] if is_option and param.is_flag else chance.choices(VALUES, k=max(param.nargs, 1))
    return words


def comparable(values):
    """Typer hands a command a tuple as a list, and an empty one as None."""
    return {
        name: list(each) or None if isinstance(each, tuple | list) else each for name, each in values.items()
    }


def test_every_command_module_is_listed():
    assert sorted(COMMANDS) == [module.name for module in pkgutil.iter_modules(commands.__path__)]


def test_values_that_skip_conversion_are_those_that_typer_would_give():
    chance, compared = random.Random(1), 0
    for command in leaves(typer.main.get_command(app)):
        for _ in range(8):
            words, context = random_arguments(command, chance), typer.Context(command)
            try:
                plain = command.plain_values(context, words)
            except typer.TyperException:
                continue
            if plain is not None:
                assert TyperCommand.parse_args(command, context, [*words]) == []
                assert comparable(plain) == comparable(context.params), words
                compared += 1
    assert compared > 200


@pytest.mark.parametrize("words", [[], ["threads"], ["probe"], ["facts", "delete"]])
def test_no_help_shows_a_value_for_a_flag(words):
    text = run(*words, "-h").stdout
    assert "Usage:" in text and "<bool>" not in text
    assert ("--install-completion" in text) == (not words)
