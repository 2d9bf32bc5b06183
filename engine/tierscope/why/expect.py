"""`--expect`: the agent should have known this. The first test that fits gives the verdict."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from tierscope.index.passages import Said
from tierscope.why.holders import (
    HOLDS,
    NOT_RECORDED,
    NOWHERE,
    Finding,
    Holder,
    Holders,
    Sent,
    above,
    earliest,
)
from tierscope.why.replacement import Replacement, replaces, same_slot
from tierscope.why.results import Verdict
from tierscope.why.turn_state import Place
from tierscope_core.context import Context
from tierscope_core.facts import Fact
from tierscope_core.text.phrases import phrases
from tierscope_core.text.terms import framing_terms, terms

LONG_REQUEST = 4000
"""In tokens. Only a longer request can bury a sentence."""
_SLIVER = 0.01
"""The share of the request under which a sentence in its middle counts as buried."""
_IN_THIS_THREAD: dict[Place, Verdict] = {
    "state": "trimmed",
    "ancestor": "compacted",
    "branch": "abandoned-branch",
}
_SAME_TOPIC = 0.5
_FILED_WITHIN = timedelta(days=2)
"""How soon after a message a fact must be made, to be taken as made from it."""


def judge_expected(holders: Holders, bar: float) -> Finding:
    """Decide as if exactly the passages that score `bar` or more held the text."""
    said, facts, sent = holders.holding(bar)
    if sent:
        plain = [holder for holder in sent if not _is_buried(holder, holders.scene.context)]
        shown = (plain or sent)[0]
        fact = holders.of_fact(shown.item.fact) if shown.item.fact else None
        finding = Finding("in-context" if plain else "buried", said=earliest(said), fact=fact, sent=shown)
        if plain:
            older = [each for each in holders.carried if not holders.scene.is_foreign(each)]
            rivals = _replaced(holders, older, said, facts) if said or facts else ()
            finding.older = next((each for each, how in rivals if how == "sure"), None)
        return finding
    finding = _in_memory(holders, said, facts, bar)
    if not holders.scene.recorded:
        return _without_request(holders, finding, said, facts)
    if finding.verdict == "trimmed" and not holders.scene.has_state:
        why = "Only a recording knows this thread, so what its state held cannot be seen."
        finding.doubted(why, "compacted", "abandoned-branch")
    return _with_stale(holders, finding, said, facts) if said or facts else finding


def position(holder: Holder[Sent], context: Context) -> tuple[float, float]:
    """Where the sentence starts in the request, and its share of it."""
    part, match = holder.item.part, holder.match
    per_character = part.tokens / max(1, len(part.text))
    before = sum(earlier.tokens for earlier in context.parts[: holder.item.number])
    whole = max(1, context.tokens)
    return (before + match.start * per_character) / whole, len(match.text) * per_character / whole


def may_be_buried(holders: Holders) -> bool:
    """Whether rough token counts leave it open, so that exact ones are worth waiting for."""
    context = holders.scene.context
    places = [position(holder, context)[0] for holder in above(holders.sent, NOWHERE)]
    return context.tokens > LONG_REQUEST / 3 and any(0.1 < place < 0.9 for place in places)


def _is_buried(holder: Holder[Sent], context: Context) -> bool:
    start, share = position(holder, context)
    return context.tokens > LONG_REQUEST and share < _SLIVER and 0.25 <= start + share / 2 <= 0.75


def _in_memory(
    holders: Holders, said: Sequence[Holder[Said]], facts: Sequence[Holder[Fact]], bar: float
) -> Finding:
    scene = holders.scene
    live = [holder for holder in facts if not scene.expired(holder.item)]
    for place, verdict in _IN_THIS_THREAD.items():
        if here := earliest(holder for holder in said if scene.place(holder.item) == place):
            return Finding(verdict, said=here, fact=live[0] if live else None)
    source = earliest(said)
    if facts:
        fact = min(live or facts, key=lambda holder: scene.changed_since(holder.item))
        finding = Finding("not-retrieved" if live else "expired", said=source, fact=fact)
        if scene.changed_since(fact.item):
            why = f"Fact {fact.item.id} was edited after this turn, and what it held then is not kept."
            finding.doubted(why, "not-promoted" if source else "never-said", "expired")
        elif all(_may_be_from_later_words(holders, holder.item) for holder in live or facts):
            why = f"Fact {fact.item.id} is not dated closely enough: it may have been made after this turn."
            finding.doubted(why, "not-promoted" if source else "never-said", "expired", "wrong-owner")
        elif fact.item.expiry_unreadable:
            finding.doubted(f"The expiry of fact {fact.item.id} cannot be read.", "expired")
        return finding
    finding = _misfiled(holders, said) or Finding("not-promoted" if source else "never-said", said=source)
    if finding.verdict == "not-promoted":
        _with_other_wording(holders, finding, said)
    return _with_blind_spots(holders, finding, bar)


def _may_be_from_later_words(holders: Holders, fact: Fact) -> bool:
    if not holders.may_be_later(fact):
        return False
    origin = holders.origin(fact)
    later = [s for s in (origin.said, *origin.runners_up) if s and holders.scene.place(s) is None]
    return any(s.message.role == "user" and holders.of_message(s).match.score >= HOLDS for s in later)


def _with_other_wording(holders: Holders, finding: Finding, said: Sequence[Holder[Said]]) -> None:
    """A fact on this topic, made from a message that holds the text, may be that text in other words."""
    for fact in holders.facts[:6]:
        related = not fact.match.rival and max(fact.match.score, fact.match.topic) >= _SAME_TOPIC
        if related and holders.origin(fact.item).said in [holder.item for holder in said]:
            finding.fact = fact
            why = f"Fact {fact.item.id} was made from that message, and may hold it in other words."
            finding.doubted(why, "expired" if holders.scene.expired(fact.item) else "not-retrieved")
            return


def _misfiled(holders: Holders, said: Sequence[Holder[Said]]) -> Finding | None:
    scene = holders.scene
    for fact in holders.other_facts[:8] if said else ():
        if not scene.is_foreign(fact.item) or fact.match.rival:
            continue
        origin = holders.origin(fact.item)
        for source in said:
            recorded = origin.provenance.origin == "recorded"
            if recorded and origin.provenance.thread != source.item.thread:
                continue
            if origin.said and origin.said.owner == fact.item.owner and not _follows(fact.item, source.item):
                continue
            if origin.said == source.item and recorded:
                made = fact.match.score >= NOWHERE or scene.retells(fact.item, source.match.text) >= HOLDS
            else:
                made = _is_made_from(holders, fact, source, origin.said)
            if made:
                finding = Finding("wrong-owner", said=source, fact=fact)
                if scene.changed_since(fact.item):
                    finding.doubted(f"Fact {fact.item.id} was edited after this turn.", "not-retrieved")
                elif not recorded and not _follows(fact.item, source.item):
                    finding.doubted(
                        f"Fact {fact.item.id} names no source, and came much later.", "not-promoted"
                    )
                return finding
    return None


def _is_made_from(holders: Holders, fact: Holder[Fact], source: Holder[Said], inferred: Said | None) -> bool:
    scene, made, said = holders.scene, fact.item, source.item
    if made.created_at and said.at and made.created_at < said.at - timedelta(seconds=2):
        return False
    if inferred == said:
        return fact.match.score >= NOWHERE or scene.retells(made, source.match.text) >= HOLDS
    names_its_owner = (framing_terms(made.owner) - framing_terms(scene.owner)).intersection(
        terms(made.text or "")
    )
    if names_its_owner and not names_its_owner.intersection(terms(said.message.text)):
        return False
    held = scene.retells(made, said.message.full_text)
    if (
        inferred
        and inferred.owner == made.owner
        and scene.retells(made, inferred.message.full_text) >= 0.85 * held
    ):
        return False
    return fact.match.score >= HOLDS and held >= NOWHERE


def _follows(fact: Fact, said: Said) -> bool:
    return not (fact.created_at and said.at) or fact.created_at - said.at <= _FILED_WITHIN


def _with_blind_spots(holders: Holders, finding: Finding, bar: float) -> Finding:
    """That something is absent can be said only of what could be seen."""
    scene = holders.scene
    if not scene.has_facts:
        finding.doubted("No store of long-term facts is attached.", "not-retrieved", "expired")
    if finding.verdict == "never-said" and scene.unreadable:
        names = ", ".join(scene.unreadable[:3])
        finding.doubted(f"Snapshots of {names} cannot be read.", "not-promoted", "compacted")
    for fact in holders.facts:
        if scene.changed_since(fact.item) and fact.match.topic >= _SAME_TOPIC:
            why = f"Fact {fact.item.id} is on this topic and was edited after this turn: it may have held it."
            return finding.doubted(why, "not-retrieved")
    for fact in above(holders.other_facts, bar):
        if not scene.is_foreign(fact.item):
            finding.fact = finding.fact or fact
            return finding.doubted(
                "A fact holds it, but an owner is not known.", "not-retrieved", "wrong-owner"
            )
    for said in above(holders.other_said, bar) if finding.verdict == "never-said" else ():
        if not scene.is_foreign(said.item):
            finding.said = said
            return finding.doubted("Another thread holds it, but an owner is not known.", "not-promoted")
    return finding


def _with_stale(
    holders: Holders, finding: Finding, said: Sequence[Holder[Said]], facts: Sequence[Holder[Fact]]
) -> Finding:
    scene = holders.scene
    carried = [fact for fact in holders.carried if not scene.is_foreign(fact)]
    found = sorted(_replaced(holders, carried, said, facts), key=lambda pair: pair[1] != "sure")
    if found and found[0][1] == "sure":
        newest = max(facts, key=lambda holder: holders.written(holder.item), default=None)
        stale = Finding("stale", said=earliest(said), fact=newest, older=found[0][0])
        if not said and all(scene.changed_since(holder.item) for holder in facts):
            stale.doubted("The newer fact was edited after this turn.", "never-said")
        return stale
    if found:
        finding.older = found[0][0]
        return finding.doubted(
            "The request carried an older fact on this topic, which it may replace.", "stale"
        )
    for sent in holders.request:
        lines = phrases(sent.part.text) if sent.part.kind in ("system", "facts") and not sent.fact else ()
        for line in lines:
            shares_words = not line.terms.isdisjoint(holders.sought.order)
            summarised = any(line.text.rpartition(": ")[2] in s for s in scene.request.summaries.values())
            if (
                shares_words
                and not summarised
                and replaces(holders.sought.text, line.text, scene.owner) == "sure"
            ):
                why = (
                    f'The request carried "{line.text}", which no fact holds now: one may have been changed.'
                )
                finding.others.append(finding.verdict)
                finding.verdict = "stale"
                return finding.doubted(why)
    return finding


def _replaced(
    holders: Holders, older: Sequence[Fact], said: Sequence[Holder[Said]], facts: Sequence[Holder[Fact]]
) -> Iterator[tuple[Fact, Replacement]]:
    """Those of `older` for which the text gives another value, later."""
    spoken = [holder for holder in said if holder.item.message.role == "user"] or said
    known = [holders.written(holder.item) for holder in facts]
    known += [holder.item.at.timestamp() for holder in spoken if holder.item.at]
    wordings = [holders.sought.text, *(holder.item.text or "" for holder in facts[:2])]
    for fact in older:
        if any(fact == holder.item for holder in facts):
            continue
        slot = any(same_slot(fact, holder.item) for holder in facts)
        found = {replaces(wording, fact.text or "", holders.scene.owner, slot=slot) for wording in wordings}
        if not any(found) or holders.written(fact) >= max(known, default=0) > 0:
            continue
        if "sure" in found:
            yield fact, "sure" if fact.created_at and any(known) else "maybe"
        else:
            yield fact, "maybe"


def _without_request(
    holders: Holders, finding: Finding, said: Sequence[Holder[Said]], facts: Sequence[Holder[Fact]]
) -> Finding:
    """Decide what does not hang on the request."""
    scene = holders.scene
    if finding.verdict == "trimmed":
        state = [holder for holder in said if scene.place(holder.item) == "state"]
        asked = [h for h in state if h.item.turn == scene.turn and h.item.message.role == "user"]
        if asked and scene.context.tokens <= LONG_REQUEST:
            return Finding("in-context", said=asked[0])
        reported = scene.context.reported_tokens
        if reported is None or reported >= scene.context.tokens:
            finding.verdict = "in-context"
        finding.doubted(f"{NOT_RECORDED} trimming cannot be seen.", "in-context", "trimmed")
        finding.others += ["buried"] * (scene.context.tokens > LONG_REQUEST)
    elif any(not scene.expired(holder.item) for holder in facts):
        finding.doubted(f"{NOT_RECORDED} it is not known whether the fact was retrieved.", "in-context")
    if said or facts:
        older = [holder.item for holder in holders.facts[:12]]
        older += scene.sharing_a_slot([holder.item for holder in facts])
        for fact, _ in _replaced(holders, older, said, facts):
            finding.older = fact
            return finding.doubted(f"{NOT_RECORDED} it may have carried the older fact {fact.id}.", "stale")
    return finding
