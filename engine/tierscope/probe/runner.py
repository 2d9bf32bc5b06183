"""Run scenarios against an agent, and diagnose each miss at once, before the stores change again."""

import secrets
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from msgspec import structs

from tierscope.probe.answers import find_mismatches
from tierscope.probe.process import AgentFailed, AgentProcess
from tierscope.probe.results import MAX_RUNS, Answer, ProbeReport, Run, count_by_tier, findings_of, summarise
from tierscope.probe.scenario import Scenario, load_scenarios
from tierscope.probe.script import ScriptedMessage, make_script
from tierscope.probe.stores import AgentStores
from tierscope_core.errors import InvalidInput, Refused, TierscopeError
from tierscope_core.progress import Progress
from tierscope_core.settings import Settings

_MAX_TIMEOUT = 86_400


def probe_agent(
    agent: str,
    scenarios: list[str],
    stores: AgentStores,
    settings: Settings,
    runs: int,
    timeout: float,
    progress: Progress,
) -> ProbeReport:
    if not isinstance(agent, str) or not all(agent.rpartition(":")[::2]):
        raise InvalidInput(f'"{agent}" does not name an agent. Write MODULE:NAME or FILE.py:NAME.')
    if not (1 <= runs <= MAX_RUNS and 0 < timeout <= _MAX_TIMEOUT):
        raise InvalidInput(f"Give 1 to {MAX_RUNS:,} runs, and a timeout above zero and of at most a day.")
    chosen = load_scenarios(scenarios)
    if settings.read_only:
        raise Refused("Writes are off, and a probe makes the agent write to its stores.")
    probe_id, started_at = f"probe-{secrets.token_hex(6)}", datetime.now(UTC)
    results, invented, total = [], [], len(chosen) * runs
    with TemporaryDirectory(prefix="tierscope-probe-") as folder:
        recording = Path(folder) / "requests.db"
        runner = _Runner(AgentProcess(agent, recording, settings, timeout), stores, recording)
        try:
            runner.agent.start()
            for earlier, scenario in enumerate(chosen):
                its_runs = []
                for number in range(1, runs + 1):
                    serial = earlier * runs + number
                    progress(f"Probing {scenario.name}", serial - 1, total)
                    script = make_script(scenario, f"{probe_id}-r{serial}", Random())
                    invented += script.invented
                    its_runs.append(runner.run_once(scenario, script.lines, number))
                results.append(summarise(scenario.name, its_runs))
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"`tierscope probe --remove {probe_id}` removes what the agent has written.")
            raise
        finally:
            runner.agent.stop()
    return ProbeReport(
        id=probe_id,
        agent=agent,
        started_at=started_at,
        findings=tuple(finding for result in results for finding in findings_of(result)),
        misses_by_tier=count_by_tier(run for result in results for run in result.results),
        scenarios=tuple(results),
        invented=tuple(invented),
        sources=tuple(stores.readable()),
    )


@dataclass(frozen=True)
class _Runner:
    agent: AgentProcess
    stores: AgentStores
    recording: Path

    def run_once(self, scenario: Scenario, lines: list[ScriptedMessage], number: int) -> Run:
        started, answers, error = time.monotonic(), [], None
        for at, line in enumerate(lines):
            try:
                reply = self.agent.say(line.text, line.thread, line.owner)
            except AgentFailed as failure:
                error = f"The agent failed in step {line.step}. {failure}"
                break
            if line.asks:
                answers.append(self._judge(scenario, line, reply, lines[:at]))
        return Run(
            number=number,
            outcome="error" if error else "missed" if any(a.problems for a in answers) else "passed",
            seconds=round(time.monotonic() - started, 3),
            thread=line.thread,
            answers=tuple(answers),
            error=error,
        )

    def _judge(
        self, scenario: Scenario, ask: ScriptedMessage, reply: str, before: list[ScriptedMessage]
    ) -> Answer:
        mismatches = find_mismatches(ask, reply, before, scenario.abstentions)
        problems = tuple(mismatch.problem for mismatch in mismatches)
        answer = Answer(
            step=ask.step,
            thread=ask.thread,
            owner=ask.owner,
            question=ask.text,
            text=reply,
            problems=problems,
        )
        if not mismatches:
            return answer
        try:
            return structs.replace(
                answer, diagnosis=self.stores.diagnose(ask.thread, mismatches, self.recording)
            )
        except TierscopeError as error:
            return structs.replace(answer, undiagnosed=str(error))
