"""Random keys, clicks and resizes."""

import random

from textual import events
from textual.widgets import Input

from tierscope_console.tui.screen import TABS

KEYS = [binding.key for tab in TABS for binding in tab.KEYS]
KEYS += [*"123456712345WjjkgGbOSzJFTyy", "tab", "shift+tab", "pagedown", "pageup", "question_mark", "ctrl+p"]
KEYS += ["enter"] * 6 + ["escape"] * 8
DIALOG_KEYS = [*"yyfzjkC", "ctrl+s", "ctrl+s", "enter", "enter", "tab", "escape", "escape", "escape"]
TEXTS = ["refund", "2", "yes", "30d", "", "[/x]\u202e山田", "owner:maya", 'asof:"no time"', "by:meaning tent"]
SIZES = [(80, 24), (160, 50), (40, 12), (40, 24), (64, 34), (20, 6), (3, 2), (1, 1), (120, 3)]
POINTER = [
    (events.MouseDown, events.MouseUp),
    (events.MouseDown, events.MouseUp) * 2,
    (events.MouseMove,),
    (events.MouseScrollDown,) * 3,
    (events.MouseScrollUp,) * 3,
]


async def monkey(ui, seed, steps):
    """Mostly without waiting for reads, as an impatient user does."""
    chance, app = random.Random(seed), ui.app
    # The footer's Quit can be clicked, and the palette's chosen.
    app.exit = lambda: None
    for _ in range(steps):
        roll = chance.random()
        if roll < 0.05:
            await ui.pilot.resize_terminal(*chance.choice(SIZES))
        elif roll < 0.17:
            x, y = chance.randrange(app.size.width), chance.randrange(app.size.height)
            for event in chance.choice(POINTER):
                app.post_message(event(None, x, y, 0, 0, 1, False, False, False))
        elif isinstance(app.focused, Input) and roll < 0.8:
            app.post_message(events.Paste(chance.choice(TEXTS)))
            await ui.strike(chance.choice(["enter", "enter", "escape"]))
        else:
            await ui.strike(chance.choice(KEYS if app.screen is ui.main or roll > 0.9 else DIALOG_KEYS))
        if chance.random() < 0.3:
            await ui.settle()
        if app._exception:
            raise app._exception
    await ui.settle()
