"""The class to subclass."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pytest
from msgspec import structs

import tierscope
from tierscope.sources.discovery import attach_all
from tierscope.testing import fact_writes, reads, thread_writes
from tierscope.testing.cycle import WriteCycle, content
from tierscope_core.backend import Store
from tierscope_core.errors import Incomplete
from tierscope_core.forgetting import Forgetting
from tierscope_core.settings import Settings
from tierscope_core.util.to_json import to_json

Source = str | os.PathLike[str]
Fingerprint = Callable[[], object]


class StoreConformance:
    """Subclass it under a name that starts with `Test`, and give it a `source` fixture.

    Each test runs the checks of the contracts that the store claims, and names the one that fails.
    """

    @pytest.fixture
    def source(self) -> Source:
        """The path or URL of one small store that is idle, and that the test may change and ruin.

        It needs a few records in each tier that it holds, and a thread of two turns or more.
        """
        raise NotImplementedError("Give the subclass a `source` fixture.")

    @pytest.fixture
    def settings(self) -> Settings:
        return Settings()

    @pytest.fixture
    def fingerprint(self) -> Fingerprint:
        """A function whose value changes with any stored byte. Without it, only what is read is compared."""
        return lambda: None

    @pytest.fixture
    def store(self, source: Source, settings: Settings) -> Iterator[Store]:
        store = _attach(source, settings)
        yield store
        store.close()

    def test_readers_keep_their_contracts_and_change_nothing(
        self, source: Source, settings: Settings, fingerprint: Fingerprint
    ) -> None:
        untouched = fingerprint()
        store, again = _attach(source, settings), _attach(source, settings)
        try:
            assert store.kind and store.location
            assert store.contexts or store.threads or store.facts, "The store claims no tier."
            assert (again.location, again.identity) == (store.location, store.identity)
            version = store.version()
            to_json(store.details())
            _run(reads.checks(store))
            assert content(again) == content(store)
            assert hash(store.version()) == hash(version), "The version moved though nothing was written."
        finally:
            store.close()
            again.close()
        assert fingerprint() == untouched, "Looking changed the store."

    def test_each_write_is_planned_applied_guarded_and_undone(
        self, store: Store, fingerprint: Fingerprint
    ) -> None:
        assert store.facts or not store.fact_writer, "A writer of facts needs their reader."
        assert store.threads or not store.thread_writer, "A writer of threads needs their reader."
        assert store.contexts or not store.context_writer, "A writer of contexts needs their reader."
        cycle = WriteCycle(store, fingerprint)
        _run([*fact_writes.checks(cycle), *thread_writes.checks(cycle)])

    def test_forget_erases_a_text_or_names_where_it_is_left(
        self, source: Source, store: Store, settings: Settings, tmp_path: Path
    ) -> None:
        forgetting = Forgetting(text=_a_stored_phrase(store))
        tiers = (
            (store.facts, store.fact_writer),
            (store.threads, store.thread_writer),
            (store.contexts, store.context_writer),
        )
        settings = structs.replace(settings, home=str(tmp_path / "tierscope-home"))
        with tierscope.open(source, settings=settings) as workspace:
            try:
                workspace.apply(workspace.plan.forget(text=forgetting.text, force=True))
            except Incomplete as left:
                writers = [writer for reader, writer in tiers if reader]
                erases = store.fact_writer is None or store.fact_writer.erases
                takes_all = all(writers) and erases and thread_writes.can_blank(store)
                assert not takes_all, f"Every tier can be written, but: {left}"
                return
        fresh = _attach(source, settings)
        try:
            assert not [text for text in _texts(fresh) if forgetting.found_in(text)]
        finally:
            fresh.close()


def _attach(source: Source, settings: Settings) -> Store:
    stores = attach_all([os.fspath(source)], settings, pytest.fail)
    assert len(stores) == 1, f"The source must be one store, and is {[store.location for store in stores]}."
    return stores[0]


def _run(checks: Iterable[tuple[str, Callable[[], None]]]) -> None:
    for name, check in checks:
        try:
            check()
        except Exception as failure:
            failure.add_note(f"In the check: {name.replace('_', ' ')}")
            raise


def _texts(store: Store) -> Iterator[str]:
    if store.facts:
        yield from (fact.text or "" for fact in reads.all_facts(store.facts))
    if store.threads:
        for thread in reads.all_threads(store.threads):
            yield from (message.text for step in store.threads.steps(thread.id) for message in step.tail)
    if store.contexts:
        for recorded in store.contexts.threads():
            requests = store.contexts.requests(recorded.thread.id)
            yield from (message.text for request in requests for message in request.messages)


def _a_stored_phrase(store: Store) -> str:
    phrases = (
        text for text in _texts(store) if 12 <= len(text) <= 200 and " " in text and text.isprintable()
    )
    phrase = next(phrases, None)
    assert phrase, "The store needs a text of a few words."
    return phrase
