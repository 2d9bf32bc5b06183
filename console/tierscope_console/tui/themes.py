"""The light and dark themes. They define the colours that styles name with `$`."""

from textual.theme import Theme

DARK = Theme(
    name="tierscope-dark",
    dark=True,
    primary="#7aa2f7",
    secondary="#bb9af7",
    accent="#e0af68",
    success="#9ece6a",
    warning="#e0af68",
    error="#f7768e",
    foreground="#d0d7f2",
    background="#14161f",
    surface="#1b1e2b",
    panel="#24283b",
    variables={
        "quiet": "#8a92b8",
        "faint": "#3b4261",
        "teal": "#5fd7c0",
        "orange": "#ff9e64",
        "pink": "#f59ad3",
    },
)
LIGHT = Theme(
    name="tierscope-light",
    dark=False,
    primary="#2458c5",
    secondary="#7a3fc4",
    accent="#946200",
    success="#2f7420",
    warning="#946200",
    error="#c42847",
    foreground="#24283b",
    background="#fbfbfd",
    surface="#eff1f7",
    panel="#e0e4ef",
    variables={
        "quiet": "#636b8a",
        "faint": "#c3c8db",
        "teal": "#08786c",
        "orange": "#b8500a",
        "pink": "#b02f86",
    },
)
