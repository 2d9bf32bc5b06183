"""Real servers on loopback. `.ci/install-servers` installs their programs."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest


def installed(relative):
    """A file of the servers' folder, such as "bin/initdb". Programs on PATH may lack the extensions."""
    folder = os.environ.get("TIERSCOPE_TEST_SERVERS")
    if not folder:
        pytest.skip("Needs a server: run .ci/install-servers FOLDER and set TIERSCOPE_TEST_SERVERS to it")
    path = Path(folder, relative).absolute()
    assert path.exists(), f"{path} is missing: run .ci/install-servers {folder}"
    return path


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
