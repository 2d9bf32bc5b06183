"""`--expect`: the agent should have known this. The first test that fits gives the verdict."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from tierscope.index.passages import Said
from tierscope.ledger.results import Version
from tierscope.ledger.sources import dropped_by
from tierscope.why.handoff import lost_in_handoff
from tierscope.why.holders import Holders
from tierscope.why.matches import Matches, retells
from tierscope.why.passages import NO_HISTORY, NOT_RECORDED, Conclusion, Match, RequestPart, above, earliest
from tierscope.why.replacements import replaces
from tierscope.why.turn_state import Place
from tierscope_core.context import Context, Part
from tierscope_core.facts import Fact
from tierscope_core.text.long_texts import narrowed
from tierscope_core.text.relations import conflict
from tierscope_core.text.statements import statements
from tierscope_core.text.terms import framing_terms, terms, wording
from tierscope_core.text.thresholds import LIKELY, NEARLY_AS_GOOD, POSSIBLE, SAME_TOPIC, Certainty

LONG_REQUEST = 4000
"""In tokens. Only a longer request can bury a sentence."""
_SLIVER = 0.01
"""The share of the request under which a sentence in its middle counts as buried."""
_IN_THIS_THREAD: dict[Place, str] = {
    "state": "trimmed",
    "ancestor": "compacted",
    "branch": "abandoned-branch",
}
_UNSENT = "The request lacked earlier messages of this thread, and one may hold the answer in other words."
_FILED_WITHIN = timedelta(days=2)
"""How soon after a message a fact must be made, to be taken as made from it."""


def judge_expected(matches: Matches, bar: float) -> Conclusion:
    """Decide as if exactly the passages that score `bar` or more held the text."""
    said, facts, sent = Holders(matches).at(bar)
    if handoff := lost_in_handoff(matches, said, sent, bar):
        return handoff
    if not matches.state.recorded:
        sent = [match for match in sent if _was_surely_sent(match.item.part, matches)]
    sent = [match for match in sent if not matches.state.is_assumed(match.item.part)]
    if sent:
        plain = [match for match in sent if not _is_buried(match, matches.state.context)]
        shown = (plain or sent)[0]
        fact = matches.of_fact(shown.item.fact) if shown.item.fact else None
        conclusion = Conclusion(
            "in-context" if plain else "buried", said=earliest(said), fact=fact, sent=shown
        )
        if plain:
            older = [each for each in matches.carried if not matches.state.is_foreign(each)]
            rivals = _replaced(matches, older, said, facts) if said or facts else ()
            conclusion.older = next((each for each, is_sure in rivals if is_sure), None)
        return conclusion
    conclusion = _in_memory(matches, said, facts, bar)
    state = matches.state
    is_unseen = not state.sees_retrieval or any(state.may_be_sent_unseen(match.item) for match in facts)
    if not state.recorded and (conclusion.verdict == "trimmed" or is_unseen):
        return _without_request(matches, conclusion, said, facts)
    if conclusion.verdict == "trimmed" and not state.has_state:
        why = "Only a recording knows this thread, so what its state held cannot be seen."
        conclusion.doubted(why, "compacted", "abandoned-branch")
    conclusion = _with_stale(matches, conclusion, said, facts) if said or facts else conclusion
    unseen = [match for match in said if state.may_have_been_sent(match.item)]
    return _with_assumed_history(matches, conclusion, unseen) if unseen else conclusion


def judge_unanswered(matches: Matches, bar: float) -> Conclusion:
    """For a question to which memory holds no answer. What shares its words is only on its topic."""
    state, conclusion = matches.state, Conclusion("never-said")
    sent = {part.message for part in state.context.parts}
    for said in state.own_words():
        place = state.place(said)
        if place in _IN_THIS_THREAD and said.message.role == "user" and said.message.id not in sent:
            conclusion.verdict = _IN_THIS_THREAD[place]
            conclusion.doubted(_UNSENT, "never-said")
            break
    if state.owner is None and any(
        match.item.owner is None and match.support.score >= POSSIBLE / 2 for match in matches.other_said
    ):
        conclusion.doubted("Another thread speaks of it, but an owner is not known.", "not-promoted")
    return _with_blind_spots(matches, conclusion, bar)


def position(match: Match[RequestPart], context: Context) -> tuple[float, float]:
    """Where the sentence starts in the request, and its share of it."""
    part, found = match.item.part, match.support
    per_character = part.tokens / max(1, len(part.text))
    before = sum(earlier.tokens for earlier in context.parts[: match.item.number])
    whole = max(1, context.tokens)
    return (before + found.start * per_character) / whole, len(found.text) * per_character / whole


def may_be_buried(matches: Matches) -> bool:
    """Whether rough token counts leave it open, so that exact ones are worth waiting for."""
    context = matches.state.context
    places = [position(match, context)[0] for match in above(matches.sent, POSSIBLE)]
    return context.tokens > LONG_REQUEST / 3 and any(0.1 < place < 0.9 for place in places)


def _was_surely_sent(part: Part, matches: Matches) -> bool:
    """Without a recording: agents trim earlier turns, but not this one, a summary or what they loaded."""
    is_short = matches.state.context.tokens <= LONG_REQUEST
    return is_short and (
        part.kind == "summary"
        or part.turn == matches.state.turn
        or (part.kind == "facts" and not part.message)
    )


def _is_buried(match: Match[RequestPart], context: Context) -> bool:
    start, share = position(match, context)
    return context.tokens > LONG_REQUEST and share < _SLIVER and 0.25 <= start + share / 2 <= 0.75


def _in_memory(
    matches: Matches, said: Sequence[Match[Said]], facts: Sequence[Match[Fact]], bar: float
) -> Conclusion:
    state = matches.state
    live = [match for match in facts if not state.expired(match.item)]
    for place, verdict in _IN_THIS_THREAD.items():
        if here := earliest(match for match in said if state.place(match.item) == place):
            return Conclusion(verdict, said=here, fact=live[0] if live else None)
    source = earliest(said)
    if facts:
        fact = min(live or facts, key=lambda match: state.changed_since(match.item))
        conclusion = Conclusion("not-retrieved" if live else "expired", said=source, fact=fact)
        if state.changed_since(fact.item):
            why = f"Fact {fact.item.id} was edited after this turn, and what it held then is not kept."
            conclusion.doubted(why, "not-promoted" if source else "never-said", "expired")
        elif all(_may_be_from_later_words(matches, match.item) for match in live or facts):
            why = f"Fact {fact.item.id} is not dated closely enough: it may have been made after this turn."
            conclusion.doubted(why, "not-promoted" if source else "never-said", "expired", "wrong-owner")
        elif fact.item.expiry_unreadable:
            conclusion.doubted(f"The expiry of fact {fact.item.id} cannot be read.", "expired")
        return conclusion
    if overwritten := _overwritten(matches, said, bar):
        return overwritten
    conclusion = _misfiled(matches, said, bar) or Conclusion(
        "not-promoted" if source else "never-said", said=source
    )
    if conclusion.verdict == "not-promoted":
        _with_other_wording(matches, conclusion, said)
    return _with_blind_spots(matches, conclusion, bar)


def _overwritten(matches: Matches, said: Sequence[Match[Said]], bar: float) -> Conclusion | None:
    lost = above(matches.lost, bar) or Holders(matches).reworded(matches.lost, said)
    if not lost:
        return None
    conclusion, version = (
        Conclusion("overwritten", said=earliest(said), fact=lost[0]),
        matches.state.version(lost[0].item),
    )
    if version and version.ended is None and not _was_gone(matches, version):
        why = "A fact held it and is gone, but nothing shows whether it went before this turn."
        conclusion.doubted(why, "not-retrieved", "not-promoted")
    return conclusion


def _was_gone(matches: Matches, version: Version) -> bool:
    """Whether a read that once returned the fact came back shorter in this turn."""
    memory, state = matches.state.memory, matches.state
    showing = [call for call in memory.read_calls if version in memory.shown_by(call)]
    return any(
        (call.tool, call.args) == (earlier.tool, earlier.args)
        and len(memory.shown_by(call)) < len(memory.shown_by(earlier))
        for call in state.reads
        if call.turn == state.turn
        for earlier in showing
    )


def _may_be_from_later_words(matches: Matches, fact: Fact) -> bool:
    if not matches.may_be_later(fact):
        return False
    origin = matches.origin(fact)
    later = [s for s in (origin.said, *origin.runners_up) if s and matches.state.place(s) is None]
    return any(s.message.role == "user" and matches.of_message(s).support.score >= LIKELY for s in later)


def _with_other_wording(matches: Matches, conclusion: Conclusion, said: Sequence[Match[Said]]) -> None:
    """A fact on this topic, made from a message that holds the text, may be that text in other words."""
    for fact in matches.facts[:6]:
        related = not fact.support.contradicts and max(fact.support.score, fact.support.topic) >= SAME_TOPIC
        if related and matches.origin(fact.item).said in [match.item for match in said]:
            conclusion.fact = fact
            why = f"Fact {fact.item.id} was made from that message, and may hold it in other words."
            conclusion.doubted(why, "expired" if matches.state.expired(fact.item) else "not-retrieved")
            return


def _misfiled(matches: Matches, said: Sequence[Match[Said]], bar: float) -> Conclusion | None:
    state = matches.state
    written = [*map(matches.of_fact, state.misfiled_facts())]
    if held := above(written, bar) or Holders(matches).reworded(written, said):
        return Conclusion("wrong-owner", said=earliest(said), fact=held[0])
    for fact in matches.other_facts[:8] if said else ():
        # Its origin costs a look at its owner's threads, so the words must fit first.
        may_fit = fact.support.score >= POSSIBLE or any(
            retells(fact.item, each.support.text) >= LIKELY for each in said
        )
        if not (may_fit and state.is_foreign(fact.item)) or fact.support.contradicts:
            continue
        origin = matches.origin(fact.item)
        for source in said:
            recorded = origin.provenance.origin == "recorded"
            if recorded and origin.provenance.thread != source.item.thread:
                continue
            if origin.said and origin.said.owner == fact.item.owner and not _follows(fact.item, source.item):
                continue
            if origin.said == source.item and recorded:
                made = fact.support.score >= POSSIBLE or retells(fact.item, source.support.text) >= LIKELY
            else:
                made = _is_made_from(matches, fact, source, origin.said)
            if made:
                conclusion = Conclusion("wrong-owner", said=source, fact=fact)
                if state.changed_since(fact.item):
                    conclusion.doubted(f"Fact {fact.item.id} was edited after this turn.", "not-retrieved")
                elif not recorded and not _follows(fact.item, source.item):
                    conclusion.doubted(
                        f"Fact {fact.item.id} names no source, and came much later.", "not-promoted"
                    )
                return conclusion
    return None


def _is_made_from(matches: Matches, fact: Match[Fact], source: Match[Said], inferred: Said | None) -> bool:
    state, made, said = matches.state, fact.item, source.item
    if made.created_at and said.at and made.created_at < said.at - timedelta(seconds=2):
        return False
    if inferred == said:
        return fact.support.score >= POSSIBLE or retells(made, source.support.text) >= LIKELY
    names_its_owner = (framing_terms(made.owner) - framing_terms(state.owner)).intersection(
        terms(made.text or "")
    )
    if names_its_owner and not names_its_owner.intersection(
        terms(narrowed(said.message.text, made.text or ""))
    ):
        return False
    held = retells(made, said.message.full_text)
    if (
        inferred
        and inferred.owner == made.owner
        and retells(made, inferred.message.full_text) >= NEARLY_AS_GOOD * held
    ):
        return False
    return fact.support.score >= LIKELY and held >= POSSIBLE


def _follows(fact: Fact, said: Said) -> bool:
    return not (fact.created_at and said.at) or fact.created_at - said.at <= _FILED_WITHIN


def _with_blind_spots(matches: Matches, conclusion: Conclusion, bar: float) -> Conclusion:
    """Doubt that the text is absent, where a store, a thread or an owner could not be seen."""
    state = matches.state
    if not state.has_facts:
        conclusion.doubted("No store of long-term facts is attached.", "not-retrieved", "expired")
    if conclusion.verdict == "never-said" and state.unreadable:
        names = ", ".join(state.unreadable[:3])
        conclusion.doubted(f"Snapshots of {names} cannot be read.", "not-promoted", "compacted")
    if conclusion.verdict == "never-said" and state.history.step(state.history.lineage[0]).lost:
        conclusion.doubted("The store has overwritten this thread's first messages.", "compacted")
    for fact in matches.facts:
        if state.changed_since(fact.item) and fact.support.topic >= SAME_TOPIC:
            why = f"Fact {fact.item.id} is on this topic and was edited after this turn: it may have held it."
            return conclusion.doubted(why, "not-retrieved")
    for fact in above(matches.other_facts, bar):
        if not state.is_foreign(fact.item):
            conclusion.fact = conclusion.fact or fact
            return conclusion.doubted(
                "A fact holds it, but an owner is not known.", "not-retrieved", "wrong-owner"
            )
    for said in above(matches.other_said, bar) if conclusion.verdict == "never-said" else ():
        if not state.is_foreign(said.item):
            conclusion.said = said
            return conclusion.doubted("Another thread holds it, but an owner is not known.", "not-promoted")
    return conclusion


def _with_stale(
    matches: Matches, conclusion: Conclusion, said: Sequence[Match[Said]], facts: Sequence[Match[Fact]]
) -> Conclusion:
    state = matches.state
    carried = [fact for fact in matches.carried if not state.is_foreign(fact)]
    found = sorted(_replaced(matches, carried, said, facts), key=lambda pair: not pair[1])
    if found and found[0][1]:
        newest = max(facts, key=lambda match: matches.written(match.item), default=None)
        stale = Conclusion("stale", said=earliest(said), fact=newest, older=found[0][0])
        if not said and all(state.changed_since(match.item) for match in facts):
            stale.doubted("The newer fact was edited after this turn.", "never-said")
        return stale
    if found:
        conclusion.older = found[0][0]
        return conclusion.doubted(
            "The request carried an older fact on this topic, which it may replace.", "stale"
        )
    for sent in matches.request:
        text = sent.part.text if sent.part.kind in ("system", "facts") and not sent.fact else ""
        for line in statements(text, state.owner):
            summarised = any(line.text.rpartition(": ")[2] in s for s in state.request.summaries.values())
            if not summarised and conflict([line], [matches.query.statement], Certainty.LIKELY):
                why = (
                    f'The request carried "{line.text}", which no fact holds now: one may have been changed.'
                )
                conclusion.others.append(conclusion.verdict)
                conclusion.verdict = "stale"
                return conclusion.doubted(why)
    return conclusion


def _replaced(
    matches: Matches, older: Sequence[Fact], said: Sequence[Match[Said]], facts: Sequence[Match[Fact]]
) -> Iterator[tuple[Fact, bool]]:
    """Those of `older` for which the text gives another value, later, each with whether that is sure."""
    spoken = [match for match in said if match.item.message.role == "user"] or said
    known = [matches.written(match.item) for match in facts]
    known += [match.item.at.timestamp() for match in spoken if match.item.at]
    wordings = [(matches.query.text, None), *((match.item.text or "", match.item) for match in facts[:2])]
    for fact in older:
        if any(fact == match.item for match in facts):
            continue
        if any(_took_its_place(matches, match, fact) for match in facts):
            yield fact, True
            continue
        certainty = max(replaces(text, fact, of, matches) or 0 for text, of in wordings)
        if certainty and not matches.written(fact) >= max(known, default=0) > 0:
            yield fact, certainty >= Certainty.LIKELY and bool(fact.created_at) and any(known)


def _took_its_place(matches: Matches, newer: Match[Fact], older: Fact) -> bool:
    """Whether the write that brought the text dropped something that this earlier version says."""
    state, held = matches.state, wording(matches.clause_of(newer.support.text))
    version, carried = state.version(newer.item), state.version(older)
    if not (version and carried and carried.had_ended(state.moment) and older.key == newer.item.key):
        return False
    while version.previous and held in wording(version.previous.text):
        version = version.previous
    dropped = dropped_by(version)
    return any(wording(clause) in wording(carried.text) for clause in dropped)


def _with_assumed_history(
    matches: Matches, conclusion: Conclusion, said: Sequence[Match[Said]]
) -> Conclusion:
    """The request is recorded, but not whether these messages were in it."""
    context = matches.state.context
    assumed = {part.message for part in context.parts}
    fits = context.reported_tokens is None or context.reported_tokens >= context.tokens
    if conclusion.verdict == "trimmed" and fits and any(match.item.message.id in assumed for match in said):
        conclusion.verdict = "in-context"
    conclusion.doubted(NO_HISTORY, "in-context", "trimmed")
    conclusion.others += ["buried"] * (context.tokens > LONG_REQUEST)
    return conclusion


def _without_request(
    matches: Matches, conclusion: Conclusion, said: Sequence[Match[Said]], facts: Sequence[Match[Fact]]
) -> Conclusion:
    """With no recording, doubt each verdict that depends on what the request held."""
    state = matches.state
    if conclusion.verdict == "trimmed":
        in_state = [match for match in said if state.place(match.item) == "state"]
        asked = [m for m in in_state if m.item.turn == state.turn and m.item.message.role == "user"]
        if asked and state.context.tokens <= LONG_REQUEST:
            return Conclusion("in-context", said=asked[0])
        reported = state.context.reported_tokens
        if reported is None or reported >= state.context.tokens:
            conclusion.verdict = "in-context"
        conclusion.doubted(f"{NOT_RECORDED} trimming cannot be seen.", "in-context", "trimmed")
        conclusion.others += ["buried"] * (state.context.tokens > LONG_REQUEST)
    elif any(not state.expired(match.item) for match in facts):
        conclusion.doubted(f"{NOT_RECORDED} it is not known whether the fact was retrieved.", "in-context")
    if (said or facts) and not state.sees_retrieval:
        older = [match.item for match in matches.facts[:12]]
        older += state.sharing_a_slot([match.item for match in facts])
        for fact, _ in _replaced(matches, older, said, facts):
            conclusion.older = fact
            return conclusion.doubted(
                f"{NOT_RECORDED} it may have carried the older fact {fact.id}.", "stale"
            )
    return conclusion
