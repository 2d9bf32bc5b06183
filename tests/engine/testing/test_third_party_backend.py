"""The backends of docs/development/backends.md, installed as another package would be."""

import json
import os
import re
import subprocess
import sys
import tomllib

import pytest

from support import ROOT

PAGE = (ROOT / "docs/development/backends.md").read_text(encoding="utf-8")


def install(folder, package, points):
    record = folder / f"{package}-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    lines = [f"[{group}]\n{name} = {to}\n" for group, named in points.items() for name, to in named.items()]
    (record / "entry_points.txt").write_text("".join(lines))


def python(folder, *args):
    environment = {**os.environ, "PYTHONPATH": str(folder), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(
        [sys.executable, "-m", *args], cwd=folder, env=environment, capture_output=True, text=True
    )


@pytest.fixture
def site(tmp_path):
    for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", PAGE, re.DOTALL):
        (tmp_path / name).write_text(code)
    for number, toml in enumerate(re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)):
        install(tmp_path, f"example{number}", tomllib.loads(toml)["project"]["entry-points"])
    return tmp_path


def test_the_documented_backends_pass_the_conformance_suite(site):
    done = python(site, "pytest", "-q", f"--basetemp={site / 'scratch'}", "test_notes.py", "test_diary.py")
    assert done.returncode == 0, done.stdout
    assert "6 passed" in done.stdout


def test_a_backend_that_fails_to_import_is_a_warning_and_the_others_work(site):
    (site / "broken.py").write_text("import no_such_driver\n")
    install(site, "broken_plugin", {"tierscope.backends": {"broken": "broken"}})
    (site / "team.notes").write_text("n1|ann|Ann prefers green tea.\n")
    done = python(site, "tierscope_console", "facts", "list", "-s", "team.notes", "--json")
    assert done.returncode == 0, done.stderr
    assert [fact["text"] for fact in json.loads(done.stdout)] == ["Ann prefers green tea."]
    assert "no_such_driver" in done.stderr and "broken_plugin" in done.stderr
    assert "Traceback" not in done.stderr
