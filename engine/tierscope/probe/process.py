"""The agent, in a process of its own: a Chroma 1.x client and `sqlite3` must never share one."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread

from tierscope.probe.child import EXIT_GRACE_SECONDS
from tierscope_core.errors import TierscopeError
from tierscope_core.safety.secrets import mask
from tierscope_core.settings import Settings

_MIN_START_SECONDS = 120


class AgentFailed(TierscopeError):
    """The agent raised an error, died or took too long."""


class AgentProcess:
    """The process is restarted after it dies or hangs."""

    def __init__(self, agent: str, recording: Path, settings: Settings, timeout: float) -> None:
        self._agent = agent
        self._timeout = timeout
        self._setup = {
            "agent": agent,
            "folders": [str(Path.cwd()), *filter(None, [settings.embedder_folder])],
            "recording": str(recording),
            "messages_key": settings.messages_channel or "messages",
            "owner_key": settings.owner.metadata_key or settings.owner.state_key or "user_id",
        }
        self._child: subprocess.Popen[bytes] | None = None
        self._answers: SimpleQueue[bytes] = SimpleQueue()

    def start(self) -> None:
        # A session of its own, so that Ctrl+C does not cut one of its writes short.
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "tierscope.probe.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._answers = SimpleQueue()
        Thread(target=_relay, args=(self._child, self._answers), daemon=True).start()
        try:
            self._exchange(self._setup, max(self._timeout, _MIN_START_SECONDS))
        except AgentFailed as error:
            self.stop()
            raise AgentFailed(
                f"The agent {self._agent} cannot be loaded: {error}\n"
                "--agent takes MODULE:NAME or FILE.py:NAME, which is looked for in the current folder."
            ) from error

    def say(self, message: str, thread: str, owner: str) -> str:
        if self._child is None:
            self.start()
        return self._exchange({"message": message, "thread": thread, "owner": owner}, self._timeout)

    def stop(self, wait_seconds: float = EXIT_GRACE_SECONDS + 1) -> int | None:
        """Close its input, and kill it if it does not exit in time. Returns its exit status."""
        child, self._child = self._child, None
        if child is None or child.stdin is None:
            return None
        with suppress(BrokenPipeError):
            child.stdin.close()
        try:
            return child.wait(wait_seconds)
        except subprocess.TimeoutExpired:
            child.kill()
            return child.wait()

    def _exchange(self, request: object, timeout: float) -> str:
        assert self._child and self._child.stdin
        # If the process has died, the empty line below reports it.
        with suppress(BrokenPipeError):
            self._child.stdin.write(json.dumps(request).encode() + b"\n")
            self._child.stdin.flush()
        try:
            line = self._answers.get(timeout=timeout)
        except Empty:
            self.stop(wait_seconds=0)
            raise AgentFailed(f"It gave no answer in {timeout:g} s. --timeout allows it longer.") from None
        if not line:
            raise AgentFailed(f"Its process ended with status {self.stop()}.")
        answer = json.loads(line)
        if "error" in answer:
            raise AgentFailed(mask(answer["error"]))
        return str(answer["reply"])


def _relay(child: "subprocess.Popen[bytes]", answers: SimpleQueue[bytes]) -> None:
    assert child.stdout
    with child.stdout as lines:
        for line in lines:
            answers.put(line)
    answers.put(b"")
