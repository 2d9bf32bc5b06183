"""Put an incident's scenario together, and say what it cannot reproduce."""

from collections.abc import Callable, Iterator

from tierscope.index.index import Index
from tierscope.ledger.ledger import Ledger
from tierscope.probe.answers import contains
from tierscope.probe.incident.check import Check, check_for
from tierscope.probe.incident.file import ScenarioFile
from tierscope.probe.incident.replay import Replay
from tierscope.threads.threads import Threads
from tierscope.why.results import Diagnosis
from tierscope_core.errors import InvalidInput
from tierscope_core.text.likeness import Meaning
from tierscope_core.text.terms import is_question, sentences
from tierscope_core.util.plurals import counted

_NO_FAULT = "Memory did its job, so the scenario tests only the prompt and the model."
_CAVEATS = {
    "in-context": _NO_FAULT,
    "abandoned-branch": "A probe cannot edit a message or go back to a snapshot. The scenario says the lost "
    "message in line with the others, so it fails only if the agent leaves the branch by itself.",
    "never-said": 'The scenario wants an English phrase such as "I don\'t know". '
    "List the agent's other ways to say that under `abstentions`.",
}
_MAY_BE_UNTOLD = ("invented", "bad-summary", "bad-extraction")
"""The false value is the agent's own work, so no message needs to hold it."""


def incident_scenario(
    diagnosis: Diagnosis,
    threads: Threads,
    index: Index,
    ledger: Ledger,
    meaning: Meaning | None,
    warn: Callable[[str], None],
) -> str:
    claim = diagnosis.wrong or diagnosis.found or diagnosis.expect
    if not claim:
        raise InvalidInput(f"No scenario was written, since nothing was judged. {diagnosis.summary}")
    verdicts = [name for name in diagnosis.candidates or [diagnosis.verdict] if name != "user-said"]
    verdicts.sort(key=lambda name: name == "in-context")  # A test is for the fault, if there may be one.
    if not verdicts:
        raise InvalidInput(
            "No scenario was written: the agent repeated what the user had said, as a sound agent would. "
            "If the user has said otherwise since, give that with --expect."
        )
    replay = Replay(diagnosis, frozenset(verdicts), threads, index, ledger, meaning)
    if not replay.question.text.strip():
        raise InvalidInput(f"No scenario was written: turn {diagnosis.turn} has no text for a probe to send.")
    check = check_for(diagnosis, verdicts[0], replay, meaning)
    if not (check.values or check.abstain):
        raise InvalidInput(
            "No scenario was written: the text has no name, number or key word to check an answer for. "
            "Ask again with one."
        )
    quoted = [claim, replay.reply, *(clue.text or "" for clue in diagnosis.evidence)]
    file = ScenarioFile([*replay.lines, replay.question], check, quoted)
    caveats = [*_caveats(diagnosis, verdicts[0], replay, check), *file.cuts]
    for caveat in caveats:
        warn(caveat)
    return file.text(_description(diagnosis, claim), caveats)


def _description(diagnosis: Diagnosis, claim: str) -> str:
    failure = (
        "wrongly said"
        if diagnosis.wrong
        else "was asked for"
        if diagnosis.verdict == "never-said"
        else "missed"
    )
    verdict = ", ".join(filter(None, [diagnosis.verdict, diagnosis.cause]))
    where = f"In turn {diagnosis.turn} of {diagnosis.thread}"
    return f'{where}, the agent {failure} "{claim}" ({verdict}). {diagnosis.summary}'


def _caveats(diagnosis: Diagnosis, verdict: str, replay: Replay, check: Check) -> Iterator[str]:
    said = [*replay.lines, replay.question]
    if diagnosis.candidates:
        yield f"The verdict is unsure. The scenario takes it to be {verdict}."
    if verdict in _CAVEATS:
        yield _CAVEATS[verdict]
    if check.abstain and not any(map(is_question, sentences(replay.question.text))):
        yield "The last message is no question, so a right answer need not abstain. Ask for the knowledge."
    if verdict == "expired" or replay.had_expired:
        yield "No time passes in a probe, so the fact will not expire unless the agent's clock is moved on."
    if check.passes(replay.reply):
        yield f"The reply of turn {diagnosis.turn} would pass. Make the check stricter, or see --turn."
    elif check.is_loose:
        yield "The check rests on a word that a right answer may avoid or repeat. See that it fits."
    is_told = any(contains(line.text, value) for line in said for value in check.values)
    if check.values and not is_told and verdict not in _MAY_BE_UNTOLD:
        yield (
            "No message of the user holds the value that is checked. "
            "The agent's tools or replies must give it again, as they did in the incident."
        )
    if made_up := sum(line.turn is None for line in said):
        yield (
            f"No message is behind {counted(made_up, 'fact')}. "
            "The scenario asks the agent to remember each, and it may store them in another way."
        )
    if blank := sum(not line.text.strip() for line in said):
        yield f"Small talk stands in for {counted(blank, 'message')} without text."
    if len({(line.thread, line.owner) for line in said}) > len({line.thread for line in said}):
        yield "Two owners share one thread id, as they did. The agent itself must keep them apart to pass."
