"""A task in its own image. The agent works through Bash, and a grader then looks at what it left."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from plasticity.api.lineage import LineageSpec
from plasticity.episodes import tools
from plasticity.episodes.interface import Episode, Episodes
from plasticity.episodes.preload import with_inventory
from plasticity.episodes.proof import listed_faults, prove
from plasticity.episodes.replay import SLACK
from plasticity.episodes.task_command import TaskCommand
from plasticity.episodes.workplace import SOLVE, Workplace
from plasticity.errors import BadInput
from plasticity.files import Files
from plasticity.games.interface import GameSetup
from plasticity.sandbox.interface import (
    Machine,
    Sandbox,
    Sandboxes,
    SandboxLost,
    SandboxRequest,
    SandboxWrecked,
)
from plasticity.session.interface import Session
from plasticity.session.stage import Stage
from plasticity.session.templates import render
from plasticity.session.workbench import CannotRebuild, Workbench, argument
from plasticity.store.events import Event, Graded
from plasticity.store.records import Forfeit, GameResult
from plasticity.store.transcript import Step, Transcript, standing
from plasticity.tasks.harbor.task import hashed
from plasticity.tasks.harbor.task_set import LEAVE_OUT, TaskSet

REBUILT = (
    "[After an interruption, the machine was started afresh and your commands were run again. Whatever "
    "depends on the time or on chance, such as a process id, may differ from what you saw.]"
)
_WRECKS = ("out-of-memory", "sandbox-wrecked")
_SETTLING_SECONDS = 1


def _last_grade(events: Sequence[Event]) -> Graded | None:
    return next((event for event in reversed(standing(events)) if isinstance(event, Graded)), None)


class TaskEpisodes(Episodes):
    environment: TaskSet
    solution_command = SOLVE
    rulings = (
        "A reply with no tool call, or a limit, ends the work on a task, which is then graded. A wrecked "
        "sandbox is a forfeit.",
        "A task has the CPU, memory and time that its task.toml names, if any. Its processes outlive a call.",
        "A grader that twice gives no reward is a forfeit if it works in between on a fresh copy of the "
        "task. If it does not, the game is counted apart, and is in no score.",
    )
    _workplaces: dict[str, Workplace]

    async def prepare(self, spec: LineageSpec, sandboxes: Sandboxes) -> dict[str, str]:
        if spec.prompts.actor and "{state}" not in spec.prompts.actor:
            raise BadInput("InvalidSpec", "spec.prompts.actor: it needs {state}, for the task's instruction")
        tasks, hosts = list(self.environment.tasks.values()), self.environment.hosts
        proofs = await prove(tasks, sandboxes, spec.sandbox, hosts, spec.parallelism)
        if faults := {proof.task.name: proof.fault for proof in proofs if proof.fault}:
            raise BadInput("BrokenTask", f"These tasks fail their proof. {LEAVE_OUT}{listed_faults(faults)}")
        self._workplaces = {proof.task.identity: proof.workplace for proof in proofs if proof.workplace}
        return {
            "task-images": hashed([each.digest for at in self._workplaces.values() for each in at.images])
        }

    def machine(self, setup: GameSetup) -> Machine | None:
        return self._workplaces[setup.task].request(0, {}).machine

    @asynccontextmanager
    async def begin(self, session: Session, setup: GameSetup, inventory: Files) -> AsyncIterator[Episode]:
        yield _TaskEpisode(session, setup, inventory, self._workplaces[setup.task])

    async def audit(self, result: GameResult, events: Sequence[Event]) -> str | None:
        """The grader ran the model's code, so it is not run again: its journalled word is taken."""
        graded = _last_grade(events)
        due = graded.score if graded else 0 if result.forfeit in _WRECKS else "none"
        if due != (result.score if result.graded else None):
            return "its score is not what its grader gave"
        if bool(graded and graded.wrecked) != (result.forfeit == "grader-wrecked"):
            return "its forfeit is not what its grader showed"
        if result.task != self.environment.tasks[result.setup.task].name:
            return "it is not the task that it was dealt"
        return None


class _TaskEpisode(Episode):
    tools = (tools.TASK_BASH,)
    moves = ()

    def __init__(self, session: Session, setup: GameSetup, inventory: Files, workplace: Workplace) -> None:
        self._session, self._setup, self._inventory, self._workplace = session, setup, inventory, workplace
        self.seed = setup.seed
        request = workplace.request(session.key.checkpoint, inventory, lingers=True)
        self.bench = Workbench(session, request, self._rebuild)
        own = None if session.spec.actor.active_seconds else workplace.task.config.agent.timeout_sec
        self.active_seconds = own or session.experiment.limits.active_seconds
        self._with_solution = False

    @property
    def over(self) -> bool:
        return _last_grade(self._session.events()) is not None

    def admit_solution(self) -> None:
        self._with_solution = True

    @asynccontextmanager
    async def stage(self, *, apart: bool, goes_on: bool) -> AsyncIterator[Stage]:
        checkpoint = self._session.key.checkpoint
        request = self._workplace.request(checkpoint, self._inventory, lingers=goes_on)
        self.bench = Workbench(self._session, request, self._rebuild)
        if not apart:
            yield Stage(self.bench, self._workplace.services())
            return
        request = SandboxRequest("", "actor", checkpoint, self._inventory, second=True)
        async with TaskCommand(self._session, self.bench, self._workplace.bash).stage(request) as stage:
            yield stage

    def briefing(self) -> str:
        experiment = self._session.experiment
        opening = render(
            experiment.prompts["actor"],
            side=self._setup.side,
            state=self._workplace.task.instruction,
            max_calls=experiment.limits.actor_calls,
            tool_seconds=experiment.limits.actor_tool_seconds,
            active_minutes=f"{(self.active_seconds or 0) / 60:.3g}",
        )
        return with_inventory(opening, self._session, self._inventory)

    async def run(self, step: Step, seconds: float) -> None:
        command = argument(step.call, "command")
        if self._with_solution:  # It is one command, and gets all the task's time.
            seconds = self.active_seconds or seconds
        await self.bench.run(step, lambda box, number: self._workplace.bash(box, number, command, seconds))

    async def grade(self, stopped: Forfeit | None, inventory: str) -> GameResult:
        session, forfeit = self._session, stopped if stopped in _WRECKS else None
        if not (forfeit or self.over):
            try:
                sandbox = await self.bench.ready()
                runs = await self._workplace.grade(sandbox, session.open_sandbox, session.key.checkpoint)
            except SandboxWrecked as wreck:
                raise SandboxLost(f"The sandbox failed while it was being graded. {wreck}") from wreck
            for run in runs:
                session.note(run)
        score = graded.score if (graded := _last_grade(session.events())) else 0
        if graded and graded.wrecked:
            stopped = forfeit = "grader-wrecked"
        ending = "finished" if stopped in (None, "no-tool-call") else str(stopped)
        return GameResult(
            self._setup,
            inventory,
            score or 0,
            "no reward" if score is None else ending,
            forfeit,
            [],
            task=self._workplace.task.name,
            graded=score is not None,
        )

    async def feedback(self) -> list[dict[str, Any]]:
        task, graded = self._workplace.task, _last_grade(self._session.events()) or Graded(0, "")
        return [
            {
                "task": task.name,
                "instruction": task.instruction,
                "reward": graded.score,
                "grader_output": graded.output,
            }
        ]

    async def _rebuild(self, sandbox: Sandbox, transcript: Transcript) -> str | None:
        """A root cannot be saved, so the commands run again. What they print now is dropped."""
        await self._workplace.set_up(sandbox, with_solution=self._with_solution)
        caveat = None
        for turn in transcript.turns:
            if caveat:  # A server had the model's thinking time in which to come up.
                await asyncio.sleep(min(turn.seconds, _SETTLING_SECONDS))
            for step in turn.steps:
                if (ran := step.ran) and ran.sandbox_step:
                    limit = SLACK * max(self._session.experiment.limits.actor_tool_seconds, ran.seconds)
                    seconds = ran.seconds - ran.waited if ran.output.timed_out else limit
                    again = await self._workplace.bash(sandbox, 0, argument(step.call, "command"), seconds)
                    if ran.output.exit_status == 0 != again.exit_status:
                        raise CannotRebuild("a command that had succeeded failed when it was run again")
                    caveat = REBUILT
        return caveat
