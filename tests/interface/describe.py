"""Print what programs may rely on, one promise a line: python tests/interface/describe.py > release-N.txt"""

import inspect
import pkgutil
import re
from functools import cached_property
from importlib import import_module

import typer

from tierscope_console.cli.app import app

CONTRACTS = ["tierscope_core.backend", "tierscope_core.recordings", "tierscope_core.writers"]
PACKAGES = ["tierscope", "tierscope.recorder", "tierscope.testing"]


def promises():
    return {*python_promises(), *command_promises(typer.main.get_command(app), "tierscope")}


def python_promises():
    """The public names, and every class of ours that one of their signatures or fields mentions."""
    packages = map(import_module, PACKAGES)
    named = {f"{each.__name__}.{name}": getattr(each, name) for each in packages for name in each.__all__}
    for module in map(import_module, CONTRACTS):
        own = {name: item for name, item in vars(module).items() if is_own(item, module) and name[0] != "_"}
        named |= {f"{module.__name__}.{name}": item for name, item in own.items()}
    yield from named
    classes, seen = our_classes(), set()
    # A workspace sets these two when it is made, so no signature mentions them.
    waiting = [*named.values(), *classes["Threads"], *classes["Facts"]]
    while waiting:
        if (item := waiting.pop()) in seen or not callable(item):
            continue
        seen.add(item)
        for line, annotations in members(item) if inspect.isclass(item) else calls(item.__name__, item):
            yield line
            waiting += (found for word in re.findall(r"\w+", annotations) for found in classes.get(word, ()))


def is_own(item, module):
    return inspect.isclass(item) and item.__module__ == module.__name__


def our_classes():
    classes = {}
    for package in map(import_module, ("tierscope", "tierscope_core", "tierscope_rules")):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            module = import_module(found.name)
            for name, item in vars(module).items():
                if is_own(item, module):
                    classes.setdefault(name, []).append(item)
    return classes


def members(kind):
    for base in (base for base in kind.__mro__ if base.__module__.startswith("tierscope")):
        for name, annotation in inspect.get_annotations(base).items():
            if name[0] != "_":
                yield f"{kind.__name__}.{name}", str(annotation)
        for name, member in vars(base).items():
            if isinstance(member, property | cached_property) and name[0] != "_":
                read = member.fget if isinstance(member, property) else member.func
                yield f"{kind.__name__}.{name}", str(inspect.signature(read).return_annotation)
            elif inspect.isfunction(member) and name[0] != "_":
                yield from calls(f"{kind.__name__}.{name}", member)
    if kind.__name__ == "Recorder":
        yield from calls("Recorder", kind.__init__)
    if inspect.isabstract(kind):
        yield f"{kind.__name__} must implement {', '.join(sorted(kind.__abstractmethods__))}", ""


def calls(name, function):
    signature = inspect.signature(function)
    parameters = [each for each in signature.parameters.values() if each.name != "self"]
    required = [each.name for each in parameters if each.default is each.empty]
    # An argument that has become optional still takes what a program gives it.
    optional = [p.name for p in parameters if p.default is not p.empty and p.kind is not p.KEYWORD_ONLY]
    for given in range(len(optional) + 1):
        yield f"{name}({', '.join(required + optional[:given])})", str(signature.return_annotation)
    for place, each in enumerate(parameters):
        if each.default is not each.empty:
            yield f"{name} takes {each.name}{'' if each.kind is each.KEYWORD_ONLY else f' at {place}'}", ""


def command_promises(command, words):
    yield words
    for parameter in command.params:
        yield from (f"{words} {flag}" for flag in parameter.opts if flag.startswith("-"))
    for name, child in getattr(command, "commands", {}).items():
        yield from command_promises(child, f"{words} {name}")


if __name__ == "__main__":
    print(*sorted(promises()), sep="\n")
