"""Items stay in DynamoDB's typed JSON, with bytes in base64, so that writing one back loses nothing."""

from base64 import b64decode, b64encode
from collections.abc import Callable
from decimal import Decimal
from typing import Any

Value = dict[str, Any]
"""One type's tag and its content, such as {"N": "1.5"}."""
Item = dict[str, Value]


def from_driver(item: Item) -> Item:
    return {name: _recoded(value, lambda raw: b64encode(raw).decode()) for name, value in item.items()}


def for_driver(item: Item) -> Item:
    return {name: _recoded(value, b64decode) for name, value in item.items()}


def same(one: Item | None, other: Item | None) -> bool:
    """Numbers are compared by value, since DynamoDB respells them: 1.50 comes back as 1.5."""
    if one is None or other is None:
        return one is other
    return _recoded({"M": one}, str, Decimal) == _recoded({"M": other}, str, Decimal)


def plain(item: Item) -> dict[str, Any]:
    """By name, since DynamoDB gives attributes in no set order."""
    return {name: _plain(item[name]) for name in sorted(item)}


def searchable(item: Item) -> list[Any]:
    """Its plain data, and its bytes, which `plain` shows as base64."""
    raw: list[bytes] = []
    for value in item.values():
        _recoded(value, lambda text: raw.append(b64decode(text)) or text)  # type: ignore[func-returns-value]
    return [plain(item), raw]


def _recoded(value: Value, recode: Callable[[Any], Any], number: Callable[[str], Any] = str) -> Value:
    """Sets are sorted, so that equal items compare equal."""
    [(tag, content)] = value.items()
    match tag:
        case "B":
            content = recode(content)
        case "BS":
            content = sorted(map(recode, content))
        case "N":
            content = number(content)
        case "NS":
            content = sorted(map(number, content))
        case "SS":
            content = sorted(content)
        case "L":
            content = [_recoded(each, recode, number) for each in content]
        case "M":
            content = {name: _recoded(each, recode, number) for name, each in content.items()}
    return {tag: content}


def _plain(value: Value) -> Any:
    [(tag, content)] = value.items()
    match tag:
        case "N":
            return _number(content)
        case "NS":
            return [_number(each) for each in content]
        case "L":
            return [_plain(each) for each in content]
        case "M":
            return plain(content)
        case "NULL":
            return None
    return content


def _number(text: str) -> int | float | str:
    """It stays text where a float would lose digits."""
    number = Decimal(text)
    if number == number.to_integral_value():
        return int(number)
    return float(text) if Decimal(repr(float(text))) == number else text
