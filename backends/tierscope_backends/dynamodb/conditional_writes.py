"""One conditional write to one item."""

from typing import Any

from tierscope_backends.dynamodb.items import Item, for_driver, from_driver, same
from tierscope_backends.dynamodb.table import ConditionFailed, DynamoTable, Rejected
from tierscope_core.errors import Incomplete, SourceError
from tierscope_core.kit.row_writer import RowEdit

_MOST_COMPARED = 120
"""An expression may have 300 operators and 4 KB."""


class ItemEdit(RowEdit[Item], frozen=True):
    key: Item
    owner: str | None


def write(table: DynamoTable, edit: ItemEdit) -> bool:
    """Return False, and leave the item as it was, if it is not `edit.before`."""
    try:
        if edit.before is None:
            _put(table, edit.after or {})
        elif edit.after is None:
            return _delete(table, edit.key, edit.before)
        else:
            _update(table, edit.key, edit.before, edit.after)
    except ConditionFailed:
        # The driver may have repeated a call that had already succeeded.
        try:
            return same(table.get(edit.key), edit.after)
        except Rejected as error:
            raise SourceError(str(error)) from None  # it was the read that failed, not the write
    return True


def _put(table: DynamoTable, item: Item) -> None:
    table.call(
        "put_item",
        Item=for_driver(item),
        ConditionExpression="attribute_not_exists(#key)",
        ExpressionAttributeNames={"#key": table.partition_key},
    )


def _delete(table: DynamoTable, key: Item, before: Item) -> bool:
    answer = table.call("delete_item", Key=for_driver(key), ReturnValues="ALL_OLD", **_unchanged(before, key))
    if same(deleted := from_driver(answer["Attributes"]), before):
        return True
    # A condition cannot rule out a new attribute, so an item that had got one is put back.
    try:
        _put(table, deleted)
    except SourceError as error:
        raise Incomplete(
            f"{table.id_of(key)} changed as it was deleted, and was not put back. {error}"
        ) from None
    return False


def _update(table: DynamoTable, key: Item, before: Item, after: Item) -> None:
    changed = [name for name in before | after if before.get(name) != after.get(name)]
    arguments = _unchanged(before, [*key, *changed])
    sets, removals = [], []
    for number, name in enumerate(changed):
        arguments["ExpressionAttributeNames"][f"#c{number}"] = name
        if name not in before:
            arguments["ConditionExpression"] += f" AND attribute_not_exists(#c{number})"
        if name in after:
            arguments["ExpressionAttributeValues"] |= for_driver({f":c{number}": after[name]})
            sets.append(f"#c{number} = :c{number}")
        else:
            removals.append(f"#c{number}")
    clauses = [f"{verb} {', '.join(parts)}" for verb, parts in (("SET", sets), ("REMOVE", removals)) if parts]
    table.call("update_item", Key=for_driver(key), UpdateExpression=" ".join(clauses), **arguments)


def _unchanged(item: Item, foremost: Item | list[str]) -> dict[str, Any]:
    names = sorted(item, key=lambda name: name not in foremost)[:_MOST_COMPARED]
    return {
        "ConditionExpression": " AND ".join(f"#a{at} = :a{at}" for at in range(len(names))),
        "ExpressionAttributeNames": {f"#a{at}": name for at, name in enumerate(names)},
        "ExpressionAttributeValues": for_driver({f":a{at}": item[name] for at, name in enumerate(names)}),
    }
