"""What the benchmarks share: cached stores, timing of whole processes, and the table of results."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

WORK = Path(os.environ.get("TIERSCOPE_BENCHMARK_DIR", Path(__file__).parent / ".work")).resolve()
TIERSCOPE = Path(sys.executable).with_name("tierscope")
# A child's peak memory starts at its parent's size, so a small process stands in between.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.call(sys.argv[2:], stdout=open(sys.argv[1], "w"))
print(code, time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def cached(name: str, build: Callable[[Path], object]) -> Path:
    """Build a store once. Delete the work folder to have it built again."""
    path, done = WORK / name, WORK / f"{name}.done"
    if not done.exists():
        print(f"building {name}", file=sys.stderr)
        WORK.mkdir(parents=True, exist_ok=True)
        for leftover in WORK.glob(f"{name}*"):
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
        build(path)
        done.touch()
    return path


def peer_command(package: str, command: str) -> Path:
    """Install a peer in an environment of its own, since it pins other versions of LangGraph."""

    def install(folder: Path) -> None:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", package], check=True)

    return cached(f"peer-{command}", install) / "bin" / command


def seconds(command: Sequence[object]) -> float:
    started = time.perf_counter()
    subprocess.run([str(word) for word in command], check=True, capture_output=True)
    return time.perf_counter() - started


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """At the peak."""


def cost(command: Sequence[object], output: Path | str = os.devnull) -> Cost:
    """Of a whole process. Exit 3, with which a check says that it found something, is no failure."""
    words = [sys.executable, "-S", "-c", _MEASURE, *map(str, [output, *command])]
    code, seconds, kilobytes = subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout.split()
    if int(code) not in (0, 3):
        raise subprocess.CalledProcessError(int(code), command)
    return Cost(float(seconds), int(kilobytes) / 1024)


def race(work: str, ours: Sequence[object], theirs: Sequence[object], *, runs: int, target: float) -> None:
    """Time both in turns, so that a busy machine slows them alike, and report the medians."""
    seconds(ours)
    times = [(seconds(ours), seconds(theirs)) for _ in range(runs)]
    own, peer = (statistics.median(side) for side in zip(*times, strict=True))
    measured = f"{own:.2f} s against {peer:.2f} s: {peer / own:.1f} times as fast"
    report(work, measured, f"{target:g} times", met=peer / own >= target)


def report(work: str, measured: str, target: str, *, met: bool) -> None:
    print(f"| {work} | {measured} | {target} | {'met' if met else 'MISSED'} |", flush=True)
