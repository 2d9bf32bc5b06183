"""The connection. A broken one is made again at the next call, and no command is ever sent twice."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

import redis
from falkordb import Graph  # type: ignore[import-untyped]
from redis.backoff import NoBackoff
from redis.retry import Retry

from tierscope_backends.graphiti.address import FalkorAddress
from tierscope_core.errors import SourceError

_NO_GROUP = ("", "_", "\\_")
"""What Graphiti stores when the application names none."""
_GROUPS = """
MATCH (p:Episodic) RETURN DISTINCT coalesce(p.group_id, '') AS id
UNION MATCH ()-[e:RELATES_TO]->() RETURN DISTINCT coalesce(e.group_id, '') AS id
"""
ANSWER_SECONDS = 4
QUERY_SECONDS = 30
PAGE = 5000

Rows = list[list[Any]]


@dataclass(frozen=True)
class Group:
    """One of Graphiti's partitions. It is one owner, one collection and one thread."""

    name: str
    graph: str
    id: str

    @property
    def owner(self) -> str | None:
        return None if self.id in _NO_GROUP else self.id


class Unanswered(SourceError):
    """The command may or may not have been carried out."""


class FalkorServer:
    def __init__(self, address: FalkorAddress) -> None:
        self.location = address.location
        self._graph = address.graph
        # Every reading starts with `version`, so a frozen server is noticed long before a query times out.
        self._prompt = _client(address, ANSWER_SECONDS)
        self._patient = _client(address, QUERY_SECONDS + ANSWER_SECONDS)
        self._milliseconds: int | None = QUERY_SECONDS * 1000
        self._groups: tuple[object, list[Group]] = None, []

    def version(self) -> tuple[object, ...]:
        """The server counts its writes since it last saved."""
        with self._explained():
            info: Any = self._prompt.info()
        return info["run_id"], info["rdb_last_save_time"], info["rdb_changes_since_last_save"]

    def graphs(self) -> list[str]:
        with self._explained():
            names: list[str] = sorted(self._prompt.execute_command("GRAPH.LIST"))  # type: ignore[no-untyped-call]
        if self._graph is None:
            return names
        if self._graph not in names:
            there = ", ".join(names[:20]) + ", …" * (len(names) > 20) or "none"
            raise SourceError(f'{self.location}: no graph is named "{self._graph}". There are: {there}.')
        return [self._graph]

    def groups(self) -> list[Group]:
        """Sorted by name. If several graphs hold a group, it is called `graph/group` in all but its own."""
        version, kept = self.version(), self._groups
        if kept[0] != version:
            found = [(graph, str(id)) for graph in self.graphs() for [id] in self.read(graph, _GROUPS)]
            graphs_holding = Counter(id for _, id in found)
            groups = [
                Group(id if id == graph or (id and graphs_holding[id] == 1) else f"{graph}/{id}", graph, id)
                for graph, id in found
            ]
            kept = self._groups = version, sorted(groups, key=lambda group: group.name)
        return kept[1]

    def group_named(self, name: str) -> Group | None:
        return next((group for group in self.groups() if group.name == name), None)

    def read(self, graph: str, query: str, **values: object) -> Rows:
        with self._explained():
            try:
                # A server's own default is often one second, too short for a large graph.
                result = Graph(self._patient, graph).ro_query(query, values, self._milliseconds)
            except redis.ResponseError as error:
                if "TIMEOUT_MAX" not in str(error):
                    raise
                self._milliseconds = None
                result = Graph(self._patient, graph).ro_query(query, values)
        return list(result.result_set)

    def pages(self, graph: str, query: str, **values: object) -> Iterator[Rows]:
        """For a query that orders by its first column and takes `$after` and `$page`.

        It must compare `toString(key) > $after`: a range read from FalkorDB's index misses rows.
        """
        after = ""
        # A short page is not the last: the server may cap its answers.
        while rows := self.read(graph, query, after=after, page=PAGE, **values):
            yield rows
            after = rows[-1][0]

    def rows(self, graph: str, query: str, **values: object) -> Iterator[list[Any]]:
        return chain.from_iterable(self.pages(graph, query, **values))

    def write(self, graph: str, query: str, **values: object) -> Rows:
        """Check first that the graph exists: unlike `read`, this would create it."""
        with self._explained():
            return list(Graph(self._patient, graph).query(query, values).result_set)

    def close(self) -> None:
        self._prompt.close()
        self._patient.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        at = self.location
        try:
            yield
        except redis.AuthenticationError:
            raise SourceError(
                f"{at}: the login was refused. Set FALKORDB_PASSWORD, and FALKORDB_USERNAME if it needs one."
            ) from None
        except redis.exceptions.NoPermissionError as error:
            raise SourceError(
                f"{at}: {error}. Reading needs INFO, GRAPH.LIST and GRAPH.RO_QUERY; writing, GRAPH.QUERY."
            ) from None
        except redis.ResponseError as error:
            if "unknown command" in str(error).lower():
                raise SourceError(
                    f"{at}: this is a Redis without the FalkorDB module. Check the host and the port."
                ) from None
            raise SourceError(f"{at}: FalkorDB answered: {error}") from None
        except (redis.RedisError, OSError) as error:
            raise Unanswered(
                f"{at}: no answer from FalkorDB ({str(error).rstrip('.')}). "
                "Check that it runs there, and whether it needs TLS (falkors://)."
            ) from None
        except UnicodeError:
            raise SourceError(f"{at}: a name is not UTF-8, or is no host name. Check its spelling.") from None


def _client(address: FalkorAddress, seconds: int) -> redis.Redis:
    options: dict[str, Any] = address.options
    return redis.Redis(
        host=address.host,
        port=address.port,
        ssl=address.tls,
        ssl_check_hostname=True,
        socket_connect_timeout=ANSWER_SECONDS,
        socket_timeout=seconds,
        retry=Retry(NoBackoff(), 0),
        protocol=2,
        decode_responses=True,
        encoding_errors="replace",
        **options,
    )
