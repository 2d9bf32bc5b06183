"""Put LangGraph's clock back, so that weeks of conversations can be written in seconds."""

from contextlib import AbstractContextManager
from datetime import datetime, timedelta
from typing import Any
from unittest.mock import patch

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import Checkpoint
from langgraph.checkpoint.base.id import UUID
from langgraph.checkpoint.sqlite import SqliteSaver

_STEP = timedelta(milliseconds=640)
_UUID_EPOCH = datetime.fromisoformat("1582-10-15T00:00:00Z")


class PastClock:
    """A clock set in the past. Only move it forward: LangGraph never makes an id older than its last."""

    def __init__(self, moment: datetime) -> None:
        self.moment = moment

    def now(self) -> datetime:
        return self.moment

    def time_ns(self) -> int:
        """Stand in for `time.time_ns`. Each checkpoint takes a moment, as a real model's would."""
        self.moment += _STEP
        return int(self.moment.timestamp() * 1e9)

    def dating_checkpoint_ids(self) -> AbstractContextManager[object]:
        return patch("langgraph.checkpoint.base.id.time", self)


class BackdatingSaver(SqliteSaver):
    """Gives each checkpoint the time that is in its id."""

    def put(
        self, config: RunnableConfig, checkpoint: Checkpoint, *args: Any, **kwargs: Any
    ) -> RunnableConfig:
        moment = _UUID_EPOCH + timedelta(microseconds=UUID(checkpoint["id"]).time // 10)
        return super().put(config, {**checkpoint, "ts": moment.isoformat()}, *args, **kwargs)
