"""Whether the agent knew it, and did not tell the subagent that did the work."""

from collections.abc import Sequence

from tierscope.index.passages import Said
from tierscope.why.matches import Matches
from tierscope.why.passages import Conclusion, Match, RequestPart, earliest
from tierscope_core.context import Context
from tierscope_core.text.likeness import can_tell
from tierscope_core.text.paraphrases import nearest_clauses
from tierscope_core.text.support import support
from tierscope_core.text.thresholds import LIKELY, POSSIBLE, RELATED, SURE


def lost_in_handoff(
    matches: Matches, said: Sequence[Match[Said]], sent: Sequence[Match[RequestPart]], bar: float
) -> Conclusion | None:
    state = matches.state
    if not state.context.subagents:
        return None
    # What came back from a subagent, or was said after it, is not what the agent could have passed on.
    known = [
        m for m in sent if m.item.part.turn != state.turn or m.item.part.kind in ("user", "facts", "summary")
    ]
    in_state = [m for m in said if m.item.status == "present" and state.place(m.item) == "state"]
    spoken = earliest(m for m in in_state if m.item.turn != state.turn or m.item.message.role == "user")
    if not (known or (spoken and not state.recorded)):
        return None
    enough = LIKELY if bar >= matches.bars()[0] else (POSSIBLE + 4 * LIKELY) / 5
    lacking = [each for each in state.context.subagents if not _was_told(matches, each, enough)]
    if not lacking:
        return None
    conclusion = Conclusion(
        "lost-in-handoff", said=spoken, sent=known[0] if known else None, subagent=lacking[0]
    )
    if len(lacking) < len(state.context.subagents):
        tasks = (part.text for each in lacking for part in each.parts if part.kind == "user")
        nearest = (nearest_clauses(matches.query.text, task, state.owner, state.meaning) for task in tasks)
        if can_tell(state.meaning, matches.query.text) and all(
            each[0][0] < RELATED for each in nearest if each
        ):
            return None  # Those that were not told had other work.
        conclusion.doubted("Another subagent was given it, and may be the one that needed it.", "in-context")
    return conclusion


def _was_told(matches: Matches, subagent: Context, enough: float) -> bool:
    """What its own tools found may share words with the text, and so must hold it plainly."""
    for part in subagent.parts:
        found = support(matches.query, part.text, listed=part.kind == "system")
        found = matches.weighed(found, part.text, scan=part.kind == "user")
        if (
            part.kind != "tools"
            and not found.lacks_value
            and found.score >= (enough if part.kind == "user" else SURE)
        ):
            return True
    return False
