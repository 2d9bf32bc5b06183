"""The shape of script.yaml: who says what, and when."""

from importlib.resources import files
from typing import Any

import msgspec

from tierscope_console.demo.memory import Note


class ScriptedCall(msgspec.Struct, array_like=True):
    tool: str
    args: dict[str, Any]


class ScriptTurn(msgspec.Struct, forbid_unknown_fields=True):
    user: str
    search: str = ""
    """What the model looks for in its memory, before anything else."""
    call: ScriptedCall | None = None
    agent: str = ""
    needs: str = ""
    """The model makes `call` and gives `agent` if this text is in its request, and `otherwise` if not."""
    otherwise: str = ""
    gist: str = ""
    """All that a summary keeps of the turn."""
    notes: list[Note] = []
    """What the model saves of the customer's words."""
    notes_from_tool: list[Note] = []
    """What it saves once it has the result of `call`."""
    approval: str | None = None
    """What staff answer to a refund. Without it, the thread is left waiting."""
    replaces_last: bool = False
    """The customer edits their last message, which forks the thread."""

    def steps(self, knows: bool) -> list[list[ScriptedCall]]:
        """Return the tool calls that lead to the reply. Those of one step are made together."""
        steps = (
            [ScriptedCall("search_memories", {"query": self.search})] if self.search else [],
            [*map(_saving, self.notes), *([self.call] if self.call and knows else [])],
            [*map(_saving, self.notes_from_tool)],
        )
        return [step for step in steps if step]


def _saving(note: Note) -> ScriptedCall:
    return ScriptedCall("save_memory", msgspec.to_builtins(note))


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
