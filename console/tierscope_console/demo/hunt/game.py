"""The game: what the seeker hears in each turn. It is the same whoever plays."""

from dataclasses import dataclass
from random import Random
from typing import Literal

PLACES = (
    *("attic", "boathouse", "cellar", "chapel", "gallery", "garage", "greenhouse", "kitchen"),
    *("library", "nursery", "orchard", "pantry", "stables", "study", "tower"),
)
TURNS = 50
SEED = 7

Kind = Literal["sighting", "rumour", "empty", "moved", "tip", "quiet"]

_TIP_TURN = 15
_MOVES = (12, 25, 36)
_SIGHTINGS = (7, 9, 19, 22, 30, 32, 40, 42)
_LAST_NEWS = 42
_NEWS: dict[Kind, str] = {
    "sighting": "A scout saw a glint of brass in the {}.",
    "rumour": "Fresh footprints lead towards the {}, though they may be planted.",
    "empty": "The {} was searched from top to bottom, and it is empty.",
    "moved": "A door slammed and someone ran: the compass has been moved.",
    "tip": "The gardener says that the opponent's last hiding place is always the {}.",
    "quiet": "Nothing stirred.",
}
_SCENERY = (
    "Rain drums on the slates and runs down the inside of a cracked window.",
    "The lamps along the east corridor have burnt low and need trimming again.",
    "A clock somewhere upstairs strikes the quarter, a little behind the others.",
    "The cook complains loudly about mud carried in over her clean floor.",
    "Wind has pushed a drift of wet leaves against the terrace doors.",
    "Two of the scouts argue over a map that is fifty years out of date.",
    "The house dog follows the search party for a while, then loses interest.",
    "Dust sheets cover most of the furniture, and none of them has been disturbed.",
    "A smell of wood smoke and candle wax hangs about the main staircase.",
    "Somebody has left a tray of cold tea and biscuits on the landing.",
    "Fog is rising from the lake and already hides the far end of the lawn.",
    "The floorboards creak so much that nobody can cross the hall unheard.",
)


@dataclass(frozen=True)
class GameEvent:
    turn: int
    kind: Kind
    place: str | None
    news: str
    report: str
    """The news among everything else that the scouts mention."""


def play(seed: int = SEED) -> list[GameEvent]:
    random = Random(seed)
    hideouts = random.sample(PLACES, len(_MOVES) + 1)
    events = []
    for turn in range(1, TURNS + 1):
        hideout = hideouts[sum(turn >= move for move in _MOVES)]
        kind = _kind(turn, random)
        elsewhere = random.choice([place for place in PLACES if place != hideout])
        place = {"sighting": hideout, "tip": hideouts[-1], "rumour": elsewhere, "empty": elsewhere}.get(kind)
        news = _NEWS[kind].format(place)
        scenery = [] if kind == "tip" else random.sample(_SCENERY, 5)
        events.append(GameEvent(turn, kind, place, news, " ".join([f"Turn {turn}.", news, *scenery])))
    return events


def _kind(turn: int, random: Random) -> Kind:
    if turn == _TIP_TURN:
        return "tip"
    if turn in _MOVES:
        return "moved"
    if turn in _SIGHTINGS:
        return "sighting"
    if turn > _LAST_NEWS:
        return "quiet"
    return "rumour" if random.random() < 0.4 else "empty"
