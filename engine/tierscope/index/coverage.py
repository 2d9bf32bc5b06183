"""Which index files, and which threads in them, answer a look-up under a focus."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import islice, zip_longest

from tierscope.index.calls import Call
from tierscope.index.excerpts import Excerpt, Excerpts, bears_on
from tierscope.index.file import PassageFilter
from tierscope.index.focus import Focus, ThreadChoice
from tierscope.index.passages import CALL
from tierscope.sources.stores import Stores
from tierscope_core.backend import Store
from tierscope_core.text.terms import telling, term_set
from tierscope_core.threads import Thread
from tierscope_core.util.groups import grouped

CatchUp = Callable[[Store, str, Sequence[Thread] | None], None]
"""Indexes a tier of a store, or only these threads of it."""

_OWNERS_SAMPLED = 8


class Readings:
    """What has been listed and read of the stores while they had these versions."""

    def __init__(self, stores: Stores, versions: Hashable) -> None:
        self.versions = versions
        self.threads = {at: ThreadChoice(reader) for at, reader in stores.thread_readers.items()}
        self.facts = {at: Excerpts(reader) for at, reader in stores.fact_readers.items()}

    @property
    def has_many_facts(self) -> bool:
        return not all(each.is_small for each in self.facts.values())

    @property
    def is_large(self) -> bool:
        return self.has_many_facts or not all(each.is_small for each in self.threads.values())


class Coverage:
    """Indexes what a look-up needs just before it is made, and only once."""

    def __init__(self, focus: Focus, readings: Readings, catch_up: CatchUp) -> None:
        self.focus, self.readings, self._catch_up = focus, readings, catch_up
        self._done: set[tuple[str, object]] = set()

    def state(self) -> Hashable:
        focus = self.focus if self.readings.has_many_facts else self.focus._replace(text="")
        return self.readings, focus

    def forget_what_is_indexed(self) -> None:
        self._done.clear()

    def threads(self, store: Store, where: PassageFilter) -> list[Thread] | None:
        """None stands for all."""
        chosen = self._chosen(store, where)
        if (store.location, "threads") not in self._done:
            if chosen is None:
                self._whole(store, "threads")
            elif new := [each for each in chosen if (store.location, each) not in self._done]:
                self._catch_up(store, "threads", new)
                self._done.update((store.location, each) for each in new)
        return chosen

    def facts(
        self, store: Store, where: PassageFilter, near: Sequence[str | None], lines: Sequence[str]
    ) -> list[Excerpt] | None:
        """None stands for the whole store. A look-up of anyone's facts also sees those of `near`."""
        excerpts, focus = self.readings.facts[store.location], self.focus
        asked = (*focus.owners, *near) if where.owners is None else where.owners
        named = tuple(dict.fromkeys(filter(None, asked)))
        is_whole = excerpts.is_small or None in focus.owners or (None in asked and not named)
        found = [each for each in ([] if is_whole else map(excerpts.of_owner, named)) if each]
        if is_whole or len(found) < len(named):
            self._whole(store, "facts")
            return None
        if where.owners is None or None in where.owners:
            found.append(excerpts.on_topic(focus.text, named))
            found.append(excerpts.quoted_by(lines, found))
        return [each for each in found if each.facts]

    def sampled(self, calls: Sequence[Call]) -> list[Call]:
        """A call tells little without its owner's facts, so few owners are kept: the latest of each tool."""
        if not self.readings.has_many_facts:
            return [*calls]
        own = {call.tool for call in calls if call.owner in self.focus.owners}
        by_tool = grouped(reversed(calls), lambda call: call.tool)
        tools = sorted(by_tool, key=lambda tool: tool not in own)
        in_turns = zip_longest(*(dict.fromkeys(call.owner for call in by_tool[tool]) for tool in tools))
        others = dict.fromkeys(owner for some in in_turns for owner in some if owner)
        kept = {None, *self.focus.owners, *islice(others, _OWNERS_SAMPLED)}
        return [call for call in calls if call.owner in kept]

    def mattering(self, lines: Iterable[str], *, or_else_all: bool = False) -> list[str]:
        """Those that are worth a search of everyone's facts. `or_else_all` is for a focus with no text."""
        if not self.focus.text:
            return [*lines] * or_else_all
        topic = telling(term_set(self.focus.text))
        return [line for line in lines if bears_on(line, topic)]

    def _chosen(self, store: Store, where: PassageFilter) -> list[Thread] | None:
        choice, focus = self.readings.threads[store.location], self.focus
        here = [each for each in focus.threads if each.source == store.location]
        if thread := where.thread:
            return [each for each in here if each.id == thread] or choice.with_id(thread)
        is_a_sample = where.owners is None and [*where.kinds] == [CALL]
        if choice.is_small or (None in focus.owners and not is_a_sample):
            return None
        if where.owners is None:
            others = choice.nearby(where.before or focus.at)
        else:
            others = choice.nearby(focus.at) if None in where.owners else []
        own = choice.of_owners(focus.owners if where.owners is None else where.owners)
        return [*{each.id: each for each in (*others, *own, *here)}.values()]

    def _whole(self, store: Store, tier: str) -> None:
        if (store.location, tier) not in self._done:
            self._catch_up(store, tier, None)
            self._done.add((store.location, tier))
