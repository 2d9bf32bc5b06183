"""`--wrong`: the agent said something false. Follow it from the request back to where it began."""

from collections.abc import Sequence

from tierscope.facts.provenance_scores import latest_meant
from tierscope.index.passages import Said
from tierscope.why.holders import HOLDS, NOT_RECORDED, Finding, Holder, Holders, Sent, above, earliest
from tierscope.why.replacement import Replacement, replaces, same_slot
from tierscope.why.results import Verdict
from tierscope_core.facts import Fact
from tierscope_core.text.terms import terms

_MOST_FACTS = 3
_FIRM = 0.7
"""An inferred source of less confidence must hold the text itself, and have no rival of another kind."""
_BLAME: tuple[Verdict, ...] = ("bleed", "stale", "user-said", "poisoned", "unsure")
"""Where several facts of the request hold the text, the first of these counts."""


def judge_wrong(holders: Holders, bar: float) -> Finding:
    """Decide as if exactly the passages that score `bar` or more held the text."""
    said, facts, sent = holders.holding(bar)
    if not holders.scene.recorded:
        return _without_request(holders, said, facts, bar)
    for kind in ("user", "tool_result"):
        for holder in sent:
            if holder.item.part.kind == kind:
                return _from_message(holders, holder, said)
    carried = [holder for holder in sent if holder.item.fact]
    findings = []
    for holder in carried[:_MOST_FACTS]:
        if holder.item.fact:
            findings.append(_from_fact(holders, Holder(holder.item.fact, holder.match), said, bar))
            findings[-1].sent = holder
    if findings:
        return min(findings, key=lambda finding: _BLAME.index(finding.verdict))
    return _from_text(holders, sent, said, facts, bar) if sent else _not_carried(holders, said)


def _from_message(holders: Holders, sent: Holder[Sent], said: Sequence[Holder[Said]]) -> Finding:
    role = "user" if sent.item.part.kind == "user" else "tool"
    same = [holder for holder in said if holder.item.message.role == role]
    source = earliest([h for h in same if h.item.message.id == sent.item.part.message] or same)
    foreign = source and holders.scene.is_foreign(source.item)
    verdict: Verdict = "injected" if role == "tool" else "bleed" if foreign else "user-said"
    finding = Finding(verdict, said=source, sent=sent)
    in_thread = sent.item.part.message or (source and holders.scene.place(source.item) == "state")
    return finding if in_thread else _unless_retrieved(holders, finding)


def _unless_retrieved(holders: Holders, finding: Finding) -> Finding:
    """For text that the agent added to the request."""
    if not holders.scene.has_facts:
        why = "It may have been sent as a retrieved fact, and no store of facts is attached."
        finding.doubted(why, "user-said", "stale", "poisoned", "bleed")
    return finding


def _from_fact(holders: Holders, holder: Holder[Fact], said: Sequence[Holder[Said]], bar: float) -> Finding:
    scene, fact = holders.scene, holder.item
    origin = holders.origin(fact)
    source = holders.of_message(origin.said) if origin.said and scene.place(origin.said) else None
    if source is None or not _is_source(source.item):
        older = [h for h in (*said, *above(holders.other_said, bar)) if _precedes(h.item, fact)]
        if origin.provenance.origin == "recorded":
            older = [h for h in older if h.item.thread == origin.provenance.thread]
        source = _first_source(holders, older or _holding_fact(holders, fact)) or source
    if scene.is_foreign(fact):
        return _unless_changed(holders, Finding("bleed", said=source, fact=holder))
    if scene.expired(fact):
        return _unless_changed(holders, Finding("stale", said=source, fact=holder))
    newer, how = _replacement(holders, fact)
    if how == "sure":
        return Finding("stale", said=source, fact=holder, newer=newer)
    finding = _by_source(holders, source)
    finding.fact = holder
    if (fact.provenance.via or "").lower().startswith(("tool", "http")) and finding.verdict == "unsure":
        finding = Finding("poisoned", fact=holder)
    elif source and source.item == origin.said and not finding.doubts:
        _with_weak_source(holders, finding, source, fact)
    if newer:
        finding.newer = newer
        finding.doubted(f"Fact {newer.id} is on the same topic: it may replace this one.", "stale")
    return finding


def _with_weak_source(holders: Holders, finding: Finding, source: Holder[Said], fact: Fact) -> None:
    origin = holders.origin(fact)
    confidence = origin.provenance.confidence
    if confidence is None or confidence >= _FIRM:
        return
    if source.match.score < HOLDS:
        why = f"The source of fact {fact.id} is only a guess."
        finding.doubted(why, "user-said", "poisoned", "bleed")
    for rival in map(holders.of_message, origin.runners_up):
        fits = _is_source(rival.item) and holders.scene.place(rival.item)
        # The owner's words go before any other source.
        if fits and finding.verdict != "user-said" and rival.match.score >= max(HOLDS, source.match.score):
            other = _by_source(holders, rival).verdict
            if other != finding.verdict:
                finding.doubted(f"Fact {fact.id} may as well come from another message.", other)


def _holding_fact(holders: Holders, fact: Fact) -> list[Holder[Said]]:
    """Earlier messages that hold the text less well, but the fact itself clearly."""
    if fact.provenance.origin == "recorded":
        return []
    near = [holder for holder in (*holders.said[:3], *holders.other_said[:3]) if _precedes(holder.item, fact)]
    return [h for h in near if holders.scene.retells(fact, h.item.message.full_text) >= 0.6]


def _by_source(holders: Holders, source: Holder[Said] | None) -> Finding:
    scene = holders.scene
    if source is None:
        why = "No earlier message holds it: it may have been imported, or its thread deleted."
        return Finding("unsure").doubted(why, "user-said", "poisoned")
    if not _is_source(source.item):
        why = "The earliest message that holds it is neither the user's nor a tool's."
        return Finding("unsure", said=source).doubted(why, "invented", "user-said")
    if scene.is_foreign(source.item):
        return Finding("bleed", said=source)
    if source.item.message.role == "tool":
        return Finding("poisoned", said=source)
    finding = Finding("user-said", said=source)
    if not scene.is_own(source.item):
        finding.doubted("It was said in another thread, and an owner is not known.", "bleed")
    return finding


def _from_text(
    holders: Holders,
    sent: Sequence[Holder[Sent]],
    said: Sequence[Holder[Said]],
    facts: Sequence[Holder[Fact]],
    bar: float,
) -> Finding:
    """A summary, an instruction, a fact in other words, or the agent's own earlier reply."""
    scene = holders.scene
    given = [holder for holder in sent if holder.item.part.kind not in ("assistant", "tool_call")]
    source = _first_source(holders, [*said, *above(holders.other_said, bar)])
    here = source and scene.place(source.item) != "elsewhere"
    known = [*facts, *above(holders.other_facts, bar)]
    reworded = any(holder.item.part.kind in ("system", "facts") for holder in given)
    if known and (reworded or not here):
        finding = _from_fact(holders, known[0], said, bar)
    elif source and source.item.message.role == "tool" and here:
        finding = Finding("injected", said=source)
        finding.doubted("It began in a tool result that this request no longer held.", "poisoned")
    elif source or given:
        finding = _by_source(holders, source) if source else _unsourced(holders, said, given[0])
    else:
        finding = _not_carried(holders, said)
        finding.said = earliest(said)
    finding.sent = (given or sent)[0]
    return _unless_retrieved(holders, finding) if reworded else finding


def _unsourced(holders: Holders, said: Sequence[Holder[Said]], sent: Holder[Sent] | None = None) -> Finding:
    """The model was given it, or may have been, and no message that is a source holds it."""
    kept = earliest(holder for holder in said if _is_kept(holder.item))
    if kept and kept.item.message.summary:
        why = "A summary holds it, but no words of the user or a tool do: the summariser may have made it up."
        return Finding("unsure", said=kept).doubted(why, "invented", "user-said")
    if kept and kept.item.state_key:
        why = f"The state key {kept.item.state_key} holds it, but no message does: see what writes that key."
    elif kept or (sent and sent.item.part.kind == "system"):
        why = "The system prompt holds it, but no message or fact does: see what that prompt is made from."
    else:
        return _by_source(holders, None)
    return Finding("unsure", said=kept).doubted(why, "user-said", "poisoned")


def _is_kept(said: Said) -> bool:
    return said.message.summary or said.message.role == "system"


def _not_carried(holders: Holders, said: Sequence[Holder[Said]]) -> Finding:
    scene = holders.scene
    own = earliest(
        h for h in said if _is_source(h.item) and h.item.message.role == "user" and scene.is_own(h.item)
    )
    if own:
        return Finding("user-said", said=own)
    finding = Finding("invented")
    if scene.unreadable:
        finding.doubted(f"Snapshots of {', '.join(scene.unreadable[:3])} cannot be read.", "user-said")
    for other in above(holders.other_said, max(HOLDS, holders.bars()[0])):
        if other.item.message.role == "user" and not scene.is_foreign(other.item):
            finding.said = other
            return finding.doubted("Another thread holds it, but an owner is not known.", "user-said")
    return finding


def _without_request(
    holders: Holders, said: Sequence[Holder[Said]], facts: Sequence[Holder[Fact]], bar: float
) -> Finding:
    """Decide only if every request that the agent could have made gives the same verdict."""
    scene = holders.scene
    state = [holder for holder in said if scene.place(holder.item) == "state"]
    possible: list[Finding] = []
    for role in ("user", "tool"):
        held = [h for h in state if h.item.message.role == role and _is_source(h.item)]
        if source := max(held, key=lambda holder: holder.item.turn or 0, default=None):
            verdict: Verdict = "bleed" if scene.is_foreign(source.item) else "user-said"
            possible.append(Finding(verdict if role == "user" else "injected", said=source))
            if source.item.turn == scene.turn:
                break
    else:
        foreign = above(holders.other_facts, bar)
        # Another owner's like fact casts no doubt on what this owner's memory explains.
        for fact in (facts or ([] if _not_carried(holders, said).said else foreign))[:_MOST_FACTS]:
            possible.append(_from_fact(holders, fact, said, bar))
        last = _not_carried(holders, said)
        if last.verdict == "invented":
            other = _first_source(holders, [*said, *above(holders.other_said, bar)])
            possible += [_by_source(holders, other)] if other else []
            if not other and (kept := earliest(state)) and earliest(said) == kept and _is_kept(kept.item):
                possible.append(_unsourced(holders, state))
            if not scene.has_facts:
                last.doubted(
                    f"{NOT_RECORDED} a fact may have held it, and no facts are attached.", "poisoned"
                )
        possible.append(last)
    first, *rest = possible
    if others := [finding.verdict for finding in rest if finding.verdict != first.verdict]:
        first.doubted(f"{NOT_RECORDED} it is not known what the model was given.", *others)
    return first


def _replacement(holders: Holders, fact: Fact) -> tuple[Fact | None, Replacement | None]:
    scene = holders.scene
    found: tuple[Fact | None, Replacement | None] = None, None
    for other in [*scene.sharing_a_slot([fact]), *scene.own_facts(terms(fact.text or ""))[:20]]:
        if scene.moment and other.invalidated(scene.moment):
            continue
        if other == fact or (other.created_at and fact.created_at and other.created_at < fact.created_at):
            continue
        how = replaces(other.text or "", fact.text or "", scene.owner, slot=same_slot(fact, other))
        if how is None or holders.came_later(other):
            continue
        ours, theirs = holders.written(fact), holders.written(other)
        if how == "sure" and theirs > ours > 0 and not scene.changed_since(other):
            return other, how
        # Facts of one moment, or of none, may have come in either order.
        if theirs > ours > 0 or (how == "sure" and not ours > theirs > 0):
            found = found if found[0] else (other, "maybe")
    return found


def _unless_changed(holders: Holders, finding: Finding) -> Finding:
    if finding.fact and holders.scene.changed_since(finding.fact.item):
        finding.doubted(f"Fact {finding.fact.item.id} was edited after this turn.", "user-said")
    return finding


def _first_source(holders: Holders, found: Sequence[Holder[Said]]) -> Holder[Said] | None:
    sources = [holder for holder in found if _is_source(holder.item)]
    return earliest([holder for holder in sources if holders.scene.is_own(holder.item)] or sources)


def _is_source(said: Said) -> bool:
    """What the agent or a summary repeats is an echo."""
    return said.message.role in ("user", "tool") and not said.message.summary


def _precedes(said: Said, fact: Fact) -> bool:
    return not (said.at and fact.created_at) or said.at <= latest_meant(fact.created_at)
