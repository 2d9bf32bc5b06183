"""The calls to one table, with their failures put into words."""

import re
from base64 import b64decode
from collections.abc import Iterator
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

import boto3
from botocore import exceptions
from botocore.config import Config

from tierscope_backends.dynamodb import retries
from tierscope_backends.dynamodb.items import Item, Value, for_driver, from_driver
from tierscope_core.errors import SourceError
from tierscope_core.safety.secrets import mask

_FORM = "Write it like dynamodb://TABLE?region=eu-west-1, with endpoint=URL or profile=NAME if need be."
_OPTIONS = {"region": "region", "endpoint": "endpoint", "endpoint_url": "endpoint", "profile": "profile"}
_CONFIG = Config(connect_timeout=3, read_timeout=5, retries={"mode": "standard", "total_max_attempts": 3})
_MOST_KEY_BYTES = 2048
_ADVICE = {
    "ResourceNotFoundException": "There is no such table. Check its name and the region.",
    "AccessDeniedException": "These credentials lack the permission dynamodb:{action}.",
    "UnrecognizedClientException": "AWS does not know these credentials. Check AWS_PROFILE or the keys.",
    "InvalidSignatureException": "AWS rejects the signature. Check the secret key and this machine's clock.",
    "ExpiredTokenException": "The credentials have expired. Sign in again.",
}
_BUSY = "{action} is still throttled or blocked after many tries ({code}). Try later, or raise its capacity."


class Rejected(SourceError):
    """DynamoDB answered that it did not carry out the call."""


class Busy(Rejected):
    """The same call may succeed later."""


class ConditionFailed(Rejected):
    """The item is not as the write expected."""


class DynamoTable:
    def __init__(self, url: str) -> None:
        self.name, options = _parsed(url)
        self.location = f"dynamodb://{self.name}"
        try:
            session = boto3.Session(profile_name=options.get("profile"), region_name=options.get("region"))
            self._client = session.client("dynamodb", endpoint_url=options.get("endpoint"), config=_CONFIG)
        except exceptions.NoRegionError:
            raise SourceError(
                f"{self.location}: no region is set. Add ?region=eu-west-1, or set AWS_DEFAULT_REGION."
            ) from None
        except (exceptions.BotoCoreError, ValueError) as error:
            raise SourceError(f"{self.location}: {_without_passwords(str(error))}. {_FORM}") from None
        self._client.meta.events.register_first("needs-retry.dynamodb", retries.delay)
        endpoint = _without_passwords(self._client.meta.endpoint_url).rstrip("/")
        self.location += f"?region={self._client.meta.region_name}"
        if not endpoint.endswith(".amazonaws.com"):
            self.location += f"&endpoint={endpoint}"
        described = self.describe()
        self.identity: str = self.location + " " + described.get("TableArn", "")
        """It includes the ARN, since another account may have a table of the same name."""
        types = {each["AttributeName"]: each["AttributeType"] for each in described["AttributeDefinitions"]}
        schema = sorted(described["KeySchema"], key=lambda key: key["KeyType"] != "HASH")
        self.keys: dict[str, str] = {key["AttributeName"]: types[key["AttributeName"]] for key in schema}
        """The type of the partition key, then of the sort key if there is one."""
        self.partition_key = next(iter(self.keys))

    def describe(self) -> dict[str, Any]:
        return dict(self.call("describe_table")["Table"])

    def scan(self, limit: int) -> tuple[list[Item], bool]:
        """Up to `limit` items, and whether the table has more. One more is read to tell."""
        items = list(self._pages("scan", limit + 1))
        return items[:limit], len(items) > limit

    def query(self, partition: Value, *, only_last: bool = False) -> list[Item]:
        return list(
            self._pages(
                "query",
                1 if only_last else None,
                KeyConditionExpression="#key = :key",
                ExpressionAttributeNames={"#key": self.partition_key},
                ExpressionAttributeValues=for_driver({":key": partition}),
                ScanIndexForward=not only_last,
            )
        )

    def get(self, key: Item) -> Item | None:
        item = self.call("get_item", Key=for_driver(key), ConsistentRead=True).get("Item")
        return from_driver(item) if item else None

    def id_of(self, item: Item) -> str:
        """The keys' values, joined by a slash."""
        return "/".join(re.sub("[/%]", lambda m: quote(m[0], ""), item[n][t]) for n, t in self.keys.items())

    def key_named(self, id: str) -> Item | None:
        """None if no item can have this id."""
        parts = id.split("/")
        key = {name: self.typed(name, unquote(part)) for name, part in zip(self.keys, parts, strict=False)}
        valid = {name: value for name, value in key.items() if value}
        return valid if len(valid) == len(parts) == len(self.keys) else None

    def typed(self, key: str, text: str) -> Value | None:
        """The text as a value of this key, if it can be one."""
        tag = self.keys[key]
        try:
            if tag == "B":
                b64decode(text, validate=True)
            elif tag == "N" and not (re.fullmatch(r"-?[0-9.]{1,38}", text) and Decimal(text).is_finite()):
                return None
            return {tag: text} if 0 < len(text.encode()) <= _MOST_KEY_BYTES else None
        except (ValueError, ArithmeticError):
            return None

    def call(self, action: str, **arguments: Any) -> dict[str, Any]:
        try:
            return dict(getattr(self._client, action)(TableName=self.name, **arguments))
        except exceptions.ClientError as error:
            raise self._answered(error) from None
        except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError):
            raise SourceError(
                f"{self.location}: no AWS credentials were found. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY."
            ) from None
        except (exceptions.ConnectionError, exceptions.HTTPClientError):
            raise SourceError(
                f"{self.location}: cannot reach DynamoDB. Check the endpoint, the region and the network."
            ) from None
        except exceptions.BotoCoreError as error:
            raise SourceError(f"{self.location}: {_without_passwords(str(error))}") from None

    def close(self) -> None:
        self._client.close()

    def _pages(self, action: str, limit: int | None, **arguments: Any) -> Iterator[Item]:
        """Only a missing `LastEvaluatedKey` ends a reading: an empty page can have a successor."""
        while limit is None or limit > 0:
            page = self.call(action, ConsistentRead=True, **arguments, **({"Limit": limit} if limit else {}))
            yield from map(from_driver, page["Items"])
            if "LastEvaluatedKey" not in page:
                return
            arguments["ExclusiveStartKey"] = page["LastEvaluatedKey"]
            limit = limit and limit - len(page["Items"])

    def _answered(self, error: exceptions.ClientError) -> SourceError:
        code, said = (error.response.get("Error", {}).get(part, "") for part in ("Code", "Message"))
        advice = _BUSY if code in retries.BUSY else _ADVICE.get(code, "")
        advice = advice.format(action=error.operation_name, code=code)
        message = (
            f"{self.location}: {advice or f'{error.operation_name} failed ({code}). {mask(said[:300])}'}"
        )
        if code == "ConditionalCheckFailedException":
            return ConditionFailed(message)
        if error.response.get(retries.IN_DOUBT):
            return SourceError(message)
        return Busy(message) if code in retries.BUSY else Rejected(message)


def _parsed(url: str) -> tuple[str, dict[str, str]]:
    """No part of the URL is quoted in an error, since a mistaken one may hold a secret."""
    name, _, query = url.partition("://")[2].partition("?")
    if not re.fullmatch(r"[\w.-]{3,255}/?", name, re.ASCII):
        raise SourceError(f"This DynamoDB URL names no table: 3 to 255 letters, digits, _ . or -. {_FORM}")
    options = {key.lower(): value for key, value in parse_qsl(query, keep_blank_values=True)}
    for key, value in options.items():
        # If a mistyped or empty endpoint were ignored, the calls would go to AWS itself.
        if key not in _OPTIONS or not value:
            fault = "has no value" if key in _OPTIONS else "is not an option"
            raise SourceError(f'dynamodb://{name}: "{mask(key)}" {fault}. {_FORM}')
    return name.rstrip("/"), {_OPTIONS[key]: value for key, value in options.items()}


def _without_passwords(text: str) -> str:
    return mask(re.sub(r"(?<=://)[^/\s]*@", "", text))
