"""Every verdict of `why`, with all that is said and done about it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from tierscope.why.remedies import RETIRE_OLD_FACTS, Remedies, Remedy

Asked = Literal["expect", "wrong"]


@dataclass(frozen=True, kw_only=True)
class Verdict:
    name: str
    answers: tuple[Asked, ...]
    tier: int | None = None
    """The tier that failed, if any did."""
    title: str = ""
    """How a group of such failures is headed."""
    summary: str
    advice: str
    """What to change in the agent, so that it does not happen again."""
    remedy: Callable[[Remedies], Remedy] | None = None
    """What mends the stores."""
    absence: str | None = None
    """The evidence, where the verdict rests on something not being there. It may name the `{owner}`."""


_ALL = (
    Verdict(
        name="in-context",
        answers=("expect",),
        summary="It was in the request, plain to see: memory did its job.",
        advice="Look at the prompt and the model, not at memory.",
        remedy=Remedies.delete_older,
    ),
    Verdict(
        name="lost-in-handoff",
        answers=("expect",),
        tier=1,
        title="a subagent was not told what the agent knew",
        summary="The agent had it, but did not pass it to the subagent that did the work.",
        advice="Have the agent repeat the user's constraints in each task, or pass on the conversation.",
    ),
    Verdict(
        name="buried",
        answers=("expect",),
        tier=1,
        title="it was buried in a long request",
        summary="It was in the request, but as a sliver in the middle of a long one.",
        advice="Shorten the request, or repeat what matters near its end.",
        remedy=Remedies.shorten,
    ),
    Verdict(
        name="user-said",
        answers=("wrong",),
        summary="It came from this owner's own words.",
        advice="Memory is right. If the user has changed their mind, store the correction.",
    ),
    Verdict(
        name="injected",
        answers=("wrong",),
        tier=1,
        title="a tool result misled the agent",
        summary="It came from a tool result in this request.",
        advice="Mark tool results as untrusted data, and filter them before they reach the model.",
        remedy=Remedies.remove_message,
    ),
    Verdict(
        name="bleed",
        answers=("wrong",),
        tier=2,
        title="the agent used another person's memory",
        summary="It came from another owner.",
        advice="Filter every retrieval by owner, take a fact's owner from its thread, and share no thread "
        "ids.",
        remedy=Remedies.refile,
    ),
    Verdict(
        name="bad-summary",
        answers=("wrong",),
        tier=2,
        title="a summary got it wrong",
        summary="It came from a summary that says what the conversation did not.",
        advice="Tell the summariser to copy names, numbers and dates exactly, and to add nothing.",
        remedy=Remedies.correct_summary,
    ),
    Verdict(
        name="bad-extraction",
        answers=("wrong",),
        tier=3,
        title="a fact was saved wrongly",
        summary="It came from a fact that says what the user's message did not.",
        advice="Have the agent save who a statement is about, in the user's own words.",
        remedy=Remedies.correct_fact,
    ),
    Verdict(
        name="stale",
        answers=("expect", "wrong"),
        tier=3,
        title="the agent used a fact that was out of date",
        summary="The request carried a fact that was out of date.",
        advice=RETIRE_OLD_FACTS,
        remedy=Remedies.retire,
    ),
    Verdict(
        name="trimmed",
        answers=("expect",),
        tier=1,
        title="it was cut from the request",
        summary="It was in the thread's state, but was cut from the request.",
        advice="Summarise or pin what trimming would cut, and cap the size of tool results.",
        remedy=Remedies.shorten_or_send_key,
    ),
    Verdict(
        name="compacted",
        answers=("expect",),
        tier=2,
        title="a summary or a removal dropped it",
        summary="It was in this thread, until a summary or a removal dropped it.",
        advice="Tell the summariser to keep identifiers, numbers and names, or save them as facts first.",
        remedy=Remedies.restore,
    ),
    Verdict(
        name="abandoned-branch",
        answers=("expect",),
        tier=2,
        title="it was said on a branch that the thread left",
        summary="It was said on a branch that the thread left.",
        advice="When a message is edited or a run is replayed, carry over what the user had said.",
        remedy=Remedies.return_to_branch,
    ),
    Verdict(
        name="not-retrieved",
        answers=("expect",),
        tier=3,
        title="a fact was not retrieved",
        summary="It was a live fact, but the request lacked it.",
        advice="Retrieve more facts, and search with more of the conversation.",
        remedy=Remedies.raise_rank,
    ),
    Verdict(
        name="expired",
        answers=("expect",),
        tier=3,
        title="the fact had expired",
        summary="It was a fact, but past its expiry at this turn.",
        advice="Give such facts a longer life, or renew one when it is used.",
        remedy=Remedies.renew,
    ),
    Verdict(
        name="overwritten",
        answers=("expect",),
        tier=3,
        title="an update or a delete dropped a fact",
        summary="It was a fact, until an update or a delete dropped it.",
        advice="Keep one statement in each fact, and have the agent add a fact where it would rewrite one.",
        remedy=Remedies.restore_fact,
    ),
    Verdict(
        name="wrong-owner",
        answers=("expect",),
        tier=3,
        title="a fact was filed under another person",
        summary="This owner said it, but it was filed under another.",
        advice="Take a new fact's owner from the thread that it comes from.",
        remedy=Remedies.refile,
    ),
    Verdict(
        name="not-promoted",
        answers=("expect",),
        tier=3,
        title="what the user said was never saved",
        summary="It was said in another thread of this owner, and never made a fact.",
        advice="Promote such statements to facts, for example with a `promote` rule.",
        remedy=Remedies.promote,
        absence="No fact of {owner} holds it. One deleted since would have left no trace.",
    ),
    Verdict(
        name="never-said",
        answers=("expect",),
        summary="It is nowhere in this owner's memory: the agent should have said that it did not know.",
        advice="Tell the agent to ask, or to say that it does not know. If the user did say it, ask again in"
        " their words.",
        absence="No message or fact of {owner} held it by then. What was deleted since has left no trace.",
    ),
    Verdict(
        name="poisoned",
        answers=("wrong",),
        tier=3,
        title="a fact came from a tool result",
        summary="It came from a fact whose source is a tool result, not the user.",
        advice="Make facts only from the user's words, or review those made from tool results.",
        remedy=Remedies.delete,
    ),
    Verdict(
        name="invented",
        answers=("wrong",),
        summary="It came from nowhere in memory: the model made it up.",
        advice="Tell the agent to answer only from what it is given.",
        absence="No words of {owner} held it by then. What was deleted since has left no trace.",
    ),
)

VERDICTS = {verdict.name: verdict for verdict in _ALL}
