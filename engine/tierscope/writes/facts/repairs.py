"""The fixes that the ledger makes possible. Each changes one statement, and keeps the rest of its fact."""

from tierscope.index.calls import Call
from tierscope.ledger import texts
from tierscope.ledger.results import Version
from tierscope.sources.stores import Stores
from tierscope.writes.facts.shapes import wrapper_of
from tierscope.writes.fixes import Fix
from tierscope_core.facts import Fact
from tierscope_core.messages import Message
from tierscope_core.safety.secrets import mask
from tierscope_core.text.terms import term_set

_LONGEST_TEXT = 4000
"""A fix is printed as a command, so it holds neither a longer text nor a secret."""


def put_back(lost: str, version: Version, number: int) -> Fix | None:
    """`lost` is a clause of the version, which is the fact's text of that `number`."""
    stored = version.stored
    if stored is None:
        is_placed = version.fact.id and version.fact.collection
        return Fix("facts.restore", version.fact, {"version": number}) if is_placed else None
    now = stored.text or ""
    if term_set(lost) <= term_set(now):
        return None
    wrapper = wrapper_of(version.fields, stored)
    if wrapper or texts.is_rendered(stored):
        metadata = (stored.metadata or {})[wrapper] if wrapper else stored.metadata or {}
        key = max(
            version.fields,
            key=lambda key: len(term_set(f"{key} {version.fields[key]}") & term_set(lost)),
            default=None,
        )
        if key is None:
            return None
        value, held = version.fields[key], metadata.get(key)
        if isinstance(held, list) and isinstance(value, list):
            value = [*held, *(item for item in value if item not in held)]
        elif held:
            value = f"{held}; {lost.removeprefix(f'{key}: ')}"
        return _set(stored, wrapper, key, value)
    if "\n" in now or stored.id.startswith("/"):
        line = next((each for each in version.text.splitlines() if lost in each), lost)
        text = f"{now.rstrip()}\n{line}\n"
    else:
        text = f"{now.rstrip()} {lost}" if now.rstrip().endswith(".") else f"{now.rstrip()}; {lost}"
    return _printable(Fix("facts.edit", stored, {"text": text}))


def doubt_about(fix: Fix, stores: Stores) -> str:
    """Why not to offer a fix: a fact that seems deleted may lie in a part that cannot be read."""
    source = fix.target.source if fix.call == "facts.restore" and isinstance(fix.target, Fact) else None
    gaps = [gap for store in stores if store.location == source for gap in store.gaps()]
    return f"The fact may still be stored. {gaps[0]}" if gaps else ""


def corrected(fact: Fact, wrong: str, said: str) -> Fix | None:
    """Put the user's own sentence in the place of a clause that misstates it."""
    if texts.is_rendered(fact):
        top = fact.metadata or {}
        places = [(None, top), *((key, value) for key, value in top.items() if isinstance(value, dict))]
        values = [
            (at, key, value) for at, held in places for key, value in held.items() if isinstance(value, str)
        ]
        fitting = [each for each in values if each[2] in wrong or wrong in each[2]]
        if not fitting:
            return None
        wrapper, key, value = max(fitting, key=lambda each: len(each[2]))
        return _set(fact, wrapper, key, requoted(value, wrong, said) or quote(said))
    text = requoted(fact.text or "", wrong, said)
    return _printable(Fix("facts.edit", fact, {"text": text})) if text else None


def requoted(text: str, wrong: str, said: str) -> str | None:
    wrong = wrong.lstrip("-*• ")
    return text.replace(wrong, quote(said), 1) if wrong in text else None


def quote(said: str) -> str:
    """The user says "I" and "my", which must not read as the agent's own words."""
    return f'The user said: "{said}"'


def refreshed(copy: Call, old: Version, head: list[Message]) -> Fix | None:
    """Bring a thread's copy of a fact up to what the store holds now."""
    stored = old.stored
    if copy.in_state:
        path = _path_to(old, texts.result_of(copy))
        edit = {"key": [copy.tool, *(path or ())], "text": stored.text or "" if stored else ""}
        return _printable(Fix("threads.edit_state", copy.thread, edit)) if path is not None else None
    message = next((each for each in head if each.id and each.id == copy.message), None)
    if message is None:
        return None
    was, now = (
        max(values, key=len) for values in (old.values, texts.values_of(stored) if stored else ("(deleted)",))
    )
    text = message.text.replace(was, now) if was in message.text else stored.text if stored else now
    return _printable(Fix("threads.edit", copy.thread, {"message": message.id, "text": text}))


def _path_to(version: Version, value: object) -> list[str] | None:
    if isinstance(value, str):
        return [] if texts.phrase(value) == texts.phrase(version.text) else None
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, each in inner:
        if (path := _path_to(version, each)) is not None:
            return [str(key), *path]
    return None


def _set(fact: Fact, wrapper: str | None, key: str, value: object) -> Fix | None:
    metadata = {wrapper: {**(fact.metadata or {})[wrapper], key: value}} if wrapper else {key: value}
    return _printable(Fix("facts.edit", fact, {"metadata": metadata}))


def _printable(fix: Fix) -> Fix | None:
    spelled = str(fix.arguments)
    return fix if len(spelled) <= _LONGEST_TEXT and mask(spelled) == spelled else None
