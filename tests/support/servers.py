"""Real servers on loopback. `.ci/install-servers` installs their programs."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest


def installed(relative):
    """A file of the servers' folder, such as "bin/initdb". Without that folder, a program on PATH will do."""
    if folder := os.environ.get("TIERSCOPE_TEST_SERVERS"):
        path = Path(folder, relative)
        assert path.exists(), f"{path} is missing: run .ci/install-servers {folder}"
        return path
    found = shutil.which(Path(relative).name)
    if found is None:
        pytest.skip(f"{Path(relative).name} is not installed: see .ci/install-servers")
    return Path(found)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(command, port, log, **options):
    """Run a server until the block ends, entering it once the port answers."""
    with Path(log).open("ab") as output:
        process = subprocess.Popen([str(word) for word in command], stdout=output, stderr=output, **options)
    try:
        deadline = time.monotonic() + 120
        while not _answers(port):
            assert process.poll() is None and time.monotonic() < deadline, Path(log).read_text()
            time.sleep(0.05)
        yield process
    finally:
        process.kill()
        process.wait()


def _answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
