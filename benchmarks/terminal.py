"""The real TUI in a pseudo-terminal."""

import os
import pty
import select
import subprocess
import termios
import time
from pathlib import Path

import psutil

from harness import TIERSCOPE

_REPEAT_SECONDS = 1 / 30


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

    def drain(self, quiet: float = 0.3, at_most: float = 60) -> None:
        """Read until nothing has been painted for `quiet` seconds."""
        end = time.perf_counter() + at_most
        while time.perf_counter() < end and select.select([self._screen], [], [], quiet)[0]:
            os.read(self._screen, 1 << 16)

    def answer_time(self, key: str, quiet: float = 0.15) -> float:
        """The seconds from a key to the first thing that is painted after it."""
        self.drain(quiet)
        pressed = time.perf_counter()
        self.press(key)
        select.select([self._screen], [], [], 10)
        return time.perf_counter() - pressed

    def settling_time(self, key: str, *, after_a_rest: bool = True) -> float:
        """The seconds from a key to the last thing that is painted before the screen rests."""
        self.drain(0.15 * after_a_rest)
        painted = pressed = time.perf_counter()
        self.press(key)
        select.select([self._screen], [], [], 10 * after_a_rest)
        while select.select([self._screen], [], [], 0.4)[0]:
            os.read(self._screen, 1 << 16)
            painted = time.perf_counter()
        return painted - pressed

    def running_on(self, key: str, seconds: float = 3) -> float:
        """Hold a key down, and return for how many seconds the screen goes on changing once it is let go."""
        for _ in range(round(seconds / _REPEAT_SECONDS)):
            due = time.perf_counter() + _REPEAT_SECONDS
            self.press(key)
            while (left := due - time.perf_counter()) > 0:
                self.drain(left, at_most=left)
        return self.settling_time(key, after_a_rest=False)

    def megabytes(self) -> float:
        return psutil.Process(self.process.pid).memory_info().rss / 1e6

    def peak_megabytes(self) -> float:
        """With that of the child which counts tokens."""
        family = [self.process.pid, *(child.pid for child in psutil.Process(self.process.pid).children())]
        statuses = (Path(f"/proc/{pid}/status").read_text() for pid in family)
        return sum(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) / 1000

    def has_sentence_model(self) -> bool:
        return "onnxruntime" in Path(f"/proc/{self.process.pid}/maps").read_text()

    def cpu_seconds(self) -> float:
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self._screen)
