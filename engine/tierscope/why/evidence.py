"""The evidence for a verdict: a short list of clues, in the order in which things happened."""

from collections.abc import Iterator
from typing import Any

from tierscope.index.passages import Said
from tierscope.why.expect import position
from tierscope.why.holders import Finding, Holder, Holders, Sent
from tierscope.why.results import Clue, Verdict
from tierscope.why.turn_state import Scene, is_state_value
from tierscope_core.facts import Fact
from tierscope_core.util.plurals import counted

SUMMARIES: dict[Verdict, str] = {
    "in-context": "It was in the request, plain to see: memory did its job.",
    "buried": "It was in the request, but as a sliver in the middle of a long one.",
    "trimmed": "It was in the thread's state, but was cut from the request.",
    "compacted": "It was in this thread, until a summary or a removal dropped it.",
    "abandoned-branch": "It was said on a branch that the thread left.",
    "not-promoted": "It was said in another thread of this owner, and never made a fact.",
    "expired": "It was a fact, but past its expiry at this turn.",
    "not-retrieved": "It was a live fact, but the request lacked it.",
    "stale": "The request carried a fact that was out of date.",
    "wrong-owner": "This owner said it, but it was filed under another.",
    "never-said": "It is nowhere in this owner's memory: the agent should have said that it did not know.",
    "injected": "It came from a tool result in this request.",
    "bleed": "It came from another owner.",
    "poisoned": "It came from a fact whose source is a tool result, not the user.",
    "user-said": "It came from this owner's own words.",
    "invented": "It came from nowhere in memory: the model made it up.",
}
_PARTS = {
    "system": "the system prompt",
    "tools": "a tool's schema",
    "facts": "a retrieved fact",
    "summary": "a summary",
    "user": "a user message",
    "assistant": "an earlier reply",
    "tool_call": "a tool call",
    "tool_result": "a tool result",
}
LONGEST_QUOTE = 400


def trail(holders: Holders, finding: Finding, notes: list[Clue]) -> tuple[Clue, ...]:
    scene, past = holders.scene, list[Clue]()
    if finding.said:
        past += _said(scene, finding.said, finding.verdict)
    if finding.fact:
        past += _stored(scene, finding.fact)
    if finding.older:
        past.append(
            _about(finding.older, "stored", f"An older fact was stored in {finding.older.collection}.")
        )
    if finding.newer:
        past.append(_about(finding.newer, "stored", "A newer fact gave another value."))
    past.sort(key=lambda clue: clue.at.timestamp() if clue.at else 0)
    doubts = [Clue(step="note", what=doubt) for doubt in finding.doubts]
    return (*past, *_missing(holders, finding), *_request(holders, finding), *notes, *doubts)


def _said(scene: Scene, holder: Holder[Said], verdict: Verdict) -> Iterator[Clue]:
    said, place = holder.item, scene.place(holder.item)
    where = f"turn {said.turn}" if said.turn else "the opening"
    if place not in ("state", "ancestor", "branch"):
        where = (
            f"{where} of thread {said.thread}" if said.turn or not said.state_key else f"thread {said.thread}"
        )
    if scene.is_foreign(said):
        where += f", which belongs to {said.owner}"
    yield Clue(
        step="said",
        what=f"{_speaker(said)} in {where}.",
        text=(holder.match.text or said.message.full_text)[:LONGEST_QUOTE],
        match=round(holder.match.score, 2),
        at=said.at,
        thread=said.thread,
        turn=said.turn,
        snapshot=said.snapshot,
        message=said.message.id,
        source=said.source,
    )
    if place == "ancestor":
        yield from _dropped(scene, said)
    elif place == "branch":
        yield from _left(scene, said)
    elif place == "state" and verdict == "trimmed" and not is_state_value(said):
        what = f"The thread's state still held it in turn {scene.turn}."
        yield _in_thread(scene, scene.request.snapshot, "kept", what, message=said.message.id)


def _speaker(said: Said) -> str:
    if is_state_value(said):
        return f"The state key {said.state_key} held it"
    if said.message.summary:
        return "A summary held it"
    if said.message.role == "tool":
        return f"The tool {said.message.name} returned it" if said.message.name else "A tool returned it"
    return {"user": "The user said it", "assistant": "The agent said it"}.get(
        said.message.role, "An instruction held it"
    )


def _dropped(scene: Scene, said: Said) -> Iterator[Clue]:
    history, went = scene.history, said.went
    if is_state_value(said):
        yield _at_request(scene, "lost", f"By turn {scene.turn}, that key had been overwritten.")
        return
    if said.state_key:
        later = (
            history.lineage[history.lineage.index(said.snapshot) :]
            if said.snapshot in history.lineage
            else []
        )
        went = next(
            (s for s in later if history.summaries_at(s).get(said.state_key) != said.message.text), None
        )
    if went is None:
        return
    change, snapshot = history.change(went), history.snapshot(went)
    written = [m.text for m in (*change.added, *change.changed) if m.summary]
    written += [*history.summaries_at(went).values()]
    if said.status == "edited":
        what, written = (
            "The message was rewritten",
            [m.text for m in change.changed if m.id == said.message.id],
        )
    elif said.state_key:
        what = "The summary was rewritten without it"
    else:
        what = "A summary without it replaced the message" if written else "The message was removed"
    text = written[0][:LONGEST_QUOTE] if written else None
    yield _in_thread(scene, went, "lost", f"{what} in turn {snapshot.turn or 0}.", text=text)


def _left(scene: Scene, said: Said) -> Iterator[Clue]:
    branch = set(scene.history.ancestry(said.snapshot))
    if turned := next((key for key in scene.history.lineage if key not in branch), None):
        yield _in_thread(scene, turned, "lost", "The thread went on from an earlier snapshot, without it.")


def _stored(scene: Scene, holder: Holder[Fact]) -> Iterator[Clue]:
    fact = holder.item
    owner = f"under {fact.owner}" if fact.owner else "with no owner"
    owner += f", not {scene.owner}" if scene.is_foreign(fact) else ""
    what = f"It was stored in {fact.collection} {owner}."
    yield _about(fact, "stored", what, match=round(holder.match.score, 2))
    if scene.moment and fact.invalidated(scene.moment):
        ended = fact.retired_at or fact.invalid_at
        yield _about(fact, "lost", "The fact was invalidated, and kept as history.", at=ended, text=None)
    elif scene.expired(fact):
        yield _about(fact, "lost", "The fact expired.", at=fact.expires_at, text=None)


def _missing(holders: Holders, finding: Finding) -> Iterator[Clue]:
    scene = holders.scene
    whose = scene.owner or "this thread"
    if finding.verdict == "not-promoted" and scene.has_facts:
        yield Clue(
            step="absent", what=f"No fact of {whose} holds it. One deleted since would have left no trace."
        )
    elif finding.verdict in ("never-said", "invented") and not (finding.said or finding.fact):
        spoken = (
            f"No message or fact of {whose}" if finding.verdict == "never-said" else f"No words of {whose}"
        )
        yield Clue(step="absent", what=f"{spoken} held it by then. What was deleted since has left no trace.")
        for nearest in holders.said[:1]:
            if nearest.match.rival and nearest.match.topic >= 0.5:
                said = nearest.item
                yield Clue(
                    step="note",
                    what="The nearest message says something else.",
                    text=nearest.match.text[:LONGEST_QUOTE],
                    match=round(nearest.match.score, 2),
                    thread=said.thread,
                    turn=said.turn,
                    snapshot=said.snapshot,
                    message=said.message.id,
                    source=said.source,
                )


def _request(holders: Holders, finding: Finding) -> Iterator[Clue]:
    scene = holders.scene
    name = f"The request of turn {scene.turn}"
    if finding.sent:
        yield _sent(scene, finding.sent)
        if finding.older:
            what = "It carried the older fact too, and the model may have followed that one."
            yield _about(
                finding.older, "sent", what, at=scene.moment, thread=scene.thread.id, turn=scene.turn
            )
    elif finding.older and scene.recorded:
        what = f"{name} carried the older fact, and not this."
        yield _about(finding.older, "sent", what, at=scene.moment, thread=scene.thread.id, turn=scene.turn)
    elif scene.recorded:
        carried = len(holders.carried)
        facts = f" It carried {counted(carried, 'other fact')}." if carried and finding.fact else ""
        yield _at_request(scene, "absent", f"{name} did not hold it.{facts}")
    elif any(scene.place(h.item) == "state" for h in filter(None, [finding.said])):
        yield _at_request(scene, "kept", f"The state from which turn {scene.turn} was answered held it.")
    else:
        what = f"The state from which turn {scene.turn} was answered did not hold it."
        yield _at_request(scene, "absent", f"{what} The request itself was not recorded.")


def _sent(scene: Scene, holder: Holder[Sent]) -> Clue:
    part, fact = holder.item.part, holder.item.fact
    start, share = position(holder, scene.context)
    return _at_request(
        scene,
        "sent",
        f"The request of turn {scene.turn} held it in {_PARTS[part.kind]}: "
        f"{share:.1%} of about {round(scene.context.tokens, -1):,} tokens, {start:.0%} of the way in.",
        text=holder.match.text[:LONGEST_QUOTE],
        match=round(holder.match.score, 2),
        message=part.message,
        fact=fact and fact.id,
        collection=fact and fact.collection,
    )


def _at_request(scene: Scene, step: Any, what: str, **details: Any) -> Clue:
    return _in_thread(
        scene, scene.request.snapshot, step, what, **{"at": scene.moment, "turn": scene.turn, **details}
    )


def _in_thread(scene: Scene, snapshot_id: str, step: Any, what: str, **details: Any) -> Clue:
    snapshot = scene.history.snapshot(snapshot_id)
    details = {"at": snapshot.created_at, "turn": snapshot.turn, **details}
    return Clue(
        step=step,
        what=what,
        thread=scene.thread.id,
        snapshot=snapshot_id,
        source=scene.thread.source,
        **details,
    )


def _about(fact: Fact, step: Any, what: str, **details: Any) -> Clue:
    details = {"at": fact.created_at, "text": (fact.text or "")[:LONGEST_QUOTE], **details}
    return Clue(step=step, what=what, fact=fact.id, collection=fact.collection, source=fact.source, **details)
