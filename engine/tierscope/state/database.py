"""`state.db`, the one SQLite file that holds tierscope's own state."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from tierscope.state.schema import FORMAT_VERSION, metadata
from tierscope_core.errors import SourceError
from tierscope_core.kit.sqlite import explain
from tierscope_core.util.disk import FULL, lacks_room

_BUSY_SECONDS = 60


class StateDatabase:
    """The first write creates the file, so that read-only commands leave nothing behind."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.path = home / "state.db"
        self._engine = sa.create_engine("sqlite://", creator=self._connect, poolclass=sa.NullPool)

    @property
    def exists(self) -> bool:
        """False for an empty file too, which a first write leaves if the disk is full."""
        try:
            return self.path.exists() and self.path.stat().st_size > 0
        except OSError as error:
            raise SourceError(
                f"{self.path}: {error.strerror}. Run as the user who owns it, or set TIERSCOPE_HOME."
            ) from error

    def make_home(self) -> None:
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                os.close(os.open(self.path, os.O_CREAT, 0o600))
        except OSError as error:
            raise self.unwritable(error) from error

    def unwritable(self, error: OSError) -> SourceError:
        if lacks_room(error):
            return self._failure(f"{self.home}: {FULL}")
        return SourceError(
            f"{self.home}: {error.strerror}. Nothing is written without the journal there. "
            "Set TIERSCOPE_HOME to a folder that you can write."
        )

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[sa.Connection]:
        self.make_home()
        with self._connection() as connection:
            self._prepare(connection)
            connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection
            connection.commit()

    def vacuum(self) -> None:
        with self._connection() as connection:
            connection.exec_driver_sql("VACUUM")

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            raise self._failure(explain(self.path, error.orig or error)) from error

    def _failure(self, cause: object) -> SourceError:
        """On a full disk, suggest another home: the write may be the one that would free space."""
        elsewhere = " Or set TIERSCOPE_HOME to a folder on another disk." if FULL in str(cause) else ""
        return SourceError(f"{cause}{elsewhere}")

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None)
        connection.executescript("PRAGMA secure_delete=ON; PRAGMA foreign_keys=ON; PRAGMA synchronous=EXTRA")
        return connection

    def _prepare(self, connection: sa.Connection) -> None:
        version = connection.exec_driver_sql("PRAGMA user_version").scalar_one()
        if version > FORMAT_VERSION:
            raise SourceError(f"{self.path} was written by a newer tierscope (format {version}). Upgrade it.")
        if version == 0:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            metadata.create_all(connection)
            connection.exec_driver_sql(f"PRAGMA user_version={FORMAT_VERSION}")
            connection.commit()
