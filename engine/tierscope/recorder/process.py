"""Run a command as if nothing stood between it and the shell."""

import ctypes
import errno
import os
import resource
import shutil
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from subprocess import DEVNULL, PIPE, Popen

_FORWARDED = [signal.Signals[f"SIG{name}"] for name in "HUP INT QUIT TERM USR1 USR2 ALRM".split()]
_PR_SET_PDEATHSIG = 1


def run_command(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Return its exit code, or minus the signal that ended it. Raise OSError if it cannot start."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it stayed ignored, the exit code would be lost.
    with closing(_Forwarder()) as forwarder:
        # Signals wait until there is a process to hand them to.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _FORWARDED)
        try:
            child = _start(command, environment, mask)
            forwarder.forward_to(child)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return child.wait()


def die_of(number: int) -> None:
    """End as the command did. A shell stops its script on Ctrl+C only if the signal itself was the end."""
    _dump_no_core()
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def _start(command: Sequence[str], environment: Mapping[str, str], mask: set[int]) -> Popen[bytes]:
    prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None

    def prepare() -> None:
        if prctl:  # SIGKILL cannot be forwarded, so the kernel is asked to.
            prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def start(words: Sequence[str]) -> Popen[bytes]:
        return Popen(words, env=environment, close_fds=False, preexec_fn=prepare)

    try:
        return start(command)
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
    # A script with no `#!` line, which a shell would run too.
    return start(["/bin/sh", shutil.which(command[0]) or command[0], *command[1:]])


class _Forwarder:
    """Hands on each signal, unless the command got it too.

    Ctrl+C and `kill -- -PGID` reach the whole process group, and a second copy would cut short the command's
    shutdown. A signal does not say whom else it went to, so an idle `cat` in the group serves as a witness:
    if it has died of the signal, that went to all.
    """

    def __init__(self) -> None:
        self._witness = _start_witness()
        self._witnessed: set[int] = set()
        self._arrived: list[int] = []
        self._handlers = {number: signal.getsignal(number) for number in _FORWARDED}

    def forward_to(self, child: Popen[bytes]) -> None:
        for number in _FORWARDED:
            signal.signal(number, partial(self._receive, child))

    def close(self) -> None:
        self._dismiss_witness()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def _receive(self, child: Popen[bytes], number: int, _: object) -> None:
        self._arrived.append(number)
        if len(self._arrived) > 1:  # This call interrupts another, which will get to it.
            return
        while self._arrived:
            with suppress(ProcessLookupError, PermissionError):
                if not (self._went_to_group(self._arrived[0]) and os.getpgid(child.pid) == os.getpgrp()):
                    child.send_signal(self._arrived[0])
            del self._arrived[0]

    def _went_to_group(self, number: int) -> bool:
        if (witness := self._witness) and witness.stdin and witness.stdout:
            with suppress(BrokenPipeError):
                witness.stdin.write(b"\n")
            if not witness.stdout.read(1):
                self._witnessed.add(-witness.wait())
                self._dismiss_witness()
                self._witness = _start_witness()
        went = number in self._witnessed
        self._witnessed.discard(number)
        return went

    def _dismiss_witness(self) -> None:
        witness, self._witness = self._witness, None
        if witness:
            with witness:
                witness.kill()


def _start_witness() -> Popen[bytes] | None:
    def prepare() -> None:
        _dump_no_core()
        for number in _FORWARDED:
            signal.signal(number, signal.SIG_DFL)

    try:
        cat = shutil.which("cat", path=os.defpath) or "cat"
        return Popen([cat], bufsize=0, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, preexec_fn=prepare)
    except OSError:
        return None


def _dump_no_core() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
