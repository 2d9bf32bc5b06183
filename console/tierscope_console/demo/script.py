"""The shape of script.yaml: who says what, and when."""

from importlib.resources import files

import msgspec

from tierscope_console.demo.memory import Note


class ScriptedCall(msgspec.Struct, array_like=True):
    tool: str
    args: dict[str, str | float]


class ScriptTurn(msgspec.Struct, forbid_unknown_fields=True):
    user: str
    call: ScriptedCall | None = None
    agent: str = ""
    needs: str = ""
    """The model gives `agent` if this text is in its request, and `otherwise` if not."""
    otherwise: str = ""
    gist: str = ""
    """All that a summary keeps of the turn."""
    notes: list[Note] = []
    notes_from_tool: list[Note] = []
    approval: str | None = None
    """What staff answer to a refund. Without it, the thread is left waiting."""
    replaces_last: bool = False
    """The customer edits their last message, which forks the thread."""


class Conversation(msgspec.Struct, forbid_unknown_fields=True):
    thread: str
    owner: str
    ago: str
    turns: list[ScriptTurn]


class OlderFact(Note, kw_only=True):
    """A fact from before these conversations, or from another system."""

    owner: str
    ago: str


class Script(msgspec.Struct, forbid_unknown_fields=True):
    facts: list[OlderFact]
    conversations: list[Conversation]
    live: list[ScriptTurn]

    def live_turns(self, products: list[str]) -> list[ScriptTurn]:
        """Return the live turns once for each product."""
        template = msgspec.json.encode(self.live).decode()
        return [
            turn
            for product in products
            for turn in msgspec.json.decode(template.replace("$product", product), type=list[ScriptTurn])
        ]


def load_script() -> Script:
    return msgspec.yaml.decode(files(__package__).joinpath("script.yaml").read_bytes(), type=Script)
