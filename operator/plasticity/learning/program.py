"""The user's own method: a program that edits the inventory in the reflection's sandbox, and exits 0."""

from functools import partial

from plasticity.agents.program.catalog import program_for
from plasticity.agents.program.supervisor import Supervisor
from plasticity.api.lineage import LineageSpec
from plasticity.errors import BadInput
from plasticity.excerpts import shortened
from plasticity.files import Files
from plasticity.games.interface import Limits
from plasticity.learning import trial_port
from plasticity.learning.interface import Brief, Habit, Method, Rejected
from plasticity.learning.paper import revised
from plasticity.sandbox.interface import FEEDBACK, INVENTORY
from plasticity.session.interface import Session
from plasticity.session.stage import Stage
from plasticity.session.workbench import Workbench
from plasticity.store.transcript import has_spent

OUTPUT_CHARACTERS = 3000
TASK = (
    f"Improve {INVENTORY} from the games in {FEEDBACK}. The player is given the inventory's AGENTS.md before "
    "each game. `try-inventory DIR --games N` has games played with a copy of the inventory."
)


class LearningProgram(Method):
    unknowns = (
        "How many calls a learning program makes, how long they are, and how many of its trial games it uses "
        "cannot be known before it has run. Its cost can lie outside the range. Run one round as a pilot.",
    )

    def __init__(self, spec: LineageSpec) -> None:
        self._program, self._seconds = program_for(spec, "reflection"), spec.reflection.active_seconds
        self.trial_games = spec.reflection.trial_games if spec.reflection.evidence == "training" else 0
        self.departures = [
            "The learning method is not the paper's but the manifest's own program, with up to "
            f"{self.trial_games} trial games a round. The inventory's AGENTS.md is put in the actor's prompt."
        ]

    def habits(self, limits: Limits) -> tuple[Habit, Habit]:
        return Habit(1, 500, fresh_input=2_000), Habit(limits.reflection_calls, 3_000, fresh_input=30_000)

    async def propose(self, session: Session, brief: Brief) -> Files:
        return await revised(session, brief, partial(self._run, session, brief))

    async def _run(self, session: Session, brief: Brief, bench: Workbench) -> None:
        limits, training = session.experiment.limits, session.experiment.splits["train"].games
        port = trial_port.TrialPort(brief.trials, training, lambda: supervisor.clock.set(running=False))
        stage = Stage(
            bench,
            {trial_port.PORT: port.serve},
            {"try-inventory": trial_port.script()},
            {
                "PLASTICITY_TRIAL_GAMES": str(brief.trials.left),
                "PLASTICITY_MAX_CALLS": str(limits.reflection_calls),
            },
        )
        supervisor: Supervisor = Supervisor(session, stage, self._program, limits.reflection_tool_seconds)

        def limit(calling: bool) -> str | None:
            if supervisor.clock.seconds >= self._seconds:
                return f"was still running after {self._seconds} s (spec.reflection.activeSeconds)"
            if calling and supervisor.meter.calls >= limits.reflection_calls:
                return f"asked for more than {limits.reflection_calls} model calls (spec.reflection.maxCalls)"
            return None

        retry = f"\n\nThe last attempt was rejected: {brief.latest_error}" if brief.latest_error else ""
        await supervisor.work(TASK + retry, lambda calling: bool(limit(calling)))
        status, output = supervisor.output.exit_status, shortened(supervisor.output.text, OUTPUT_CHARACTERS)
        is_first = (session.key.checkpoint, session.key.number) == (0, 1)
        if status and is_first and not has_spent(session.events()):
            raise BadInput(
                "AgentFailed",
                f"spec.reflection.program.command exited with status {status} before any model call or trial "
                f"game. Mend the program and run again: the training games are kept. Its output:\n{output}",
            )
        if status != 0:
            fault = limit(True) if status is None else f"exited with status {status}"
            raise Rejected(f"The program {fault}. Its output:\n{output}")
