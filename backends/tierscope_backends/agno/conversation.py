"""A session as snapshots, one for each message."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from msgspec import structs

from tierscope_backends.agno.cells import document, is_damaged, mapping, mappings, text
from tierscope_backends.agno.runs import Run
from tierscope_backends.agno.sessions import EMPTY, Session
from tierscope_core.errors import NotFound
from tierscope_core.history import messages_at
from tierscope_core.safety.secrets import mask_values
from tierscope_core.threads import Snapshot, Step, ThreadState
from tierscope_core.util.times import stored_time

_NEXT = {"PAUSED": ("tools",), "RUNNING": ("model",), "PENDING": ("model",)}
_RUN_METADATA = ("run_id", "status", "user_id", "agent_id", "team_id", "workflow_id", "model", "metrics")


class Conversation:
    """A run that Agno leaves out of later history is an abandoned branch. A member's run is a subgraph."""

    def __init__(self, session: Session) -> None:
        self.session, self.runs = session, session.runs()
        self.steps: dict[str, Step] = {}
        self._held: dict[str, tuple[Run | None, dict[str, Any]]] = {}
        """For each snapshot, its run and the session's state."""
        self._clock: datetime | None = None
        self._add_own([run for run in self.runs if not run.parent])
        self._head = next(reversed(self.steps))
        self._add_members()

    def state(self, id: str) -> ThreadState:
        name, row = self.session.name, self.session.row
        if id not in self.steps:
            raise NotFound(
                f'Thread {name} has no snapshot "{id}". `tierscope threads history` shows the ids.'
            )
        step, (run, state) = self.steps[id], self._held[id]
        damaged = (c for c in ("summary", "session_data") if is_damaged(row[c], document(row[c]), dict))
        return ThreadState(
            id=id,
            thread=name,
            parent=step.snapshot.parent,
            ns=step.snapshot.ns,
            step=step.snapshot.step,
            created_at=step.snapshot.created_at,
            next=_NEXT.get(run.status, ()) if run and id == self._head else (),
            messages=tuple(messages_at(self.steps, id)),
            state=step.summaries | state,
            metadata=mask_values(self.metadata(id)),
            errors=(run.error,) if run and run.error and step.snapshot.failed else (),
            unreadable=step.snapshot.unreadable,
            notes=tuple(f"The session's column {column} is damaged." for column in damaged),
        )

    def metadata(self, id: str) -> dict[str, Any]:
        run = self._held[id][0]
        data = run.data if run else {}
        given = mapping(document(self.session.row.get("metadata"))) | mapping(data.get("metadata"))
        return given | {key: data[key] for key in _RUN_METADATA if key in data}

    def _add_own(self, runs: Sequence[Run]) -> None:
        row = self.session.row
        parent: Step | None = None
        state: dict[str, Any] = {}
        if not runs:
            self.steps[EMPTY] = Step(
                Snapshot(id=EMPTY, parent=None, created_at=stored_time(row["created_at"]))
            )
        for run in runs:
            # Only the newest summary is stored. An earlier one is in the prompt of the run that followed it.
            if parent and (summary := next((each.text for each in run.prompt if each.summary), None)):
                parent = self._replace(parent, summaries={"summary": summary})
            last = self._add(run, parent, state)
            if run.is_replayed or run is runs[-1]:
                parent, state = self._end(last, run, state, run.data.get("session_state"))
        last = parent or self.steps[EMPTY]
        if summary := text(mapping(document(row["summary"])).get("summary")):
            last = self._replace(last, summaries={"summary": summary})
        newest = mapping(document(row["session_data"])).get("session_state")
        self._end(last, runs[-1] if runs else None, state, newest)

    def _add_members(self) -> None:
        """A team's member is saved before the team's own run, and may itself be a team."""
        by_id = {run.id: run for run in self.runs}
        for run in (each for each in self.runs if each.parent):
            child, seen = run, {run.id}
            while (caller := by_id.get(child.parent or "")) and caller.parent and caller.id not in seen:
                child = caller
                seen.add(child.id)
            called_from = _calling(caller, child) if caller and not caller.parent else self._head
            name = next(filter(None, map(run.data.get, ("agent_name", "agent_id", "team_id"))), "member")
            self._clock = self.steps[called_from].snapshot.created_at
            self._add(run, None, {}, ns=f"{name}:{run.id}", called_from=called_from)

    def _add(
        self,
        run: Run,
        parent: Step | None,
        state: dict[str, Any],
        ns: str = "",
        called_from: str | None = None,
    ) -> Step:
        ids = run.snapshot_ids
        for at, (id, moment) in enumerate(zip(ids, run.times, strict=True)):
            self._clock = max(filter(None, (self._clock, moment)), default=None)
            snapshot = Snapshot(
                id=id,
                parent=parent.snapshot.id if parent else None,
                ns=ns,
                step=(parent.snapshot.step or 0) + 1 if parent else 0,
                created_at=self._clock,
                trigger="loop" if at else "input",
                called_from=called_from,
                owner=run.owner,
                model=run.model,
                interrupted=id == ids[-1] and run.status == "PAUSED",
                failed=id == ids[-1] and run.status == "ERROR",
                unreadable=run.unreadable,
            )
            kept, summaries = (parent.kept + len(parent.tail), parent.summaries) if parent else (0, {})
            parent = self.steps[id] = Step(snapshot, kept, run.messages[at : at + 1], summaries)
            self._held[id] = run, state
        return self.steps[ids[-1]]

    def _end(
        self, step: Step, run: Run | None, before: dict[str, Any], saved: Any
    ) -> tuple[Step, dict[str, Any]]:
        """Agno saves the state once, when a run ends."""
        after = saved if isinstance(saved, dict) else before
        self._held[step.snapshot.id] = run, after
        wrote = {key: value for key, value in after.items() if key not in before or before[key] != value}
        return self._replace(step, wrote=step.wrote | wrote), after

    def _replace(self, step: Step, **changes: Any) -> Step:
        changed = self.steps[step.snapshot.id] = structs.replace(step, **changes)
        return changed


def _calling(caller: Run, member: Run) -> str:
    """The snapshot that has the call which started the member's run, or else the first."""
    tools = mappings(caller.data.get("tools"))
    calls = [each.get("tool_call_id") for each in tools if each.get("child_run_id") == member.id]
    asking = (at for at, each in enumerate(caller.messages) if any(c.id in calls for c in each.tool_calls))
    return caller.snapshot_ids[next(asking, 0)]
