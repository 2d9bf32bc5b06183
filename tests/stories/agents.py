"""One agent of any kind, with its stores in FOLDER/<kind> and its recording in FOLDER/<kind>.rec."""

from pathlib import Path
from typing import Any, Self

from langchain_core.messages import HumanMessage, ToolMessage

from stories import (
    held_out_agents,
    homemade_agents,
    library_agents,
    tuning_2_agents,
    tuning_3_agents,
    tuning_4_agents,
)
from stories.rig import Caller, Rig
from stories.script import Step
from tierscope.recorder import Recorder

KINDS = library_agents.KINDS | homemade_agents.KINDS | tuning_2_agents.KINDS | tuning_3_agents.KINDS
KINDS |= tuning_4_agents.KINDS | held_out_agents.KINDS


class Agent:
    """Opens its stores, new or existing, at the first turn, and again at the first one after `close`."""

    def __init__(self, kind: str, folder: Path | str) -> None:
        self.kind = kind
        self.stores = Path(folder) / kind
        self.recording = Path(folder) / f"{kind}.rec"
        self._rig: Rig | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Flush the recording and let go of the stores. Chroma needs this before another program writes."""
        if self._rig:
            self._rig.close()
            self._rig = None

    def say(self, owner: str, thread: str, text: str, *steps: Step) -> str:
        """Run one turn. Returns the request behind the reply, not a later summariser's or extractor's."""
        script = (self._rig or self._open()).script
        script.load(steps)
        configurable = {"thread_id": thread}
        if script.resend:
            configurable |= self._before_last_turn(thread)
        if key := KINDS[self.kind].owner_key:
            configurable[key] = owner
        config = {"configurable": configurable, "callbacks": [self._recorder]}
        state = self._graph.invoke({"messages": [HumanMessage(text)]}, config, context=Caller(owner))
        # An agent goes on after a failed call, which would silently change the story.
        failed = [m.text for m in state["messages"] if isinstance(m, ToolMessage) and m.status == "error"]
        if failed or script.replies:
            raise RuntimeError(f"{thread} left its script at {text!r}: {failed or 'steps are left over'}")
        return script.request

    def _open(self) -> Rig:
        self.stores.mkdir(parents=True, exist_ok=True)
        self.recording.mkdir(exist_ok=True)
        self._rig = rig = Rig(self.stores)
        self._recorder = rig.enter_context(Recorder(self.recording / "requests.db"))
        self._graph = KINDS[self.kind].build(rig)
        return rig

    def _before_last_turn(self, thread: str) -> dict[str, Any]:
        history = list(self._graph.get_state_history({"configurable": {"thread_id": thread}}))
        start = next(snapshot for snapshot in history if snapshot.metadata["source"] == "input")
        return start.parent_config["configurable"]
