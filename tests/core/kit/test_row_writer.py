import random
from contextlib import suppress

import pytest
from msgspec import structs

from tierscope_core.errors import Incomplete, Refused, SourceError
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.row_writer import BatchWriter, RowEdit, RowWriter


class KeyEdit(RowEdit[str], frozen=True):
    key: str


class DictWriter(RowWriter):
    edit_type = KeyEdit
    edits_per_chunk = 2

    def __init__(self, **rows):
        self.rows = rows
        self.before_put = lambda: None

    def setting(self, **wanted):
        return self.change(KeyEdit(key, before=self.rows.get(key), after=row) for key, row in wanted.items())

    def statuses(self, edits):
        return (edit.status(self.rows.get(edit.key)) for edit in edits)

    def put(self, edits):
        self.before_put()
        self.require_unchanged(edits)
        merged = self.rows | {edit.key: edit.after for edit in edits}
        self.rows = {key: row for key, row in merged.items() if row is not None}

    def holds(self, edit, forgetting):
        return forgetting.found_in([edit.before, edit.after])

    def label(self, edit):
        return f"row {edit.key}"


class RowByRowWriter(DictWriter, BatchWriter):
    def on_put(self, number, action):
        actions = iter([*[lambda: None] * (number - 1), action])
        self.before_put = lambda: next(actions, lambda: None)()


def go_away():
    raise SourceError("Gone.")


def cut_short(change):
    return structs.replace(change, cut_short=True)


@pytest.mark.parametrize("kind", [DictWriter, RowByRowWriter])
def test_a_change_is_applied_once_and_its_undo_never_loses_a_later_write(kind):
    writer = kind(a="tea", b="rain")
    change = writer.setting(a="coffee", b=None, c="snow")
    assert writer.status(change) == "before"
    writer.apply(change)
    assert (writer.rows, writer.status(change)) == ({"a": "coffee", "c": "snow"}, "after")
    with pytest.raises(Refused, match="row a and 2 more since the plan"):
        writer.apply(change)

    writer.rows["c"] = "hail"
    assert writer.status(change) == "neither"
    with pytest.raises(Refused, match="row c since that operation"):
        writer.reverse(change)
    writer.rows["c"] = "snow"
    writer.apply(writer.reverse(change))
    assert writer.rows == {"a": "tea", "b": "rain"}


def test_a_change_in_a_newer_format_is_not_read_and_may_mention_anything():
    writer = DictWriter(a="tea")
    change = writer.setting(a=None)
    assert [writer.mentions(change, Forgetting(text=text)) for text in ("tea", "rain")] == [True, False]
    newer = structs.replace(change, format=2)
    assert writer.mentions(newer, Forgetting(text="rain"))
    for method in (writer.apply, writer.status, writer.reverse):
        with pytest.raises(Refused, match="Upgrade"):
            method(newer)


@pytest.mark.parametrize(("rolls_back", "error", "a"), [(True, Refused, "tea"), (False, Incomplete, None)])
def test_a_conflict_in_a_later_batch_keeps_the_agents_row(rolls_back, error, a):
    writer = RowByRowWriter(a="tea", b="rain")
    writer.rolls_back = rolls_back
    writer.on_put(2, lambda: writer.rows.update(b="hail"))
    with pytest.raises(error, match="row b"):
        writer.apply(writer.setting(a=None, b=None))
    assert (writer.rows.get("a"), writer.rows["b"]) == (a, "hail")


@pytest.mark.parametrize("seed", range(5))
def test_a_write_cut_short_anywhere_is_finished_or_undone_and_the_agents_row_stays(seed):
    rng = random.Random(seed)
    for _ in range(40):
        before = {key: "old" for key in "abcde" if rng.random() < 0.7}
        wanted = {key: rng.choice(["new", None]) if key in before else "new" for key in "abcde"}
        writer, stop = RowByRowWriter(**before), rng.randint(1, 5)
        change = writer.setting(**wanted)
        writer.on_put(stop, go_away)
        with pytest.raises(Incomplete, match=f"{stop - 1} of 5"):
            writer.apply(change)
        assert writer.status(cut_short(change)) == ("before" if stop == 1 else "partly")

        agents = dict.fromkeys(rng.sample("abcde", rng.randint(0, 1)), "the agent's")
        writer.rows |= agents
        if rng.random() < 0.5:
            expected, onward = wanted, cut_short(change)
        else:
            expected, onward = before, writer.reverse(cut_short(change))
            assert len(onward.warnings) == len(agents)
        writer.on_put(rng.randint(1, 5), go_away)
        with suppress(Incomplete):
            writer.apply(onward)
        writer.before_put = lambda: None
        writer.apply(onward)
        assert writer.rows == {key: row for key, row in (expected | agents).items() if row}
