"""A fix as the command that makes the same write. The engine finds this through an entry point."""

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tierscope import Fix

_COMMANDS = {
    "threads.remove": "threads edit",
    "threads.edit_state": "threads edit",
    "facts.delete_where": "facts delete",
}
_FLAGS = {"new_id": "--as"}


def command_line(fix: "Fix", sources: Sequence[str], settings: str | None) -> str:
    """`sources` and `settings` are those that the user named, which the command must name again."""
    arguments, ids = dict(fix.arguments), list[str]()
    stored: Mapping[str, Any] = {}
    if isinstance(fix.target, str):
        ids = [] if fix.call == "facts.add" else [fix.target]
        arguments = arguments if ids else {"collection": fix.target, **arguments}
    elif fix.target:
        facts = fix.target if isinstance(fix.target, tuple) else (fix.target,)
        ids, arguments = [fact.id for fact in facts], {"collection": facts[0].collection, **arguments}
        stored = facts[0].metadata or {}
    metadata = arguments.pop("metadata", None) or {}
    if query := arguments.pop("query", None):
        arguments = {"expired": True, "collection": query.collection}
    if "duration" in arguments:
        ids.append(arguments.pop("duration"))
    options = [word for name, value in arguments.items() for word in _option(name, value)]
    options += [word for key, value in metadata.items() for word in _setting(key, value, stored.get(key))]
    options += ["--remove"] * (fix.call == "threads.remove")
    options += [word for source in sources for word in ("-s", source)]
    options += ["--settings", settings] if settings else []
    words = [*options, "--", *ids] if any(id.startswith("-") for id in ids) else [*ids, *options]
    return " ".join(["tierscope", _COMMANDS.get(fix.call, fix.call.replace(".", " ")), *map(_quoted, words)])


def _option(name: str, value: Any) -> Iterator[str]:
    flag = _FLAGS.get(name, f"--{name}")
    if value is True:
        yield flag
        return
    for item in value if isinstance(value, list | tuple) else [] if value is None else [value]:
        yield from (flag, str(item))


def _setting(key: str, value: Any, stored: Any) -> tuple[str, str]:
    """`--set` keeps a key's type, and guesses that of a new key. `--set-json` does neither."""
    if value is None:
        return "--unset", key
    if isinstance(value, str) and (isinstance(stored, str) or (stored is None and not _is_json(value))):
        return "--set", f"{key}={value}"
    flag = "--set" if type(value) is type(stored) else "--set-json"
    return flag, f"{key}={json.dumps(value, ensure_ascii=False, default=str)}"


def _is_json(text: str) -> bool:
    try:
        json.loads(text.lower())
    except (ValueError, RecursionError):
        return False
    return True


def _quoted(word: str) -> str:
    """Double quotes keep an apostrophe readable, where the shell would expand nothing inside them."""
    return f'"{word}"' if "'" in word and set(word).isdisjoint('"$`\\!') else shlex.quote(word)
