"""The manual is run against the product.

- In a `console` block, each `$ tierscope` line runs on a copy of the demo, in the page's order. It must
  exit 0, or N if its comment starts with `exits N`. The lines below it must be in its output; `…` stands
  for any text.
- In an `sh` or `crontab` block, commands need the reader's own stores, so only their names and flags are
  checked.
- A `yaml` block starts with its file's name as a comment, and is loaded as that file.
- `python` blocks run on a copy of the demo, with a `graph` and its `inputs` at hand.
"""

import re
import shlex
from functools import reduce
from pathlib import Path

import pytest
import typer

import tierscope
from support.cli import run, run_json
from support.demo import copy_demo
from support.graphs import agent
from tierscope.probe.scenario import load_scenarios
from tierscope.sources.settings import load_settings
from tierscope_console.cli.app import app

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md")])
COMMANDS = DOCS / "reference/commands.md"
BACKENDS = DOCS / "development/backends.md"  # tests/conformance installs its examples and runs them


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, kind):
    return re.findall(rf"^```(?:{kind})\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def each_page_with(kind, but=None):
    return each_page([page for page in PAGES if blocks(page, kind) and page != but])


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def squeezed(text):
    return " ".join(text.split())


@pytest.fixture
def in_demo(tmp_path_factory, tmp_path, monkeypatch):
    monkeypatch.chdir(copy_demo(tmp_path_factory, tmp_path))


@each_page(PAGES)
def test_links_lead_somewhere(page):
    assert [
        to for to, anchor in links(page) if not to.exists() or (anchor and anchor not in anchors(to))
    ] == []


def test_every_page_is_listed_in_a_readme():
    listed = {to for page in PAGES if page.name == "README.md" for to, _ in links(page)}
    assert [page for page in DOCS.rglob("*.md") if page.resolve() not in listed] == []


@each_page_with("console")
def test_commands_run_on_the_demo_and_print_what_is_shown(page, in_demo):
    for block in blocks(page, "console"):
        assert block.startswith("$ ")
        for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            line, *shown = example.splitlines()
            program, *args = shlex.split(line, comments=True)
            assert program == "tierscope"
            exits = re.search(r"# exits (\d)", line)
            output = run(*args, exits=int(exits[1]) if exits else 0).stdout
            printed = "\n".join(map(squeezed, output.splitlines()))
            for expected in shown:
                assert re.search(re.escape(squeezed(expected)).replace("…", ".*"), printed), output


@each_page_with("sh|crontab")
def test_commands_for_other_stores_use_real_names_and_flags(page):
    for line in re.findall(r"\btierscope (.*)", "".join(blocks(page, "sh|crontab"))):
        run(*shlex.split(line.partition(" -- ")[0], comments=True), "--help")


@each_page_with("yaml")
def test_yaml_examples_load(page, tmp_path):
    loaders = {"tierscope.yaml": load_settings, "rules.yaml": tierscope.check_rules}
    for block in blocks(page, "yaml"):
        file = tmp_path / re.match(r"# (\S+\.yaml)\n", block)[1]
        file.write_text(block, encoding="utf-8")
        assert loaders.get(file.name, lambda file: load_scenarios([file]))(file)


@each_page_with("python", but=BACKENDS)
def test_python_examples_run_on_the_demo(page, in_demo):
    for block in blocks(page, "python"):
        exec(block, {"graph": agent("own.db"), "inputs": {"messages": [("user", "Hello")]}})


def test_the_calls_that_the_api_page_names_exist(in_demo):
    page = text_of(DOCS / "api.md")
    names = re.findall(r"`((?:workspace|tierscope)(?:\.\w+)+)", page)
    for under, calls in re.findall(r"^\| `(workspace\.plan[.\w]*)` \| (.*)", page, re.MULTILINE):
        names += [f"{under}.{call}" for call in re.findall(r"`(\w+)`(?!\))", calls)]
    with tierscope.open() as workspace:
        for name in names:
            first, *rest = name.split(".")
            assert reduce(getattr, rest, workspace if first == "workspace" else tierscope), name


def entry_of(command):
    """Its item in the reference."""
    items = re.findall(r"^- (.*(?:\n  .*)*)", text_of(COMMANDS), re.MULTILINE)
    return next((item for item in items if re.search(rf"(^| and\s+)`{command}[ `]", item)), "")


def test_every_command_and_flag_is_documented():
    reading, writing = (part.split("\n- ")[0] for part in text_of(COMMANDS).split("\n## Writing\n"))

    def undocumented(command, name):
        below = getattr(command, "commands", {})
        if not below and not entry_of(name):
            yield name
        flags = [flag for parameter in command.params for flag in parameter.opts if flag.startswith("-")]
        text = reading + (writing if "--yes" in flags else "") + ("" if below else entry_of(name))
        yield from (f"{name} {flag}" for flag in flags if not re.search(rf"(?<![\w-]){flag}(?![\w-])", text))
        for word, child in below.items():
            yield from undocumented(child, f"{name} {word}".strip())

    assert list(undocumented(typer.main.get_command(app), "")) == []


ANSWERS = {
    "status": "",
    "why": "refund-7731 --expect RF-48213",
    "context": "refund-7731",
    "doctor": "--write-baseline accepted.json",
    "threads list": "",
    "threads history": "refund-7731",
    "threads show": "refund-7731",
    "threads diff": "refund-7731 head",
    "threads search": "RF-48213",
    "threads export": "refund-7731",
    "facts list": "",
    "facts show": "b816834b",
    "facts search": "address --semantic",
    "facts export": "",
    "facts conflicts": "",
    "rules check": "",
    "rules plan": "",
    "rules explain": "4948fe20",
    "rules apply": "--yes",
    "review list": "",
    "archive list": "",
    "journal list": "",
}


def test_the_keys_of_each_answer_are_documented(in_demo):
    page = text_of(COMMANDS)
    records = dict(re.findall(r"^\| ([A-Z]+) \| (.*)", page, re.MULTILINE))

    def missing(answer, text):
        shapes = " ".join(re.findall(r"`([\[{].*?)`", text))
        named = re.findall(r"\w+", re.sub("[A-Z]+", lambda word: records.get(word[0], ""), shapes))
        return set(answer[0] if isinstance(answer, list) else answer) - set(named)

    (every_write,) = re.findall(r"^The JSON is .*", page, re.MULTILINE)
    for command, args in ANSWERS.items():
        text = every_write + entry_of("rules plan") if command == "rules apply" else entry_of(command)
        assert missing(run_json(*command.split(), *args.split()), text) == set(), command
