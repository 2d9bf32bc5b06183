"""Pack a probe's files, and a Store with its export and journal: python make_probe_sample.py NAME.tar.xz

Add a sample whenever a format's version rises. Never replace an old one.
"""

import os
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from make_sample import packed

sys.path.insert(0, str(Path(__file__).parents[2]))
from support import small_stores

SCENARIO = """\
version: 1
name: moving-house
description: One of every kind of step.
values:
  flat: number
  city: [Porto, Leeds, Graz]
abstentions: [no idea]
steps:
  - tell: I live in {city}, in flat {flat}.
  - pad: 1
  - change: I have moved to {city}.
  - new_thread
  - ask: Which city do I live in?
    must: "{city}"
    must_not: "{city.old}"
  - restore: I have moved back to {city}.
  - switch_owner: neighbour
  - ask: What is my flat's number?
    abstain: true
"""


def fill(folder):
    def run(*words):
        done = subprocess.run([sys.executable, "-m", "tierscope_console", *words], cwd=folder)
        assert done.returncode in (0, 3)

    os.environ["TIERSCOPE_HOME"] = str(folder / "home")
    (folder / "scenario.yaml").write_text(SCENARIO)
    agent = "--agent", "tierscope_console.demo.notetaker:never_promotes", "-s", "notetaker"
    run("probe", "scenario.yaml", *agent, "--runs", "2", "--keep", "--output", "report.json")
    small_stores.items(folder, "Porto", None)
    run("facts", "export", "-s", "a.db", "-o", "items.json")
    run("facts", "delete", "home", "-s", "a.db", "--yes")
    (folder / "origin.txt").write_text(str(folder))
    with closing(sqlite3.connect(folder / "home" / "state.db")) as state, state:
        state.execute("PRAGMA secure_delete=ON")
        state.execute("UPDATE operations SET who = 'sample@example'")


if __name__ == "__main__":
    os.environ.update(MALLOC_PERTURB_="255", GLIBC_TUNABLES="glibc.malloc.tcache_count=0")
    with tempfile.TemporaryDirectory() as work, tarfile.open(sys.argv[1], "x:xz") as archive:
        fill(Path(work))
        archive.add(work, arcname="sample", filter=packed)
