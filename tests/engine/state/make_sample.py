"""Pack the demo's stores with one of everything that tierscope stores: python make_sample.py NAME.tar.xz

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

import tierscope


def fill(folder):
    def run(*words, exits=0):
        done = subprocess.run([sys.executable, "-m", "tierscope_console", *words], cwd=folder)
        assert done.returncode == exits

    run("demo", "--dir", ".", "--no-ui")
    os.environ["TIERSCOPE_HOME"] = str(folder / "home")
    run("facts", "export", "-o", "facts.json")
    run("threads", "compact", "refund-7731", "--keep", "2", "--yes", "--reason", "a sample")
    run("rules", "apply", "--yes")
    run("doctor", "--write-baseline", "baseline.json")
    with tierscope.open(folder) as workspace:
        (folder / "now.txt").write_text(workspace.now().isoformat())
    (folder / "origin.txt").write_text(str(folder))
    with closing(sqlite3.connect(folder / "home" / "state.db")) as state, state:
        state.execute("PRAGMA secure_delete=ON")
        state.execute("UPDATE operations SET who = 'sample@example'")


def packed(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return None if Path(member.name).name.startswith("index-") or member.name.endswith("-shm") else member


if __name__ == "__main__":
    # glibc then zeroes the spare memory that Chroma copies into its index files.
    os.environ.update(MALLOC_PERTURB_="255", GLIBC_TUNABLES="glibc.malloc.tcache_count=0")
    with tempfile.TemporaryDirectory() as work, tarfile.open(sys.argv[1], "x:xz") as archive:
        fill(Path(work))
        archive.add(work, arcname="sample", filter=packed)
