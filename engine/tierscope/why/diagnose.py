"""Which layer of memory failed in a turn."""

from collections.abc import Callable, Sequence
from datetime import datetime

from tierscope.context.builder import build_context
from tierscope.index.index import Index
from tierscope.sources.stores import Stores
from tierscope.threads.threads import ThreadRef, Threads
from tierscope.why.evidence import LONGEST_QUOTE, SUMMARIES, trail
from tierscope.why.expect import judge_expected, may_be_buried
from tierscope.why.holders import HOLDS, NOWHERE, Finding, Holders, above
from tierscope.why.remedies import ADVICE, RECORD, REWORD, Remedies
from tierscope.why.results import TIERS, Clue, Diagnosis, Verdict
from tierscope.why.turn_state import Scene
from tierscope.why.wrong import judge_wrong
from tierscope.writes.fixes import CommandLine
from tierscope_core.errors import InvalidInput, Unreadable
from tierscope_core.history import History
from tierscope_core.progress import Progress
from tierscope_core.settings import Settings
from tierscope_core.text.sought import sought
from tierscope_core.text.terms import terms

LONGEST_TEXT = 2000
_WEAK = "The best match is too weak to hold the text, and too strong to dismiss."
_QUICK_TO_RANK = 10_000
"""In a larger store, it takes seconds just to find that no embedder fits."""
_EXPECTED: tuple[Verdict, ...] = (
    "in-context",
    "buried",
    "stale",
    "trimmed",
    "compacted",
    "abandoned-branch",
    "not-retrieved",
    "expired",
    "wrong-owner",
    "not-promoted",
    "never-said",
)
_WRONG: tuple[Verdict, ...] = ("user-said", "injected", "bleed", "stale", "poisoned", "invented")


def diagnose(
    stores: Stores,
    threads: Threads,
    index: Index,
    settings: Settings,
    now: datetime,
    command_line: CommandLine,
    thread: ThreadRef,
    turn: int | None,
    expect: str | None,
    wrong: str | None,
    progress: Progress,
) -> Diagnosis:
    text = _checked(expect, wrong)
    judge, table = (judge_expected, _EXPECTED) if wrong is None else (judge_wrong, _WRONG)
    history = threads.timeline(thread)
    index.update(progress)
    try:
        context = build_context(
            history,
            threads.recorded(history.thread.id),
            turn,
            None,
            stores,
            settings,
            lambda: index,
            rough=True,
        )
    except Unreadable as error:
        return _unreadable(history, turn, str(error), table)
    scene = Scene(stores, threads, index, settings, history, context)
    holders = Holders(scene, sought(text, scene.owner, scene.question))
    if wrong is None and may_be_buried(holders):
        scene = Scene(
            stores, threads, index, settings, history, threads.context(history.thread, context.turn)
        )
        holders = Holders(scene, holders.sought)
    finding = _weighed(holders, judge)
    if wrong is None and "never-said" in (finding.verdict, *finding.others) and holders.look_back():
        finding = _weighed(holders, judge)
    ranking = _ranking(scene, finding)
    sure = not finding.doubts
    named = (
        () if sure else tuple(v for v in dict.fromkeys([finding.verdict, *finding.others]) if v != "unsure")
    )
    outranked = any(clue.fact for clue in ranking)
    remedies = Remedies(holders, finding, outranked, now)
    remedy = remedies.fix() if sure else None
    hints = _earlier_turn(holders) if wrong and turn is None else []
    return Diagnosis(
        verdict=finding.verdict if sure else "unsure",
        tier=TIERS.get(finding.verdict) if sure else None,
        origin=context.origin,
        thread=context.thread,
        turn=context.turn,
        summary=SUMMARIES[finding.verdict] if sure else f"The likeliest is {named[0]}. {finding.doubts[0]}",
        evidence=trail(holders, finding, [*ranking, *hints]),
        candidates=named,
        ruled_out=() if sure else tuple(verdict for verdict in table if verdict not in named),
        fix=command_line(remedy) if remedy else None,
        advice=remedies.advice() if sure else _advice_if_unsure(scene, finding, named[0]),
        question=scene.question[:LONGEST_QUOTE] or None,
        reply=(context.reply or "")[:LONGEST_QUOTE] or None,
        remedy=remedy,
    )


def _advice_if_unsure(scene: Scene, finding: Finding, likeliest: Verdict) -> str | None:
    """What would settle it, and what to do meanwhile."""
    if _WEAK in finding.doubts:
        return REWORD
    if scene.recorded or finding.verdict == "unsure":
        return None
    if likeliest not in TIERS:
        return RECORD
    return f"{RECORD} If it is {likeliest} (tier {TIERS[likeliest]}): {ADVICE[likeliest]}"


def _earlier_turn(holders: Holders) -> list[Clue]:
    """People quote a reply and leave out its turn, so that a later one is judged."""
    scene = holders.scene
    if holders.matcher.best(scene.context.reply or "").score >= NOWHERE:
        return []
    for holder in above(holders.said, HOLDS):
        said = holder.item
        earlier = said.turn and said.turn < scene.turn and scene.place(said) in ("state", "ancestor")
        if earlier and said.message.role == "assistant" and not said.message.summary:
            what = f"The agent said this in turn {said.turn}. To judge that turn, add --turn {said.turn}."
            return [Clue(step="note", what=what, thread=said.thread, turn=said.turn, source=said.source)]
    return []


def _checked(expect: str | None, wrong: str | None) -> str:
    if (expect is None) == (wrong is None):
        raise InvalidInput("Give one text: what the agent should have known (expect), or what it got wrong.")
    text = (expect or wrong or "").strip()
    if len(text) > LONGEST_TEXT:
        raise InvalidInput(
            f"The text is over {LONGEST_TEXT:,} characters. Ask about one statement at a time."
        )
    if not terms(text):
        raise InvalidInput('The text has no word to look for. Give a statement, such as "lives in Lisbon".')
    return text


def _weighed(holders: Holders, judge: Callable[[Holders, float], Finding]) -> Finding:
    """A verdict stands only if counting the doubtful matches as well would not change it."""
    sure, doubtful = holders.bars()
    strict, lenient = judge(holders, sure), judge(holders, doubtful)
    if strict.verdict == lenient.verdict:
        return strict
    if sure == HOLDS and not (strict.said or strict.fact or strict.sent):
        return lenient.doubted(_WEAK, strict.verdict, *strict.others)
    strict.said, strict.fact = strict.said or lenient.said, strict.fact or lenient.fact
    strict.sent = strict.sent or lenient.sent
    why = f"Another passage matches nearly as well, and would make it {lenient.verdict}."
    return strict.doubted(why, lenient.verdict, *lenient.others)


def _ranking(scene: Scene, finding: Finding) -> list[Clue]:
    if finding.verdict != "not-retrieved" or finding.fact is None or not scene.recorded:
        return []
    stored = sum(c.facts for reader in scene.stores.fact_readers.values() for c in reader.collections())
    if stored > _QUICK_TO_RANK and not scene.settings.embedder:
        return []
    from tierscope.facts.vector_search import rank_of

    ranked = rank_of(scene.stores, scene.settings, finding.fact.item, scene.question, scene.moment)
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


def _unreadable(history: History, turn: int | None, cause: str, table: Sequence[Verdict]) -> Diagnosis:
    return Diagnosis(
        verdict="unsure",
        tier=None,
        origin="reconstructed",
        thread=history.thread.id,
        turn=len(history.turns) if turn is None else turn,
        summary=cause,
        evidence=(Clue(step="note", what=cause, thread=history.thread.id, source=history.thread.source),),
        candidates=tuple(table),
    )
