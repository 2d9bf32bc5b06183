"""One schema of a PostgreSQL database.

Settings are made for each transaction and nothing is prepared, so that a pooler may stand between.
"""

import os
import re
import time
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote, unquote
from weakref import WeakSet

import psycopg
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict

from tierscope_core.errors import Refused, SourceError
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.databases import Database
from tierscope_core.kit.layouts import NoTables, TableLayout

CONNECT_SECONDS = 4
LOCK_SECONDS = 2.0
_GRACE_SECONDS = 2
_VACUUM_SECONDS = 3600
_IDLE_IN_A_WRITE_SECONDS = 30
_ROWS_IN_A_QUERY = 2000
_LOOPBACK = {"127.0.0.1", "::1"}
_NO_PERMISSION, _READ_ONLY, _TIMED_OUT, _LOCKED, _DEADLOCK = "42501", "25006", "57014", "55P03", "40P01"

# Unlike information_schema, the catalog also shows the tables that the user may not read.
_COLUMNS = """
    SELECT n.nspname, c.relname, array_agg(a.attname::text)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid
    WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND a.attnum > 0 AND NOT a.attisdropped
      AND n.nspname NOT IN ('pg_catalog', 'information_schema')
    GROUP BY 1, 2"""
STATEMENT_SECONDS = 6.0

_OPEN: "WeakSet[PostgresDatabase]" = WeakSet()

_QUERY = re.compile(r"\?(?=\w+=|$)")
_ALIASES = {"ssl": "sslmode", "currentSchema": "schema", "search_path": "schema"}
_SSL_MODES = {"true": "require", "false": "disable"}


class PostgresAddress(NamedTuple):
    shown: str
    """Without the user, the password and the parameters."""
    libpq: dict[str, str]
    """What it leaves out, libpq takes from its variables and files."""
    schema: str | None
    timeout: float


class _Connection(psycopg.Connection[Any]):
    """A server that hangs cannot enforce its own timeouts, so silence ends the connection from here."""

    patience: float = CONNECT_SECONDS

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._impatient(gen), *args, **kwargs)

    def _impatient(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        heard, ready = time.monotonic(), None
        while True:
            try:
                ready = yield steps.send(ready)
            except StopIteration as done:
                return done.value
            if ready:
                heard = time.monotonic()
            elif time.monotonic() - heard > self.patience:
                self.pgconn.finish()
                raise psycopg.OperationalError(f"the server did not answer for {self.patience:g} s")


class PostgresDatabase(Database):
    dialect = "postgres"

    def __init__(self, url: str, layout: TableLayout) -> None:
        self._layout = layout
        self._address = address = _parse(url)
        self.location = address.shown
        self._search_path = ""
        self._engine = sa.create_engine(
            "postgresql+psycopg://",
            creator=lambda: _connect(address),
            pool_size=2,
            max_overflow=-1,
            hide_parameters=True,
            use_native_hstore=False,
        )
        try:
            self._survey()
        except BaseException:
            self.close()
            raise
        _OPEN.add(self)
        self.residue = (
            f"{self.location}: the server may still hold the old text in its write-ahead log, in replicas, "
            "backups and logs, and in dead rows or free space until VACUUM FULL rewrites the tables.",
        )

    def fetch(self, query: sa.Executable) -> Sequence[Any]:
        with self._transaction(read_only=True) as connection:
            return connection.execute(query).all()

    def require_writable(self, tables: Collection[str]) -> None:
        if self.fetch(sa.select(sa.func.pg_is_in_recovery()))[0][0]:
            raise Refused(f"{self.location} is a read-only replica. Connect to the primary to write.")
        for table in self._present(tables):
            rights = (
                sa.func.has_table_privilege(_quoted(table), right) for right in ("INSERT", "UPDATE", "DELETE")
            )
            if not all(self.fetch(sa.select(*rights))[0]):
                raise Refused(
                    f"{self.location} is read-only for this user. "
                    f"Connect as one who may INSERT, UPDATE and DELETE in {table}."
                )

    @contextmanager
    def writing(self, tables: Collection[str]) -> Iterator[sa.Connection]:
        with self._transaction(read_only=False) as connection:
            if _cluster(connection) != self._cluster:
                raise Refused(f"Another server now answers at {self.location}.")
            # Row locks would not keep the agent from adding a row meanwhile.
            connection.exec_driver_sql(
                f"LOCK {', '.join(map(_quoted, self._present(tables)))} IN SHARE ROW EXCLUSIVE MODE"
            )
            yield connection
            connection.commit()

    def revision(self) -> str:
        """Says which transactions have ended. Unlike the WAL position, it moves as rows become visible."""
        query = sa.text(
            "SELECT txid_current_snapshot() || '@' || extract(epoch FROM pg_postmaster_start_time())"
        )
        return str(self.fetch(query)[0][0])

    def size(self) -> int:
        sizes = map(sa.func.pg_total_relation_size, map(_quoted, self._layout.written_tables(self.columns)))
        return int(sum(self.fetch(sa.select(*sizes))[0]))

    def compact(self, tables: Collection[str]) -> int:
        """Not VACUUM FULL, which would stop the agent. The server skips another user's table."""
        before = self.size()
        with self._explained(), _connect(self._address) as connection:
            connection.patience = _VACUUM_SECONDS
            for table in self._present(tables):
                name = psycopg.sql.Identifier(self._schema, table)
                connection.execute(psycopg.sql.SQL("VACUUM (SKIP_LOCKED) {}").format(name))
        return max(0, before - self.size())

    def foreign_tables_holding(self, forgetting: Forgetting) -> list[str]:
        places = []
        # Another library's tables in the same schema are searched by their own backend.
        neighbours = (each for each in list(_OPEN) if each._place == self._place)
        known = {table for each in (self, *neighbours) for table in each._layout.written_tables(each.columns)}
        for table in sorted(self.columns.keys() - known):
            place = f"{self.location}: the table {table}, which tierscope does not write to"
            try:
                if self._holds(table, forgetting):
                    places.append(place)
            except SourceError:
                places.append(f"{place} and could not search")
        return places

    def close(self) -> None:
        _OPEN.discard(self)
        self._engine.dispose()

    def _holds(self, table: str, forgetting: Forgetting) -> bool:
        if table in self._layout.bookkeeping_tables:
            return False
        query = sa.select(sa.text("*")).select_from(sa.table(table))
        deadline = time.monotonic() + self._address.timeout
        with (
            self._transaction(read_only=True) as connection,
            connection.execute(query.execution_options(yield_per=_ROWS_IN_A_QUERY)) as rows,
        ):
            for row in rows:
                if forgetting.is_in_row(row):
                    return True
                if time.monotonic() > deadline:
                    raise SourceError(f"{table} is too large to search.")
        return False

    def _present(self, tables: Collection[str]) -> list[str]:
        return [table for table in tables if table in self._layout.written_tables(self.columns)]

    def _survey(self) -> None:
        schemas: dict[str, dict[str, set[str]]] = {}
        with self._transaction(read_only=True) as connection:
            for schema, table, columns in connection.exec_driver_sql(_COLUMNS):
                schemas.setdefault(schema, {})[table] = set(columns)
            path = connection.exec_driver_sql("SELECT current_schemas(false)::text[]").scalar_one()
            self._cluster = _cluster(connection)
            info = _driver(connection).info
            host, port, name = info.host, info.port, quote(info.dbname, safe="")
        wanted = self._address.schema
        # As in SQL, a name without quotes may stand for its lower case.
        self._schema = self._choose(
            schemas, [wanted, wanted.lower()] if wanted else [*path, *self._layout.default_schemas]
        )
        self.columns = schemas[self._schema]
        self._place = host, port, name, self._schema
        # The rest of the path stays, for the types of extensions such as pgvector.
        self._search_path = ",".join(map(_quoted, (self._schema, *path)))
        rest = f":{port}/{name}" + ("" if self._schema == "public" else f"?schema={quote(self._schema)}")
        rest += f"#{self._layout.label}" if self._layout.label else ""
        spelled = f"[{host}]" if ":" in host else quote(host, safe="")
        self.location = f"postgresql://{spelled}{rest}"
        # The identity needs both the address and the server's number. Through a tunnel, different servers
        # share an address, and a restored backup has the number of its original.
        here = host in _LOOPBACK or host.startswith("/")
        self.identity = f"postgresql://{'localhost' if here else spelled.lower()}{rest} ({self._cluster})"

    def _choose(self, schemas: dict[str, dict[str, set[str]]], path: Sequence[str]) -> str:
        usable = sorted(name for name, tables in schemas.items() if self._layout.written_tables(tables))
        if chosen := next((name for name in path if name in usable), None):
            return chosen
        for name in path:
            if why := self._layout.why_unreadable(schemas.get(name, {})):
                raise SourceError(f"{self.location}: {why}")
        where = f"the schema {path[0]}" if path else "the search path"
        raise NoTables(self.location, where, [*map(quote, usable)])

    @contextmanager
    def _transaction(self, *, read_only: bool) -> Iterator[sa.Connection]:
        patience = self._address.timeout + _GRACE_SECONDS
        with self._explained(writing=not read_only), self._engine.connect() as connection:
            begin = partial(
                connection.exec_driver_sql,
                self._opening(read_only),
                execution_options={"no_parameters": True},
            )
            # The opening also tests a connection from the pool, which saves each query a round trip.
            try:
                begin()
            except sa.exc.DBAPIError as error:
                if not error.connection_invalidated:
                    raise
                connection.rollback()
                begin()
            driver = _driver(connection)
            driver.patience = patience
            yield connection
            driver.patience = _GRACE_SECONDS

    def _opening(self, read_only: bool) -> str:
        """The statements that begin a transaction, to be sent as one message."""
        seconds = {"statement_timeout": self._address.timeout}
        if not read_only:
            # The agent waits behind our lock, so a stalled tierscope must not keep it.
            seconds |= {
                "lock_timeout": LOCK_SECONDS,
                "idle_in_transaction_session_timeout": _IDLE_IN_A_WRITE_SECONDS,
            }
        settings = {name: str(round(value * 1000)) for name, value in seconds.items()}
        # Compiling a query takes longer than any of ours runs.
        settings |= {"jit": "off"} | ({"search_path": self._search_path} if self._search_path else {})
        # A write must see what was committed while it waited for its lock.
        begin = f"BEGIN ISOLATION LEVEL READ COMMITTED{' READ ONLY' if read_only else ''}"
        return "; ".join([begin, *(f"SET LOCAL {name} = {value}" for name, value in settings.items())])

    @contextmanager
    def _explained(self, *, writing: bool = False) -> Iterator[None]:
        """The driver's error is not chained: a traceback could show what the connection was given."""
        try:
            yield
        except (sa.exc.DBAPIError, psycopg.Error) as error:
            cause = getattr(error, "orig", error)
            state = getattr(cause, "sqlstate", None)
            message = f"{self.location}: {self._cause(cause, state)}"
            # Where the server itself reports an error, it has rolled back.
            if writing and state in (_NO_PERMISSION, _READ_ONLY, _TIMED_OUT, _LOCKED, _DEADLOCK):
                raise Refused(message) from None
            raise SourceError(message) from None

    def _cause(self, error: Exception, state: str | None) -> str:
        said = (
            str(error).strip().partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip(" .")
        )
        if state == _TIMED_OUT:
            return (
                f"the server took more than {self._address.timeout:g} s to answer. "
                "Try again, or allow more with ?timeout=SECONDS in the URL."
            )
        if state in (_LOCKED, _DEADLOCK):
            return "the tables are locked by another transaction. Try again when it has finished."
        if state == _NO_PERMISSION:
            return f"{said}. Reading needs USAGE on the schema and SELECT on its tables."
        if state == "42P01":
            return f"{said}. Was it dropped, or does the user lack USAGE on the schema?"
        if "password" in said:
            return f"{said}. Check the user, and set PGPASSWORD or use ~/.pgpass."
        if isinstance(error, psycopg.OperationalError):
            return f"{said}. Check the URL, and that the server is running and can be reached."
        return f"{said}."


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _connect(address: PostgresAddress) -> _Connection:
    options: dict[str, Any] = {"fallback_application_name": "tierscope", "client_encoding": "utf8"}
    if "PGCONNECT_TIMEOUT" not in os.environ:
        options["connect_timeout"] = CONNECT_SECONDS
    return _Connection.connect(
        psycopg.conninfo.make_conninfo(**options | address.libpq), prepare_threshold=None, autocommit=True
    )


def _driver(connection: sa.Connection) -> _Connection:
    driver = connection.connection.driver_connection
    assert isinstance(driver, _Connection)
    return driver


def _cluster(connection: sa.Connection) -> str:
    """The server's system identifier and the database's oid."""
    number = connection.exec_driver_sql(
        "SELECT oid FROM pg_database WHERE datname = current_database()"
    ).scalar()
    # Some hosted servers hide the system identifier.
    with suppress(sa.exc.ProgrammingError, sa.exc.NotSupportedError), connection.begin_nested():
        server = connection.exec_driver_sql("SELECT system_identifier FROM pg_control_system()").scalar()
        return f"{server}/{number}"
    return str(number)


def _parse(url: str) -> PostgresAddress:
    """Read a URL as people write it, for libpq, SQLAlchemy, asyncpg or Prisma.

    libpq's errors quote the URL, so it is given only the part that holds no secret.
    """
    rest, query = [*_QUERY.split(url.strip().partition("://")[2], maxsplit=1), ""][:2]
    credentials, _, place = rest.rpartition("@")
    place = place.partition("#")[0]  # as in a location that `status` showed
    shown = f"postgresql://{place}"
    try:
        # What follows a colon and is no port may be a password that lacks its host.
        if "?" in place or re.search(r":\d*[^\d,]", re.sub(r"\[.*?]|/.*", "", place)):
            raise ValueError
        libpq = {key: str(value) for key, value in conninfo_to_dict(shown).items()}
    except (psycopg.Error, ValueError):
        raise SourceError(
            "The PostgreSQL URL cannot be read. Write it like postgresql://USER@HOST:5432/DATABASE, "
            "and put the password in PGPASSWORD."
        ) from None
    user, _, password = credentials.partition(":")
    pairs = [("user", user), ("password", password), *(pair.partition("=")[::2] for pair in query.split("&"))]
    libpq.update({_ALIASES.get(key, key): unquote(value) for key, value in pairs if value})
    if "sslmode" in libpq:
        libpq["sslmode"] = _SSL_MODES.get(libpq["sslmode"].lower(), libpq["sslmode"])
    if "options" in libpq:
        # A form encoder writes the space of "-c search_path=x" as a plus.
        libpq["options"] = re.sub(r"(?<=-c)\+|\+(?=-c)", " ", libpq["options"])
    schema, timeout = libpq.pop("schema", None), libpq.pop("timeout", str(STATEMENT_SECONDS))
    schema = schema and schema.partition("#")[0]
    if not re.fullmatch(r"\d{1,5}(\.\d+)?", timeout) or float(timeout) < 0.01:
        raise SourceError(f"{shown}: timeout must be a number of seconds, such as timeout=30.")
    return PostgresAddress(shown, libpq, schema, float(timeout))
