"""What every writing command shares: its flags, and the way from a plan to its outcome."""

import sys
from collections.abc import Iterable, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import tierscope
from tierscope import InvalidInput, Refused
from tierscope_console.cli.call import Call
from tierscope_console.cli.options import flag, option
from tierscope_console.cli.output import terminal
from tierscope_console.cli.output.plans import outcome_lines, plan_lines

_option = partial(option, rich_help_panel="Writing options")
_flag = partial(flag, rich_help_panel="Writing options")

Force = Annotated[
    bool, _flag("--force", "Write to a thread even if it looks mid-run, or its state may point at a message.")
]


@dataclass
class WriteCall(Call):
    """A command whose first parameter has this type takes these options too."""

    yes: Annotated[bool, _flag("--yes -y", "Apply the plan unasked. Ids must be whole.")] = False
    dry_run: Annotated[bool, _flag("--dry-run", "Only show the plan.")] = False
    reason: Annotated[str | None, _option("--reason", "TEXT", "Why, for the journal.")] = None
    agent_stopped: Annotated[
        bool, _flag("--agent-stopped", "Vouch that no agent runs, where that cannot be seen.")
    ] = False
    embedder: Annotated[str | None, _option("--embedder", "MODULE:NAME", "The agent's embedder.")] = None

    _status = "Nothing was changed."

    def write_status(self) -> str | None:
        # `rules watch` and `probe` write on their own, through workspaces that they open.
        return self._status if "workspace" in vars(self) else None

    def check_arguments(self, values: Iterable[object]) -> None:
        for value in (*values, self.reason):
            for text in value if isinstance(value, list) else [value]:
                # Python hands over the bytes of an argument that it cannot decode as lone surrogates.
                if isinstance(text, str) and any("\ud800" <= letter <= "\udfff" for letter in text):
                    raise InvalidInput("An argument is not UTF-8. Check the terminal's encoding.")

    def fact(self, typed: str, collection: str | None) -> "tierscope.Fact":
        found = self.workspace.facts.get(typed, collection=collection)
        self.require_whole(typed, found.id)
        return found

    def thread(self, typed: str) -> "tierscope.Thread":
        found = self.workspace.threads.get(typed)
        self.require_whole(typed, found.id)
        return found

    def apply(
        self, plan: "tierscope.Plan", extra: Mapping[str, object] = {}, lines: Iterable[str] | None = None
    ) -> None:
        """Show the plan, confirm it, apply it and answer.

        `extra` is added to the JSON answer. `lines` stands in for the usual diff; pass a generator.
        """
        self._confirm(plan, plan_lines(plan, whole=self.dry_run) if lines is None else lines)
        outcome = None
        if not self.dry_run:
            self.begin_writing()
            outcome = self.workspace.apply(plan, reason=self.reason, progress=terminal.progress)
        self.report(plan, outcome, extra)

    def begin_writing(self) -> None:
        """From here on, an error may no longer say that nothing was changed."""
        self._status = "See `tierscope journal` for what was written."

    def report(
        self, plan: "tierscope.Plan", outcome: "tierscope.Outcome | None", extra: Mapping[str, object]
    ) -> None:
        if outcome:
            self._status = f"Operation {outcome.operation} is done." if outcome.operation else "It is done."
        if self.json:
            done = tierscope.to_plain(outcome) or {"operation": None, "reclaimed": 0, "notes": []}
            self.answer({**done, "dry_run": self.dry_run, **extra, **tierscope.to_plain(plan)}, ())
        else:
            terminal.write(outcome_lines(plan, outcome))

    def _confirm(self, plan: "tierscope.Plan", lines: Iterable[str]) -> None:
        if self.yes or self.dry_run:
            if not self.json:
                terminal.write(lines)
            return
        can_ask = terminal.can_ask()
        # Whoever is asked must see the plan, wherever the answer is piped to.
        aside = self.json or (can_ask and not sys.stdout.isatty())
        with redirect_stdout(sys.stderr if aside else sys.stdout):
            terminal.write(lines)
        if not can_ask:
            raise Refused(
                "There is no terminal to ask on. Add --yes to apply the plan, or --dry-run only to see it."
            )
        if not plan.empty and not terminal.agrees("Apply this?"):
            raise Refused("Not confirmed.")

    def require_whole(self, typed: str, whole: str) -> None:
        """With --yes, nobody sees what a short id stands for before the write, so it is refused."""
        if self.yes and typed != whole:
            raise InvalidInput(f'"{typed}" is only part of an id. With --yes, give it whole: {whole}')
