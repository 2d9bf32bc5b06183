"""Event logs in DynamoDB tables: `dynamodb://TABLE?region=…&endpoint=…`."""

from importlib.util import find_spec

from tierscope_core.backend import Store
from tierscope_core.errors import SourceError
from tierscope_core.settings import Settings


def attach(source: str, settings: Settings) -> Store | None:
    if not source.lower().startswith("dynamodb://"):
        return None
    if find_spec("boto3") is None:
        raise SourceError("Reading DynamoDB needs its driver: pip install 'tierscope[dynamodb]'")
    from tierscope_backends.dynamodb.store import DynamoStore
    from tierscope_backends.dynamodb.table import DynamoTable

    return DynamoStore(DynamoTable(source), settings)
