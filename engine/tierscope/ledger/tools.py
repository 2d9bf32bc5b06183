"""Which tools and state keys are long-term memory, judged by what their calls left in the stores."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, Literal, NamedTuple

from msgspec import Struct, structs

from tierscope.index.calls import RECORDED_WRITE, Call
from tierscope.index.passages import indexed_part
from tierscope.ledger import texts
from tierscope.ledger.landings import Landing, landings
from tierscope.ledger.lookup import FactLookup
from tierscope.ledger.shown import is_shown, stored_in
from tierscope.ledger.texts import Leaf, leaves, phrase
from tierscope_core.facts import Fact
from tierscope_core.metadata.scopes import with_placeholder
from tierscope_core.util.groups import grouped
from tierscope_core.util.key_names import key_words
from tierscope_core.util.times import latest_meant, seconds

SAMPLED_CALLS = 60
_MEMORY_WORD = re.compile("memor|remember|recall")
_READING = frozenset("search get recall load list find retrieve read query lookup fetch".split())


class MemoryTool(Struct, frozen=True, kw_only=True):
    name: str
    state_key: bool = False
    reads: bool = False
    writes: bool = False
    deletes: bool = False
    origin: Literal["library", "inferred", "settings"] = "inferred"
    stored: frozenset[str] = frozenset()
    """The arguments that end up in a fact's text. If it is empty, any may, except the `ignored`."""
    ignored: frozenset[str] = frozenset()
    signs: frozenset[str] = frozenset()
    """For a tool that does several things: the labels and the actions that its writes were seen to have."""
    key: str | None = None
    """The argument that names the fact."""
    metadata: tuple[tuple[str, str], ...] = ()
    """Each argument that is stored as it is, with its key in the fact's metadata."""
    returns_id: bool = False
    delegates: bool = False
    """Its argument is a task for another model. The facts that came of it quote that task."""
    fixed_id: str | None = None
    """The one fact of each owner that it writes, such as their profile. It may have `{owner}` in it."""
    folders: frozenset[str] | None = None
    """For a file tool, the folders that are routed to a store."""
    source: str | None = None
    collection: str = ""
    """Where it writes. It may have `{owner}` in it."""

    not_in_json: ClassVar[tuple[str, ...]] = tuple(
        "stored ignored signs key metadata returns_id delegates fixed_id folders source collection".split()
    )


def _file_tool(name: str, **does: bool) -> MemoryTool:
    ignored = frozenset({"old_string", "replace_all", "offset", "limit"})
    tool = MemoryTool(name=name, origin="library", key="file_path", ignored=ignored, folders=frozenset())
    return structs.replace(tool, **does)


_LIBRARIES = {
    tool.name: tool
    for tool in (
        MemoryTool(
            name="manage_memory", origin="library", writes=True, key="id", ignored=frozenset({"action"})
        ),
        MemoryTool(name="update_user_memory", origin="library", writes=True, delegates=True),
        MemoryTool(name="search_memory", origin="library", reads=True),
        MemoryTool(name="memory_contents", origin="library", state_key=True, reads=True),
        MemoryTool(name="recall_memories", origin="library", state_key=True, reads=True),
        MemoryTool(name="load_memory", origin="library", reads=True),
        MemoryTool(name=RECORDED_WRITE, origin="library", state_key=True, writes=True, key="id"),
        _file_tool("write_file", writes=True),
        _file_tool("edit_file", writes=True),
        _file_tool("read_file", reads=True),
        _file_tool("delete", deletes=True),
    )
}


def memory_tools(
    calls: Sequence[Call], index: FactLookup, overruled: Mapping[str, str]
) -> dict[str, MemoryTool]:
    """`calls` are a sample of every tool's calls, oldest first."""
    calls = [call for call in calls if overruled.get(call.tool) != "none" and not texts.has_failed(call)]
    by_tool, landed = grouped(calls, lambda call: call.tool), landings(calls, index)
    landed_by_tool = grouped(landed, lambda landing: landing.call.tool)
    folders = frozenset(_routed_folders(landed, by_tool.get("memory_contents", ())))
    tools = {}
    for name, its_calls in by_tool.items():
        tool = _presumed(name, its_calls[-1], overruled.get(name))
        if tool.folders is not None:
            tool = structs.replace(tool, folders=folders)
        if name in landed_by_tool and overruled.get(name, "write") == "write":
            tool = _as_writer(tool, landed_by_tool[name])
        tools[name] = tool
    written = [*_written(calls, tools)]
    for name, tool in tools.items():
        if (
            tool.writes
            and tool.origin == "inferred"
            and _only_searches(tool, by_tool[name], landed_by_tool[name], written, index)
        ):
            tools[name] = MemoryTool(name=name, reads=True)
    ids = {name for each in _written(calls, tools) for name in each.names}
    for name, tool in tools.items():
        if tool.origin == "inferred" and not (tool.writes or tool.reads or tool.state_key):
            tools[name] = _as_updater(tool, by_tool[name], tools, ids, index)
    written = [*_written(calls, tools)]
    for name, tool in tools.items():
        if tool.origin == "inferred":
            asked = [call for call in by_tool[name] if not (tool.writes and stored_leaves(tool, call))]
            deletes = not tool.writes and _deletes(asked, written, index)
            reads = not deletes and (
                tool.reads or any(_has_read(call, asked, written, index) for call in asked)
            )
            reads = reads or (not (deletes or tool.writes) and _reads_beside(by_tool[name][-1], tools))
            tools[name] = structs.replace(tool, reads=reads, deletes=deletes)
    return {
        name: tool
        for name, tool in sorted(tools.items())
        if (tool.reads or tool.writes or tool.deletes) and tool.folders != frozenset()
    }


def stored_leaves(tool: MemoryTool, call: Call) -> list[Leaf]:
    """The arguments of a writer's call that make the fact's text."""
    if tool.signs and not any(tool.signs.intersection(leaf) for leaf in leaves(call.args)):
        return []
    return [
        leaf
        for leaf in leaves(call.args)
        if leaf.label in tool.stored
        or not (tool.stored or leaf.label in tool.ignored or leaf.label == tool.key)
    ]


def _presumed(name: str, call: Call, setting: str | None) -> MemoryTool:
    """What the settings, a library or the name itself say of a tool."""
    if setting:
        does = {"reads": setting == "read", "writes": setting == "write", "deletes": setting == "delete"}
        return structs.replace(MemoryTool(name=name, state_key=call.in_state, origin="settings"), **does)
    known = _LIBRARIES.get(name)
    has_path = isinstance(call.args, dict) and "file_path" in call.args
    if known and known.delegates and not (isinstance(call.args, dict) and [*call.args] == ["task"]):
        known = None
    if known and known.state_key == call.in_state and (known.folders is None or has_path):
        return known
    # A search that has never found anything leaves no other sign.
    named = (
        not call.in_state and _MEMORY_WORD.search(name.lower()) and _READING.intersection(key_words(name)[:1])
    )
    return MemoryTool(name=name, state_key=call.in_state, reads=bool(named))


def _as_writer(tool: MemoryTool, landed: Sequence[Landing]) -> MemoryTool:
    last = landed[-1].fact
    where = with_placeholder(last.collection, last.owner) if last.owner else last.collection
    tool = structs.replace(tool, writes=True, source=last.source, collection=where)
    if tool.origin == "library":
        return tool
    # An earlier call's argument may be missing only because a later call wrote over it.
    latest = {landing.fact.key: landing for landing in landed}.values()
    given = [(leaf, landing.fact) for landing in latest for leaf in leaves(landing.call.args)]
    key = next((leaf.label for leaf, fact in given if texts.names_fact(leaf.text, fact.id)), None)
    stored = frozenset[str]().union(*(landing.stored for landing in landed))
    ignored = {leaf.label for leaf, _ in given} - stored
    chosen = (leaf for leaf, fact in given if leaf.label in ignored - {key} and leaf.text != fact.owner)
    actions = {
        leaf.text for leaf in chosen if leaf.text.isidentifier() and leaf.text not in ("True", "False")
    }
    returns_id = any(landing.fact.id in texts.ids_in(landing.call) for landing in landed)
    ids = {with_placeholder(fact.id, fact.owner) if fact.owner else fact.id for _, fact in given}
    is_fixed = len(ids) == 1 and not (key or returns_id or any(map(str.isdigit, min(ids))))
    return structs.replace(
        tool,
        reads=False,
        # Where each argument is a key of the fact, one that no call has shown yet is stored too.
        stored=frozenset() if texts.is_rendered(last) else stored - {key},
        ignored=frozenset(ignored),
        signs=frozenset(actions and actions | stored - {key}),
        key=key,
        metadata=tuple(
            sorted({(leaf.label, name) for leaf, fact in given for name in _keys_with(leaf, fact)})
        ),
        returns_id=returns_id,
        fixed_id=min(ids) if is_fixed else None,
    )


def _as_updater(
    tool: MemoryTool, calls: Sequence[Call], tools: Mapping[str, MemoryTool], ids: set[str], index: FactLookup
) -> MemoryTool:
    """A tool that takes a fact's id and a writer's text argument writes, even if all its texts are gone."""
    for writer in (each for each in tools.values() if each.writes and each.stored):
        for call in calls:
            given = [*leaves(call.args)]
            stored = frozenset(leaf.label for leaf in given) & writer.stored
            others = (leaf for leaf in given if stored and leaf.label not in stored)
            if key := next(
                (leaf for leaf in others if leaf.text in ids or index.facts_with_id(leaf.text)), None
            ):
                place = {
                    "source": writer.source,
                    "collection": writer.collection,
                    "metadata": writer.metadata,
                }
                return structs.replace(tool, writes=True, stored=stored, key=key.label, **place)
    return tool


def _keys_with(argument: Leaf, fact: Fact) -> list[str]:
    return [key for key, value in (fact.metadata or {}).items() if str(value) == argument.text != fact.text]


def _routed_folders(landed: Sequence[Landing], loads: Sequence[Call]) -> Iterator[str]:
    """A file is long-term memory only if its folder is routed to a store. Any other dies with its thread."""
    for call, fact, _, _ in landed:
        path = call.args.get("file_path") if isinstance(call.args, dict) else None
        if isinstance(path, str) and fact.id.startswith("/") and path.endswith(fact.id):
            yield path if path == fact.id else path.removesuffix(fact.id) + "/"
    for call in loads:
        yield from (leaf.label for leaf in leaves(texts.result_of(call)) if leaf.label.startswith("/"))


class _Written(NamedTuple):
    call: Call
    names: set[str]
    """The words by which a later call could name it."""
    text: str


def _written(calls: Sequence[Call], tools: Mapping[str, MemoryTool]) -> Iterator[_Written]:
    for call in calls:
        tool = tools[call.tool]
        if tool.writes and tool.folders is None and (given := stored_leaves(tool, call)):
            names = {
                *texts.ids_in(call),
                *(leaf.text for leaf in leaves(call.args) if leaf.label == tool.key),
            }
            yield _Written(call, names, max((leaf.text for leaf in given), key=len))


def _before(call: Call, written: Sequence[_Written]) -> Iterator[_Written]:
    return (each for each in written if seconds(each.call.ended) <= seconds(call.began))


def _deletes(calls: Sequence[Call], written: Sequence[_Written], index: FactLookup) -> bool:
    """Whether most calls name something that was written before, and that the store has lost since."""
    if not calls or calls[0].in_state:
        return False
    is_named = texts.means_deleting(calls[0].tool)
    gone = 0
    for call in calls:
        given = {leaf.text for leaf in leaves(call.args)}
        for each in _before(call, written):
            quoted = is_named and any(phrase(text) in phrase(each.text) for text in given)
            if each.call.owner == call.owner and (quoted or given & {*each.names, each.text}):
                returned = (
                    phrase(each.text) in phrase(indexed_part(texts.plain_result(call)))
                    and each.text not in given
                )
                if (is_named or not returned) and not index.facts_holding(each.text, owners=[call.owner]):
                    gone += 1
                    break
    return 2 * gone > len(calls) or (is_named and bool(gone or _MEMORY_WORD.search(calls[0].tool.lower())))


def _only_searches(
    tool: MemoryTool,
    calls: Sequence[Call],
    landed: Sequence[Landing],
    written: Sequence[_Written],
    index: FactLookup,
) -> bool:
    """A query may happen to be a fact's whole text, but a search more often returns what others wrote."""
    asking = [call for call in calls if stored_leaves(tool, call)]
    others = [each for each in written if each.call.tool != tool.name]
    reading = sum(_has_read(call, asking, others, index) for call in asking) if others else 0
    return reading > len({id(landing.call) for landing in landed})


def _reads_beside(call: Call, tools: Mapping[str, MemoryTool]) -> bool:
    """`get_note` beside a known `set_note` reads, even if it has never found anything."""
    words = {word.removesuffix("s") for word in key_words(call.tool)}
    if call.in_state or _READING.isdisjoint(words):
        return False
    writers = (tool for tool in tools.values() if tool.writes and tool.folders is None)
    things = ({word.removesuffix("s") for word in key_words(tool.name)[1:]} for tool in writers)
    return any(thing and thing == words - _READING for thing in things)


def _has_read(call: Call, its_calls: Sequence[Call], written: Sequence[_Written], index: FactLookup) -> bool:
    """Whether the result holds an older fact, which was not itself copied from a result of this tool."""
    result = indexed_part(texts.plain_result(call))
    older = [(each.text, each.names, each.call.ended) for each in _before(call, written)]
    stored = stored_in(result, index, None)
    known = [phrase(text) for text, _, _ in older]
    for fact in stored:
        is_later = fact.created_at and call.ended and fact.created_at > call.ended
        if is_later and not any(text in phrase(fact.text or "") for text in known):
            return False  # Memory was copied from this result, so an older fact in it may be chance.
    results = {each.message for each in its_calls if each.message}
    for fact in stored:
        since = fact.created_at and latest_meant(fact.created_at)
        is_copied = fact.provenance.via == f"tool:{call.tool}" or fact.provenance.message in results
        if seconds(since) <= seconds(call.began) and not is_copied:
            older.append((max(texts.values_of(fact), key=len), {fact.id}, since))
    asked = [leaf.text for leaf in leaves(call.args)]
    for text, names, since in older:
        if is_shown(text, names, result, asked) and not any(phrase(text) in phrase(each) for each in asked):
            earlier = (each for each in its_calls if seconds(each.began) < seconds(since))
            if not any(phrase(text) in phrase(indexed_part(texts.plain_result(each))) for each in earlier):
                return True
    return False
