"""Which layer of memory failed in a turn."""

from collections.abc import Callable, Sequence
from functools import partial

from tierscope.context.builder import build_context
from tierscope.index.passages import indexed_part
from tierscope.why.causes import CAUSES, cause_of
from tierscope.why.evidence import LONGEST_QUOTE, trail
from tierscope.why.expect import judge_expected, judge_unanswered, may_be_buried
from tierscope.why.holders import Holders
from tierscope.why.matches import Asking, Matches
from tierscope.why.passages import BY_WORDS, NO_HISTORY, Conclusion, above
from tierscope.why.remedies import Remedies, Remedy, unless_read_only
from tierscope.why.results import Clue, Diagnosis
from tierscope.why.turn_state import Services, TurnState
from tierscope.why.verdicts import VERDICTS, Asked
from tierscope.why.wrong import judge_wrong
from tierscope_core.context import Context
from tierscope_core.errors import Unreadable
from tierscope_core.history import History
from tierscope_core.text import vocabulary
from tierscope_core.text.likeness import Meaning, can_tell
from tierscope_core.text.paraphrases import nearest_clauses
from tierscope_core.text.support import support
from tierscope_core.text.terms import is_number, is_question, stems, term_set, terms
from tierscope_core.text.thresholds import LIKELY, POSSIBLE, RELATED, SHORT_CLAIM, SURE

_WEAK = "The best match is too weak to hold the text, and too strong to dismiss."
_SELF_EVIDENT = ("bad-extraction", "overwritten", "poisoned")
"""A weak match is seldom chance if it leads to a fault that the stores show by themselves."""
_FEW_TERMS = 100
_QUICK_TO_RANK = 10_000
"""In a larger store, it takes seconds just to find that no embedder fits."""
_RECORD = (
    "To decide the next such case, run a LangChain or LangGraph agent with `tierscope record`. For another "
    "framework, attach its OpenTelemetry trace."
)
_STORE_HISTORY = (
    "Check how many earlier turns the agent sends. Have it store them with each run, and the next such case "
    "can be decided."
)
_REWORD = "Ask again in the user's own words, which `tierscope threads search` can find."


def diagnose(
    services: Services,
    history: History,
    turn: int | None,
    asked: Asking,
    text: str,
    meaning: Meaning | None,
    *,
    found: str | None = None,
    doubt: str | None = None,
) -> Diagnosis:
    """`found` is what memory held on a topic or a question, and `doubt` a reason not to trust that."""
    wrong = text if asked == "wrong" else None
    is_unanswered = asked == "question" and not found
    judge = judge_wrong if wrong else judge_unanswered if is_unanswered else judge_expected
    kind: Asked = "expect" if wrong is None else "wrong"
    possible = [verdict.name for verdict in VERDICTS.values() if kind in verdict.answers]
    services.index.ask_about(found or text)
    try:
        state = TurnState(services, history, _context(services, history, turn, rough=True), meaning)
    except Unreadable as error:
        return _unreadable(history, turn, str(error), possible)
    matches = Matches(state, state.query(found or text), "expect" if found else asked)
    if wrong is None and may_be_buried(matches):
        state = TurnState(services, history, _context(services, history, state.turn, rough=False), meaning)
        matches = Matches(state, matches.query, matches.asked)
    context = state.context
    conclusion = _weighed(matches, judge)
    if wrong is None and "never-said" in (conclusion.verdict, *conclusion.others) and matches.look_back():
        conclusion = _weighed(matches, judge)
    if wrong and (conclusion.verdict == "invented" or _WEAK in conclusion.doubts):
        matches, conclusion = _by_the_reply(matches) or (matches, conclusion)
    if doubt:
        conclusion.doubted(doubt, "never-said" if found else "not-promoted")
    _doubt_what_is_unseen(matches, conclusion)
    conclusion.cause = cause_of(matches, conclusion)
    ranking = _ranking(state, conclusion)
    hints = _earlier_turn(matches) if wrong and turn is None else []
    diagnosis = partial(
        Diagnosis,
        origin=context.origin,
        found=found,
        matching="meaning" if meaning else "words",
        thread=context.thread,
        turn=context.turn,
        owner=state.owner,
        source=history.thread.source,
        expect=text if wrong is None else None,
        wrong=None if wrong is None else text,
        evidence=trail(matches, conclusion, [*ranking, *hints]),
        question=state.question[:LONGEST_QUOTE] or None,
        reply=(context.reply or "")[:LONGEST_QUOTE] or None,
    )
    if conclusion.doubts:
        named = tuple(
            name for name in dict.fromkeys([conclusion.verdict, *conclusion.others]) if name != "unsure"
        )
        return diagnosis(
            verdict="unsure",
            tier=None,
            summary=f"The likeliest is {named[0]}. {conclusion.doubts[0]}",
            candidates=named,
            ruled_out=tuple(name for name in possible if name not in named),
            advice=_advice_if_unsure(state, conclusion),
        )
    verdict, outranked = VERDICTS[conclusion.verdict], any(clue.fact for clue in ranking)
    remedy = (
        verdict.remedy(Remedies(matches, conclusion, outranked, services.now)) if verdict.remedy else Remedy()
    )
    remedy = unless_read_only(remedy, matches.state)
    advice = remedy.advice or CAUSES.get(conclusion.cause or "", verdict).advice
    return diagnosis(
        verdict=verdict.name,
        cause=conclusion.cause,
        tier=verdict.tier,
        summary=verdict.summary,
        fix=services.command_line(remedy.fix) if remedy.fix else None,
        advice=f"{remedy.note} {advice}".lstrip(),
        remedy=remedy.fix,
        is_intended=remedy.is_intended,
    )


def _context(services: Services, history: History, turn: int | None, *, rough: bool) -> Context:
    thread = history.thread
    return build_context(
        history,
        services.threads.recorded(thread.id),
        turn,
        None,
        services.stores,
        services.settings,
        lambda: services.index,
        lambda: services.ledger.memory(thread.owner, thread.id),
        rough=rough,
    )


def _by_the_reply(matches: Matches) -> tuple[Matches, Conclusion] | None:
    """The text may only report what the agent said, whose own words are nearer to where it took them from."""
    state, query = matches.state, matches.query
    nearest = nearest_clauses(query.text, state.context.reply or "", state.owner, state.meaning)
    if not nearest:
        return None
    near, clause = nearest[0]
    akin = support(query, clause)
    if (
        (near < RELATED and akin.score < POSSIBLE / 2)
        or akin.contradicts
        or akin.lacks_value
        or akin.score >= SURE
    ):
        return None
    again = Matches(state, state.query(clause), "wrong")
    conclusion = _weighed(again, judge_wrong)
    # A reply repeats the user's words whatever it gets wrong, so that alone shows nothing.
    is_traced = conclusion.fact or conclusion.verdict in ("injected", "bad-summary")
    return (again, conclusion) if is_traced and not conclusion.doubts else None


def _doubt_what_is_unseen(matches: Matches, conclusion: Conclusion) -> None:
    state, verdict = matches.state, conclusion.verdict
    if state.owner_is_guessed and verdict == "user-said" and conclusion.fact:
        conclusion.doubted(
            "The thread names no owner, so the fact that it read may be someone else's.", "bleed"
        )
    # A number would have to stand in any other wording too. So would a name, but German writes nouns alike.
    values = matches.query.values if state.meaning is None else filter(is_number, matches.query.values)
    if not can_tell(state.meaning, matches.query.text) and not any(values):
        if verdict in ("never-said", "invented") and (
            state.own_facts(()) or not all(is_question(said.message.text) for said in state.own_words())
        ):
            conclusion.doubted(BY_WORDS, "not-promoted" if verdict == "never-said" else "user-said")
        elif (
            verdict == "not-promoted"
            and conclusion.said
            and Holders(matches).saved_in_other_words(conclusion.said)
        ):
            conclusion.doubted(BY_WORDS, "not-retrieved")


def _advice_if_unsure(state: TurnState, conclusion: Conclusion) -> str | None:
    """What would settle it, and what to do meanwhile."""
    if _WEAK in conclusion.doubts or BY_WORDS in conclusion.doubts:
        return _REWORD
    if NO_HISTORY in conclusion.doubts:
        return _STORE_HISTORY
    if state.recorded or conclusion.verdict == "unsure":
        return None
    likeliest = VERDICTS[conclusion.verdict]
    if likeliest.tier is None:
        return _RECORD
    return f"{_RECORD} If it is {likeliest.name} (tier {likeliest.tier}): {likeliest.advice}"


def _earlier_turn(matches: Matches) -> list[Clue]:
    """A hint for someone who quotes an earlier reply, but gave no turn and so had the last one judged."""
    state = matches.state
    if support(matches.query, state.context.reply or "").score >= POSSIBLE:
        return []
    for match in above(matches.said, LIKELY):
        said = match.item
        earlier = said.turn and said.turn < state.turn and state.place(said) in ("state", "ancestor")
        if earlier and said.message.role == "assistant" and not said.message.summary:
            what = f"The agent said this in turn {said.turn}. To judge that turn, add --turn {said.turn}."
            return [Clue(step="note", what=what, thread=said.thread, turn=said.turn, source=said.source)]
    return []


def _weighed(matches: Matches, judge: Callable[[Matches, float], Conclusion]) -> Conclusion:
    """A verdict stands only if counting the doubtful matches as well would not change it."""
    sure, doubtful = matches.bars()
    strict, lenient = judge(matches, sure), judge(matches, doubtful)
    if strict.verdict == lenient.verdict:
        return strict
    if sure == LIKELY and not (strict.said or strict.fact or strict.sent):
        if not lenient.doubts and (lenient.verdict in _SELF_EVIDENT or _stands_out(matches, lenient)):
            return lenient
        return lenient.doubted(_WEAK, strict.verdict, *strict.others)
    strict.said, strict.fact = strict.said or lenient.said, strict.fact or lenient.fact
    strict.sent = strict.sent or lenient.sent
    why = f"Another passage matches nearly as well, and would make it {lenient.verdict}."
    return strict.doubted(why, lenient.verdict, *lenient.others)


def _stands_out(matches: Matches, conclusion: Conclusion) -> bool:
    """Where an owner has said little, a passage that shares a telling word with the text is seldom chance."""
    query = matches.query
    held = (match.support for match in (conclusion.said, conclusion.fact, conclusion.sent) if match)
    telling = query.terms - stems(vocabulary.LIGHT) - query.person
    is_shared = any(not found.lacks_value and telling & term_set(found.text) for found in held)
    is_brief = (
        sum(len(terms(indexed_part(said.message.text))) for said in matches.state.own_words()) <= _FEW_TERMS
    )
    # Only the model weeds out a passage that shares a word and means something else.
    return is_shared and is_brief and len(query.terms) <= SHORT_CLAIM and matches.state.meaning is not None


def _ranking(state: TurnState, conclusion: Conclusion) -> list[Clue]:
    if conclusion.verdict != "not-retrieved" or conclusion.fact is None or not state.recorded:
        return []
    stored = sum(c.facts for reader in state.stores.fact_readers.values() for c in reader.collections())
    if stored > _QUICK_TO_RANK and not state.settings.embedder:
        return []
    from tierscope.facts.vector_search import rank_of

    ranked = rank_of(state.stores, state.settings, conclusion.fact.item, state.question, state.moment)
    if ranked is None:
        return []
    rank, of, beaten_by = ranked
    return [
        Clue(step="note", what=f"Searched for by the user's message, it ranked {rank} of {of}."),
        *(
            Clue(
                step="note",
                what=f"This ranked {at}.",
                text=f.text,
                fact=f.id,
                collection=f.collection,
                source=f.source,
            )
            for at, f in enumerate(beaten_by[:3], 1)
        ),
    ]


def _unreadable(history: History, turn: int | None, cause: str, possible: Sequence[str]) -> Diagnosis:
    return Diagnosis(
        verdict="unsure",
        tier=None,
        origin="reconstructed",
        thread=history.thread.id,
        turn=len(history.turns) if turn is None else turn,
        summary=cause,
        evidence=(Clue(step="note", what=cause, thread=history.thread.id, source=history.thread.source),),
        candidates=tuple(possible),
    )
