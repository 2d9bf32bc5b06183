"""The evidence for a verdict: a short list of clues, in the order in which things happened."""

from collections.abc import Iterator
from typing import Any

from tierscope.index.passages import Said
from tierscope.ledger.losses import request_behind, was_asked_for
from tierscope.ledger.results import MemoryOperation
from tierscope.ledger.texts import leaves
from tierscope.why.causes import old_copy
from tierscope.why.expect import position
from tierscope.why.matches import Matches
from tierscope.why.passages import Conclusion, Match, RequestPart
from tierscope.why.results import Clue
from tierscope.why.turn_state import TurnState, is_state_value
from tierscope.why.verdicts import VERDICTS
from tierscope_core.facts import Fact
from tierscope_core.text.thresholds import SAME_TOPIC, Certainty
from tierscope_core.util.plurals import counted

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


def trail(matches: Matches, conclusion: Conclusion, notes: list[Clue]) -> tuple[Clue, ...]:
    state, past = matches.state, list[Clue]()
    if conclusion.said:
        past += _said(state, conclusion.said, conclusion.verdict)
    if conclusion.fact:
        past += _stored(state, conclusion.fact)
        past += _ended(matches, conclusion.fact) if conclusion.verdict in ("overwritten", "stale") else ()
    if conclusion.misstated:
        made = "fact" if conclusion.fact else "summary"
        notes = [
            Clue(step="note", what=f"The user's message {conclusion.misstated}, unlike the {made}."),
            *notes,
        ]
    if conclusion.older:
        past.append(
            _about(conclusion.older, "stored", f"An older fact was stored in {conclusion.older.collection}.")
        )
    if conclusion.newer and not (conclusion.fact and conclusion.newer.key == conclusion.fact.item.key):
        past.append(_about(conclusion.newer, "stored", "A newer fact gave another value."))
    past.sort(key=lambda clue: clue.at.timestamp() if clue.at else 0)
    doubts = [Clue(step="note", what=doubt) for doubt in conclusion.doubts]
    return (
        *past,
        *_missing(matches, conclusion),
        *_reads(matches, conclusion),
        *_request(matches, conclusion),
        *notes,
        *doubts,
    )


def _said(state: TurnState, match: Match[Said], verdict: str) -> Iterator[Clue]:
    said, place = match.item, state.place(match.item)
    where = f"turn {said.turn}" if said.turn else "the opening"
    if place not in ("state", "ancestor", "branch"):
        where = (
            f"{where} of thread {said.thread}" if said.turn or not said.state_key else f"thread {said.thread}"
        )
    if state.is_foreign(said):
        where += f", which belongs to {said.owner}"
    yield _at_message(match, "said", f"{_speaker(said)} in {where}.", at=said.at)
    if place == "ancestor":
        yield from _dropped(state, said)
    elif place == "branch":
        yield from _left(state, said)
    elif place == "state" and verdict == "trimmed" and not is_state_value(said):
        what = f"The thread's state still held it in turn {state.turn}."
        yield _in_thread(state, state.request.snapshot, "kept", what, message=said.message.id)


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


def _dropped(state: TurnState, said: Said) -> Iterator[Clue]:
    history, went = state.history, said.went
    if is_state_value(said):
        yield _at_request(state, "lost", f"By turn {state.turn}, that key had been overwritten.")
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
    yield _in_thread(state, went, "lost", f"{what} in turn {snapshot.turn or 0}.", text=text)


def _left(state: TurnState, said: Said) -> Iterator[Clue]:
    branch = set(state.history.ancestry(said.snapshot))
    if turned := next((key for key in state.history.lineage if key not in branch), None):
        yield _in_thread(state, turned, "lost", "The thread went on from an earlier snapshot, without it.")


def _stored(state: TurnState, match: Match[Fact]) -> Iterator[Clue]:
    fact = match.item
    owner = f"under {fact.owner}" if fact.owner else "with no owner"
    owner += f", not {state.owner}" if state.is_foreign(fact) else ""
    what = f"It was stored in {fact.collection or 'memory'} {owner}."
    version = state.version(fact)
    made = version.made if version and version.made and version.made.call else None
    if made:
        what = f"The agent saved it with {made.tool}, in {fact.collection or 'memory'} {owner}."
    yield _about(fact, "stored", what, match=round(match.support.score, 2), **_place_of(made))
    if state.moment and fact.invalidated(state.moment):
        ended = fact.retired_at or fact.invalid_at
        yield _about(fact, "lost", "The fact was invalidated, and kept as history.", at=ended, text=None)
    elif state.expired(fact):
        yield _about(fact, "lost", "The fact expired.", at=fact.expires_at, text=None)


def _ended(matches: Matches, match: Match[Fact]) -> Iterator[Clue]:
    state, version = matches.state, matches.state.version(match.item)
    if not (version and version.ended and version.had_ended(state.moment)):
        return
    ended = version.ended
    by = f" with {ended.tool}" if ended.tool else ""
    what = (
        f"The fact was deleted{by}." if ended.op == "delete" else f"The fact was rewritten{by}, without it."
    )
    text = ended.text and ended.text[:LONGEST_QUOTE]
    yield _about(match.item, "lost", what, at=ended.at, text=text, **_place_of(ended))
    dropped = matches.clause_of(match.support.text or version.text)
    asked = was_asked_for(dropped, version, state.memory, state.index, state.meaning) or 0
    if asked >= Certainty.LIKELY and (said := request_behind(version, state.index)):
        text = said.message.text[:LONGEST_QUOTE]
        yield Clue(
            step="note",
            what="The user had asked for this change.",
            text=text,
            at=ended.at,
            **_place_of(ended),
        )


def _place_of(operation: MemoryOperation | None) -> dict[str, Any]:
    return (
        {"thread": operation.thread, "turn": operation.turn, "snapshot": operation.snapshot}
        if operation
        else {}
    )


def _reads(matches: Matches, conclusion: Conclusion) -> Iterator[Clue]:
    state = matches.state
    if conclusion.cause == "never-searched":
        yield _at_request(state, "absent", f"The agent did not read its memory in turn {state.turn}.")
    copy = old_copy(matches, conclusion) if conclusion.cause == "old-copy" else None
    missed = [
        call for call in state.reads if call.turn == state.turn and conclusion.verdict == "not-retrieved"
    ]
    for call in [copy] if copy else missed[:3]:
        found, asked = state.memory.shown_by(call), ", ".join(leaf.text for leaf in leaves(call.args))
        name = f"The state key {call.tool}" if call.in_state else f"{call.tool}({asked[:80]})"
        what = f"{name} gave {counted(len(found), 'other fact')}."
        if copy:
            what = f"{name} brought the old text in turn {call.turn}, and the thread kept it."
        text = None if copy else " | ".join(each.text for each in found)[:LONGEST_QUOTE] or None
        place: dict[str, Any] = {
            "thread": call.thread,
            "turn": call.turn,
            "snapshot": call.snapshot,
            "source": call.source,
        }
        yield Clue(step="kept" if copy else "absent", what=what, text=text, at=call.ended, **place)


def _missing(matches: Matches, conclusion: Conclusion) -> Iterator[Clue]:
    state, verdict = matches.state, VERDICTS.get(conclusion.verdict)
    # With a message that holds the text, what is absent is a fact, and that takes a store of facts to see.
    is_shown = state.has_facts and verdict and verdict.tier if conclusion.said else not conclusion.fact
    if not (verdict and verdict.absence and is_shown):
        return
    yield Clue(step="absent", what=verdict.absence.format(owner=state.owner or "this thread"))
    for nearest in matches.said[:1]:
        if nearest.support.contradicts and nearest.support.topic >= SAME_TOPIC:
            yield _at_message(nearest, "note", "The nearest message says something else.")


def _request(matches: Matches, conclusion: Conclusion) -> Iterator[Clue]:
    state = matches.state
    name = f"The request of turn {state.turn}"
    if subagent := conclusion.subagent:
        task = next((part.text for part in reversed(subagent.parts) if part.kind == "user"), "")
        yield _at_request(
            state,
            "lost",
            f"The subagent {subagent.agent} was given this task, without it.",
            text=task[:LONGEST_QUOTE],
        )
    elif conclusion.sent:
        yield _sent(state, conclusion.sent)
        if conclusion.older:
            what = "It carried the older fact too, and the model may have followed that one."
            yield _about(
                conclusion.older, "sent", what, at=state.moment, thread=state.thread.id, turn=state.turn
            )
    elif conclusion.said and state.may_have_been_sent(conclusion.said.item):
        what = f"The thread held it in turn {state.turn}, and the system prompt did not."
        yield _at_request(state, "kept", what)
    elif conclusion.older and (state.recorded or state.sees_retrieval):
        what = f"{name} carried the older fact, and not this."
        yield _about(conclusion.older, "sent", what, at=state.moment, thread=state.thread.id, turn=state.turn)
    elif state.recorded:
        carried = len(matches.carried)
        facts = f" It carried {counted(carried, 'other fact')}." if carried and conclusion.fact else ""
        yield _at_request(state, "absent", f"{name} did not hold it.{facts}")
    elif conclusion.said and state.place(conclusion.said.item) == "state":
        yield _at_request(state, "kept", f"The state from which turn {state.turn} was answered held it.")
    else:
        what = f"The state from which turn {state.turn} was answered did not hold it."
        yield _at_request(state, "absent", f"{what} The request itself was not recorded.")


def _sent(state: TurnState, match: Match[RequestPart]) -> Clue:
    part, fact = match.item.part, match.item.fact
    start, share = position(match, state.context)
    held = "is assumed to have held" if state.is_assumed(part) else "held"
    return _at_request(
        state,
        "sent",
        f"The request of turn {state.turn} {held} it in {_PARTS[part.kind]}: "
        f"{share:.1%} of about {round(state.context.tokens, -1):,} tokens, {start:.0%} of the way in.",
        text=match.support.text[:LONGEST_QUOTE],
        match=round(match.support.score, 2),
        message=part.message,
        fact=fact and fact.id,
        collection=fact and fact.collection,
    )


def _at_message(match: Match[Said], step: Any, what: str, **details: Any) -> Clue:
    said = match.item
    return Clue(
        step=step,
        what=what,
        text=(match.support.text or said.message.full_text)[:LONGEST_QUOTE],
        match=round(match.support.score, 2),
        thread=said.thread,
        turn=said.turn,
        snapshot=said.snapshot,
        message=said.message.id,
        source=said.source,
        **details,
    )


def _at_request(state: TurnState, step: Any, what: str, **details: Any) -> Clue:
    return _in_thread(
        state, state.request.snapshot, step, what, **{"at": state.moment, "turn": state.turn, **details}
    )


def _in_thread(state: TurnState, snapshot_id: str, step: Any, what: str, **details: Any) -> Clue:
    snapshot = state.history.snapshot(snapshot_id)
    details = {"at": snapshot.created_at, "turn": snapshot.turn, **details}
    return Clue(
        step=step,
        what=what,
        thread=state.thread.id,
        snapshot=snapshot_id,
        source=state.thread.source,
        **details,
    )


def _about(fact: Fact, step: Any, what: str, **details: Any) -> Clue:
    details = {"at": fact.created_at, "text": (fact.text or "")[:LONGEST_QUOTE], **details}
    return Clue(
        step=step, what=what, fact=fact.id or None, collection=fact.collection, source=fact.source, **details
    )
