"""One real PostgreSQL server for each test process, and a fresh database for each test.

`tests/conftest.py` makes the fixtures `postgres_server` and `postgres_url` known everywhere.
"""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from support.servers import free_port, installed, serving

PASSWORD = "fake-pg-password"
# PostgreSQL refuses to run as root.
_UNPRIVILEGED = {"user": "nobody"} if os.name == "posix" and os.geteuid() == 0 else {}
_SETTINGS = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off", "full_page_writes=off"]
# A write to a Chroma folder looks at every open file on the machine.
_SETTINGS += ["max_files_per_process=64"]
# Autovacuum takes transaction ids, which would move a store's version in the middle of a test.
_SETTINGS += ["autovacuum=off"]


class PostgresServer:
    def __init__(self, folder):
        self.port = free_port()
        self._folder = Path(folder)
        self._numbers = itertools.count()
        self._running = ExitStack()
        self._options = {"cwd": folder, **_UNPRIVILEGED}
        (self._folder / "password").write_text(PASSWORD)
        for path in (self._folder, self._folder / "password") if _UNPRIVILEGED else ():
            shutil.chown(path, **_UNPRIVILEGED)
        flags = ["--username=agent", "--pwfile=password", "--auth=password", "--encoding=UTF8", "--no-locale"]
        command = [installed("bin/initdb"), "--no-sync", *flags, "data"]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **self._options)
        assert done.returncode == 0, done.stderr

    def start(self):
        import psycopg

        command = [installed("bin/postgres"), "-D", "data", "-p", self.port, *(f"-c{s}" for s in _SETTINGS)]
        log = self._folder / "log"
        self._process = self._running.enter_context(serving(command, self.port, log, **self._options))
        deadline = time.monotonic() + 120
        while psycopg.pq.PGconn.ping(self.url().encode()) != psycopg.pq.Ping.OK:
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)

    def stop(self):
        with self._running:
            self._process.send_signal(signal.SIGINT)
            self._process.wait(60)

    def url(self, database="postgres", user="agent"):
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self, copy_of=None):
        """Return its URL. `copy_of` is the URL of a database that nobody is connected to."""
        name = f"db{next(self._numbers)}"
        template = copy_of.rpartition("/")[2] if copy_of else "template1"
        sql(self.url(), f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def restored(self, dump):
        """Return the URL of a new database that holds the dump."""
        url = self.new_database()
        sql(url, dump.read_text(encoding="utf-8"))
        return url


def sql(url, statement, parameters=None):
    """Run it in a connection of its own, and return its rows if it has any."""
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else None


def checkpoint_rows(url):
    columns = {
        "checkpoints": "t::text",
        "checkpoint_blobs": "t::text, blob",
        "checkpoint_writes": "t::text, blob",
    }
    return {row for table, shown in columns.items() for row in sql(url, f"SELECT {shown} FROM {table} t")}


@contextmanager
def running_postgres():
    # Not under pytest's folder, which the server's user may not enter.
    with tempfile.TemporaryDirectory(prefix="tierscope-postgres-") as folder:
        server = PostgresServer(folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres_server():
    with running_postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    """An empty database. Its user is a superuser, so `CREATE EXTENSION vector` works."""
    return postgres_server.new_database()
