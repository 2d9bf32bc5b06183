import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support.cli import run
from support.demo import copy_demo

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def test_api_examples_run_on_the_demo(tmp_path_factory, tmp_path):
    examples = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(encoding="utf-8"), re.DOTALL
    )
    folder = copy_demo(tmp_path_factory, tmp_path)
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(examples)], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "refund-7731 2 removed" in done.stdout


def test_readme_commands_run_on_the_demo(tmp_path_factory, tmp_path, monkeypatch):
    monkeypatch.chdir(copy_demo(tmp_path_factory, tmp_path))
    commands = re.findall(
        r"^\$ tierscope (.*)", (ROOT / "README.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    outputs = [run(*shlex.split(line), exits=3 if line == "doctor" else 0).stdout for line in commands]
    assert "compacted" in outputs[0]
    assert "Done" in outputs[-1]
