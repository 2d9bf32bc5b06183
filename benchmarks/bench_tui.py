"""The real TUI in a pseudo-terminal: how soon it paints, and how much memory it takes."""

import os
import pty
import select
import subprocess
import termios
import time

import psutil

from harness import TIERSCOPE, report
from stores import checkpoints_40k, facts_50k


class Terminal:
    def __init__(self, *sources: object) -> None:
        self._screen, child = pty.openpty()
        termios.tcsetwinsize(child, (40, 140))
        self.started = time.perf_counter()
        environment = {**os.environ, "TERM": "xterm-256color"}
        command = [str(word) for word in (TIERSCOPE, *sources)]
        self.process = subprocess.Popen(command, stdin=child, stdout=child, stderr=child, env=environment)
        os.close(child)

    def wait_for(self, text: str, timeout: float = 60) -> float:
        """Read until `text` is painted, and return the seconds since the start."""
        painted = b""
        while text.encode() not in painted:
            if not select.select([self._screen], [], [], timeout)[0]:
                raise TimeoutError(f"{text!r} was never painted")
            painted = painted[-200:] + os.read(self._screen, 1 << 16)
        return time.perf_counter() - self.started

    def press(self, keys: str) -> None:
        os.write(self._screen, keys.encode())

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self._screen)


def run() -> None:
    terminal = Terminal(checkpoints_40k(), facts_50k())
    try:
        paint, rows = terminal.wait_for("Timeline"), terminal.wait_for("thread-")
        terminal.wait_for("assistant")
        terminal.press("3")
        terminal.wait_for("was sent to")
        megabytes = psutil.Process(terminal.process.pid).memory_info().rss / 1e6
    finally:
        terminal.close()
    work = "TUI on 40,500 checkpoints and 50,000 facts"
    report(f"{work}: first paint", f"{paint:.2f} s; first rows {rows:.2f} s", "1 s", met=paint < 1)
    report(f"{work}: memory with both tiers shown", f"{megabytes:.0f} MB", "250 MB", met=megabytes < 250)
