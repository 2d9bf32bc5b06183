"""Graphiti on FalkorDB, through FalkorDB's own client: Graphiti's driver builds indexes on opening."""

import re
from importlib.util import find_spec

from tierscope_core.backend import Store
from tierscope_core.errors import SourceError
from tierscope_core.settings import Settings


def attach(source: str, settings: Settings) -> Store | None:
    if not re.match(r"(falkor|falkordb|redis)s?://", source, re.IGNORECASE):
        return None
    if find_spec("falkordb") is None:
        raise SourceError("Reading Graphiti needs FalkorDB's client: pip install 'tierscope[graphiti]'")

    from tierscope_backends.graphiti.address import parse_address
    from tierscope_backends.graphiti.store import GraphitiStore

    return GraphitiStore(parse_address(source))
