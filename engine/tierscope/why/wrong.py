"""`--wrong`: the agent said something false. Follow it from the request back to where it began."""

from collections.abc import Sequence

from msgspec import structs

from tierscope.index.passages import Said
from tierscope.ledger.results import Version
from tierscope.ledger.sources import added_by
from tierscope.why.holders import Holders
from tierscope.why.matches import Matches, retells
from tierscope.why.passages import (
    BY_WORDS,
    NO_HISTORY,
    NOT_RECORDED,
    Conclusion,
    Match,
    RequestPart,
    above,
    earliest,
)
from tierscope.why.replacements import replaces
from tierscope_core.facts import Fact
from tierscope_core.text.clauses import clauses
from tierscope_core.text.likeness import can_tell
from tierscope_core.text.long_texts import narrowed
from tierscope_core.text.misstatements import misstatement
from tierscope_core.text.paraphrases import restates
from tierscope_core.text.terms import is_number, term_set, terms, wording
from tierscope_core.text.thresholds import LIKELY, POSSIBLE, SURE, Certainty
from tierscope_core.util.times import latest_meant

_MOST_FACTS = 3
_FIRM = 0.7
"""An inferred source of less confidence must hold the text itself, and have no rival of another kind."""
_BLAME: tuple[str, ...] = ("bleed", "stale", "user-said", "poisoned", "bad-extraction", "unsure")
"""Where several facts of the request hold the text, the first of these counts."""


def judge_wrong(matches: Matches, bar: float) -> Conclusion:
    """Decide as if exactly the passages that score `bar` or more held the text."""
    said, facts, sent = Holders(matches).at(bar)
    state = matches.state
    sent = [match for match in sent if not state.is_assumed(match.item.part)] or sent
    if not state.recorded:
        given = any(match.item.part.kind not in ("assistant", "tool_call") for match in sent)
        # A fact that no read returned may still have been put into the prompt.
        unseen = facts or above(matches.other_facts, bar)
        if not (given or state.sees_retrieval) or (unseen and not (given and state.sees_retrieval)):
            return _without_request(matches, said, facts, bar)
    for kind in ("user", "tool_result"):
        for match in (each for each in sent if not _borrows_its_value(matches, each)):
            if match.item.part.kind == kind and match.item.part.name not in _writers(matches):
                return _from_message(matches, match, said)
    told = any(m.item.message.role == "user" for m in above(matches.other_said, bar))
    if not (told or above([*matches.facts, *matches.other_facts, *matches.lost], POSSIBLE)):
        # A tool that was taken for a reader because it quoted a fact may say other things too.
        for match in sent:
            tool = state.memory.tools.get(match.item.part.name or "")
            if (
                tool
                and tool.origin == "inferred"
                and match.item.part.kind == "facts"
                and not (match.item.fact or tool.state_key)
            ):
                return Conclusion("injected", said=earliest(said), sent=match)
    carried = [match for match in sent if match.item.fact]
    conclusions = []
    for match in carried[:_MOST_FACTS]:
        if match.item.fact:
            conclusions.append(_from_fact(matches, Match(match.item.fact, match.support), said, bar))
            conclusions[-1].sent = match
    if conclusions:
        return min(conclusions, key=lambda conclusion: _BLAME.index(conclusion.verdict))
    return _from_text(matches, sent, said, facts, bar) if sent else _not_carried(matches, said)


def _borrows_its_value(matches: Matches, sent: Match[RequestPart]) -> bool:
    """A message takes its topic from the reply before it. Only a short "yes" takes that reply's value too."""
    own, values = (
        term_set(narrowed(sent.item.part.text, matches.query.text)),
        set(filter(is_number, matches.query.values - matches.query.dates)),
    )
    return sent.item.part.kind == "user" and bool(values) and len(own) > 2 and not any(map(is_number, own))


def _writers(matches: Matches) -> list[str]:
    """Their results only repeat what the agent gave them."""
    return [tool.name for tool in matches.state.memory.tools.values() if tool.folders is None]


def _from_message(matches: Matches, sent: Match[RequestPart], said: Sequence[Match[Said]]) -> Conclusion:
    role = "user" if sent.item.part.kind == "user" else "tool"
    same = [match for match in said if match.item.message.role == role]
    source = earliest([m for m in same if m.item.message.id == sent.item.part.message] or same)
    foreign = source and matches.state.is_foreign(source.item)
    verdict: str = "injected" if role == "tool" else "bleed" if foreign else "user-said"
    conclusion = Conclusion(verdict, said=source, sent=sent)
    in_thread = sent.item.part.message or (source and matches.state.place(source.item) == "state")
    return conclusion if in_thread else _unless_retrieved(matches, conclusion)


def _unless_retrieved(matches: Matches, conclusion: Conclusion) -> Conclusion:
    """Text that the agent added to the request may be a retrieved fact, if no facts can be seen."""
    if not matches.state.has_facts:
        why = "It may have been sent as a retrieved fact, and no store of facts is attached."
        conclusion.doubted(why, "user-said", "stale", "poisoned", "bleed")
    return conclusion


def _from_fact(matches: Matches, match: Match[Fact], said: Sequence[Match[Said]], bar: float) -> Conclusion:
    state, fact = matches.state, match.item
    origin, version = matches.origin(fact), state.version(fact)
    first = matches.first_source(match)
    source = matches.of_message(first, by_meaning=True) if first and state.place(first) else None
    if source is None or not _is_source(matches, source.item):
        older = [m for m in (*said, *above(matches.other_said, bar)) if _precedes(m.item, fact)]
        if origin.provenance.origin == "recorded":
            older = [m for m in older if m.item.thread == origin.provenance.thread]
        source = _first_source(matches, older or _holding_fact(matches, fact)) or source
    if state.is_foreign(fact):
        return _unless_changed(matches, Conclusion("bleed", said=source, fact=match))
    if state.expired(fact):
        return _unless_changed(matches, Conclusion("stale", said=source, fact=match))
    if version and version.had_ended(state.moment):
        later = [each.fact for each in state.memory.of(fact) if each.existed(state.moment)][-1:]
        held = wording(matches.clause_of(match.support.text))
        now = (each for each in matches.own_facts if each.item.key == fact.key)
        if not any(
            held in wording(m.item.text or "") or m.support.score >= max(SURE, match.support.score)
            for m in now
        ):
            return Conclusion(
                "stale", said=source, fact=match, newer=later[0] if later != [fact] and later else None
            )
    if version and _is_outdated_within(matches, match, version):
        return Conclusion("stale", said=source, fact=match)
    newer, is_sure = _replacement(matches, fact)
    if is_sure:
        return Conclusion("stale", said=source, fact=match, newer=newer)
    conclusion = _by_source(matches, source)
    conclusion.fact = match
    if source and conclusion.verdict == "user-said" and not conclusion.doubts:
        claim = matches.clause_of(match.support.text)
        message = source.item.message.text
        # An update may keep words of the earlier version, which the message need not have.
        kept = (
            term_set(version.previous.text) & term_set(claim) if version and version.previous else frozenset()
        )
        said_instead = misstatement(claim, message, state.owner, state.meaning, granted=kept)
        if said_instead and not any(
            m.item.message.role == "user" and _precedes(m.item, fact) and m.item != source.item for m in said
        ):
            return Conclusion("bad-extraction", said=source, fact=match, misstated=said_instead)
        if (
            version
            and version.made
            and source.support.score < POSSIBLE
            and not Holders(matches).says(source.item, claim)
        ):
            conclusion.doubted("The message that it was saved from may not say it.", "bad-extraction")
    if (fact.provenance.via or "").lower().startswith(("tool", "http")) and conclusion.verdict == "unsure":
        conclusion = Conclusion("poisoned", fact=match)
    elif source and source.item == origin.said and not conclusion.doubts:
        _with_weak_source(matches, conclusion, source, fact)
    if newer:
        conclusion.newer = newer
        conclusion.doubted(f"Fact {newer.id} is on the same topic: it may replace this one.", "stale")
    return conclusion


def _with_weak_source(matches: Matches, conclusion: Conclusion, source: Match[Said], fact: Fact) -> None:
    origin = matches.origin(fact)
    confidence = origin.provenance.confidence
    if confidence is None or (confidence >= _FIRM and source.support.score >= POSSIBLE):
        return
    if source.support.score < LIKELY:
        why = f"The source of fact {fact.id} is only a guess."
        conclusion.doubted(why, "user-said", "poisoned", "bleed")
    for rival in map(matches.of_message, origin.runners_up):
        fits = _is_source(matches, rival.item) and matches.state.place(rival.item)
        # The owner's words go before any other source.
        if (
            fits
            and conclusion.verdict != "user-said"
            and rival.support.score >= max(LIKELY, source.support.score)
        ):
            other = _by_source(matches, rival).verdict
            if other != conclusion.verdict:
                conclusion.doubted(f"Fact {fact.id} may as well come from another message.", other)


def _holding_fact(matches: Matches, fact: Fact) -> list[Match[Said]]:
    """Earlier messages that hold the text less well, but the fact itself clearly."""
    if fact.provenance.origin == "recorded":
        return []
    near = [match for match in (*matches.said[:3], *matches.other_said[:3]) if _precedes(match.item, fact)]
    return [m for m in near if retells(fact, m.item.message.full_text) >= 0.6]


def _by_source(matches: Matches, source: Match[Said] | None) -> Conclusion:
    state = matches.state
    if source is None:
        why = "No earlier message holds it: it may have been imported, or its thread deleted."
        return Conclusion("unsure").doubted(why, "user-said", "poisoned")
    if not _is_source(matches, source.item):
        why = "The earliest message that holds it is neither the user's nor a tool's."
        return Conclusion("unsure", said=source).doubted(why, "invented", "user-said")
    if state.is_foreign(source.item):
        return Conclusion("bleed", said=source)
    if source.item.message.role == "tool":
        return Conclusion("poisoned", said=source)
    conclusion = Conclusion("user-said", said=source)
    if not state.is_own(source.item):
        conclusion.doubted("It was said in another thread, and an owner is not known.", "bleed")
    return conclusion


def _from_text(
    matches: Matches,
    sent: Sequence[Match[RequestPart]],
    said: Sequence[Match[Said]],
    facts: Sequence[Match[Fact]],
    bar: float,
) -> Conclusion:
    """The request holds it in a summary, an instruction, a reworded fact or an earlier reply."""
    state = matches.state
    given = [match for match in sent if match.item.part.kind not in ("assistant", "tool_call")]
    source = _first_source(matches, [*said, *above(matches.other_said, bar)])
    here = source and state.place(source.item) != "elsewhere"
    known = [*facts, *above(matches.other_facts, bar)]
    reworded = any(match.item.part.kind in ("system", "facts") for match in given)
    if known and (reworded or not here):
        conclusion = _from_fact(matches, known[0], said, bar)
    elif source and source.item.message.role == "tool" and here:
        conclusion = Conclusion("injected", said=source)
        conclusion.doubted("It began in a tool result that this request no longer held.", "poisoned")
    elif (summary := _bad_summary(matches, given, source)) is not None:
        return summary
    elif source or given:
        conclusion = _by_source(matches, source) if source else _unsourced(matches, said, given[0])
    else:
        conclusion = _not_carried(matches, said)
        conclusion.said = earliest(said)
    conclusion.sent = (given or sent)[0]
    return _unless_retrieved(matches, conclusion) if reworded else conclusion


def _bad_summary(
    matches: Matches, given: Sequence[Match[RequestPart]], source: Match[Said] | None
) -> Conclusion | None:
    """A summary holds it, and the messages that it replaced say otherwise or nothing of it."""
    state = matches.state
    summary = next((match for match in given if match.item.part.kind == "summary"), None)
    if summary is None or (
        source and state.place(source.item) != "elsewhere" and source.item.message.role != "user"
    ):
        return None
    claim = matches.clause_of(summary.support.text)
    replaced = [m for m in matches.said if state.place(m.item) == "ancestor" and not m.item.message.summary]
    spoken = [m for m in replaced if m.item.message.role == "user"]
    differing = [
        (m, misstatement(claim, m.item.message.text, state.owner, state.meaning)) for m in spoken[:5]
    ]
    agreeing = [m for m, differs in differing if not differs and m.support.score >= POSSIBLE]
    if (
        source
        and state.is_own(source.item)
        and not any(m.item == source.item and differs for m, differs in differing)
    ):
        return None
    if agreeing and agreeing[0].support.score >= LIKELY:
        return Conclusion("user-said", said=agreeing[0], sent=summary)
    if any(m.item.message.role == "assistant" and m.support.score >= SURE for m in replaced):
        return Conclusion("invented", sent=summary)
    said, differs = next((pair for pair in differing if pair[1]), (None, None))
    conclusion = Conclusion("bad-summary", said=said, sent=summary, misstated=differs)
    if agreeing and not differs:
        conclusion.doubted("A message that the summary replaced may say it in other words.", "user-said")
    elif not (differs or can_tell(state.meaning, claim)):
        conclusion.doubted(BY_WORDS, "user-said")
    elif (
        not any(life.status == "removed" for life in state.history.lives)
        and not state.history.step(state.history.head).hidden
    ):
        conclusion.doubted("The messages that the summary replaced are no longer kept.", "user-said")
    return conclusion


def _unsourced(
    matches: Matches, said: Sequence[Match[Said]], sent: Match[RequestPart] | None = None
) -> Conclusion:
    """The model was given it, or may have been, and no message that is a source holds it."""
    kept = earliest(match for match in said if _is_kept(match.item))
    if kept and kept.item.message.summary:
        why = "A summary holds it, but no words of the user or a tool do: the summariser may have made it up."
        return Conclusion("unsure", said=kept).doubted(why, "invented", "user-said")
    if kept and kept.item.state_key:
        why = f"The state key {kept.item.state_key} holds it, but no message does: see what writes that key."
    elif kept or (sent and sent.item.part.kind == "system"):
        why = "The system prompt holds it, but no message or fact does: see what that prompt is made from."
    else:
        return _by_source(matches, None)
    return Conclusion("unsure", said=kept).doubted(why, "user-said", "poisoned")


def _is_kept(said: Said) -> bool:
    return said.message.summary or said.message.role == "system"


def _not_carried(matches: Matches, said: Sequence[Match[Said]]) -> Conclusion:
    state = matches.state
    own = earliest(
        m
        for m in said
        if _is_source(matches, m.item) and m.item.message.role == "user" and state.is_own(m.item)
    )
    if own:
        return Conclusion("user-said", said=own)
    conclusion = Conclusion("invented")
    if any(m.item.message.role == "tool" and state.may_have_been_sent(m.item) for m in said):
        conclusion.doubted(NO_HISTORY, "injected")
    if state.unreadable:
        conclusion.doubted(f"Snapshots of {', '.join(state.unreadable[:3])} cannot be read.", "user-said")
    for other in above(matches.other_said, max(LIKELY, matches.bars()[0])):
        if other.item.message.role == "user" and not state.is_foreign(other.item):
            conclusion.said = other
            return conclusion.doubted("Another thread holds it, but an owner is not known.", "user-said")
    return conclusion


def _without_request(
    matches: Matches, said: Sequence[Match[Said]], facts: Sequence[Match[Fact]], bar: float
) -> Conclusion:
    """Decide only if every request that the agent could have made gives the same verdict."""
    state = matches.state
    in_state = [match for match in said if state.place(match.item) == "state"]
    possible: list[Conclusion] = []
    for role in ("user", "tool"):
        held = [m for m in in_state if m.item.message.role == role and _is_source(matches, m.item)]
        if source := max(held, key=lambda match: match.item.turn or 0, default=None):
            verdict: str = "bleed" if state.is_foreign(source.item) else "user-said"
            possible.append(Conclusion(verdict if role == "user" else "injected", said=source))
            if source.item.turn == state.turn:
                break
    else:
        foreign = above(matches.other_facts, bar)
        # Another owner's like fact casts no doubt on what this owner's memory explains.
        for fact in (facts or ([] if _not_carried(matches, said).said else foreign))[:_MOST_FACTS]:
            possible.append(_from_fact(matches, fact, said, bar))
        last = _not_carried(matches, said)
        if last.verdict == "invented":
            other = _first_source(matches, [*said, *above(matches.other_said, bar)])
            possible += [_by_source(matches, other)] if other else []
            if not other and (kept := earliest(in_state)) and earliest(said) == kept and _is_kept(kept.item):
                possible.append(_unsourced(matches, in_state))
            if not state.has_facts:
                last.doubted(
                    f"{NOT_RECORDED} a fact may have held it, and no facts are attached.", "poisoned"
                )
        possible.append(last)
    first, *rest = possible
    if others := [conclusion.verdict for conclusion in rest if conclusion.verdict != first.verdict]:
        first.doubted(f"{NOT_RECORDED} it is not known what the model was given.", *others)
    return first


def _replacement(matches: Matches, fact: Fact) -> tuple[Fact | None, bool]:
    """A fact that replaces this one, and whether that is sure."""
    state, possible = matches.state, None
    for other in [*state.sharing_a_slot([fact]), *state.own_facts(terms(fact.text or ""))]:
        if state.moment and other.invalidated(state.moment):
            continue
        if other.key == fact.key or (
            other.created_at and fact.created_at and other.created_at < fact.created_at
        ):
            continue
        if _turn_that_wrote(matches, other) == (_turn_that_wrote(matches, fact) or ()):
            continue
        certainty = replaces(other.text or "", fact, other, matches)
        # The text is known to be wrong, so a later value for the same words is what replaced it.
        if restates(other.text or "", fact.text or "", fact.owner):
            certainty = max(certainty or Certainty.LIKELY, Certainty.LIKELY)
        if certainty is None or matches.came_later(other):
            continue
        ours, theirs, likely = matches.written(fact), matches.written(other), certainty >= Certainty.LIKELY
        if likely and theirs > ours > 0 and not state.changed_since(other):
            return other, True
        # Facts with the same date, or with none, may have come in either order.
        if theirs > ours > 0 or (likely and not ours > theirs > 0):
            possible = possible or other
    return possible, False


def _is_outdated_within(matches: Matches, match: Match[Fact], version: Version) -> bool:
    """Whether a later write added another value to the same file or profile, and left this one in it."""
    fact, held = match.item, matches.clause_of(match.support.text)
    line = structs.replace(fact, text=held)
    while version.previous and wording(held) in wording(version.previous.text):
        for added in clauses(added_by(version)):
            if (
                restates(added, held, fact.owner)
                or (replaces(added, line, None, matches) or 0) >= Certainty.LIKELY
            ):
                return True
        version = version.previous
    return False


def _turn_that_wrote(matches: Matches, fact: Fact) -> tuple[str | None, int | None] | None:
    version = matches.state.version(fact)
    return (
        (version.made.thread, version.made.turn) if version and version.made and version.made.call else None
    )


def _unless_changed(matches: Matches, conclusion: Conclusion) -> Conclusion:
    if conclusion.fact and matches.state.changed_since(conclusion.fact.item):
        conclusion.doubted(f"Fact {conclusion.fact.item.id} was edited after this turn.", "user-said")
    return conclusion


def _first_source(matches: Matches, found: Sequence[Match[Said]]) -> Match[Said] | None:
    sources = [match for match in found if _is_source(matches, match.item)]
    return earliest([match for match in sources if matches.state.is_own(match.item)] or sources)


def _is_source(matches: Matches, said: Said) -> bool:
    """What the agent, a summary or a memory tool repeats is an echo."""
    return said.message.role in ("user", "tool") and not (
        said.message.summary or matches.state.memory.is_echo(said)
    )


def _precedes(said: Said, fact: Fact) -> bool:
    return not (said.at and fact.created_at) or said.at <= latest_meant(fact.created_at)
