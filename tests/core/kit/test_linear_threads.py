from datetime import UTC, datetime, timedelta

import pytest

from tierscope_core.errors import NotFound
from tierscope_core.history import History
from tierscope_core.kit.linear_threads import LinearThreads, LogEntry
from tierscope_core.messages import Message, ToolCall
from tierscope_core.safety.secrets import MASK


class OneThread(LinearThreads):
    def __init__(self, *entries):
        self.records = entries

    def all_threads(self, query):
        return []

    def load(self, thread):
        return self.records

    def entries(self, records):
        return records


def said(id, role="user", **more):
    return Message(id=id, role=role, text=id, **more)


def test_a_compaction_drops_messages_from_its_snapshot_on_and_the_turns_still_count():
    reader = OneThread(
        LogEntry("1", (said("prompt", "system"), said("first"))),
        LogEntry("2", (said("reply", "assistant"),), metadata={"api_key": "open-sesame"}),
        LogEntry("3", (said("summary", summary=True),), kept=1),
        LogEntry("4", (said("second"),)),
    )
    assert [m.text for m in reader.state("t", "2").messages] == ["prompt", "first", "reply"]
    assert [m.text for m in reader.state("t", "4").messages] == ["prompt", "summary", "second"]
    assert reader.state("t", "2").metadata == {"api_key": MASK}
    snapshots = History(None, reader.steps("t")).snapshots
    assert [(s.parent, s.turn, s.compacted) for s in snapshots] == [
        (None, 1, False),
        ("1", 1, False),
        ("2", 1, True),
        ("3", 2, False),
    ]
    with pytest.raises(NotFound):
        reader.state("t", "5")


def test_a_thread_is_converted_again_only_when_its_records_change():
    reader = OneThread(LogEntry("1", (said("first"),)))
    assert reader.steps("t") is reader.steps("t")
    reader.records += (LogEntry("2", (said("second"),)),)
    assert len(reader.steps("t")) == 2


@pytest.mark.parametrize(("minutes_ago", "waits_for"), [(1, ("tools",)), (60, ())])
def test_only_a_recent_call_at_the_end_is_waiting_for_its_result(minutes_ago, waits_for):
    call = said("call", "assistant", tool_calls=(ToolCall("c", "search", {}),))
    reader = OneThread(LogEntry("1", (call,), datetime.now(UTC) - timedelta(minutes=minutes_ago)))
    assert reader.state("t", "1").next == waits_for
