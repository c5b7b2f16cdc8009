"""The paper's method, with Claude Code or Codex at the keyboard."""

from plasticity.agents.program.catalog import program_for
from plasticity.agents.program.supervisor import Supervisor
from plasticity.api.lineage import LineageSpec
from plasticity.learning.paper import Reflection
from plasticity.session.interface import Session
from plasticity.session.stage import Stage
from plasticity.session.workbench import Workbench

LEAST_PATIENCE_SECONDS = 60


class CodingAgentReflection(Reflection):
    def __init__(self, spec: LineageSpec) -> None:
        self._program = program_for(spec, "reflection")
        self.departures = [self._program.departure] * (spec.agent != self._program.name)

    async def revise(self, session: Session, bench: Workbench, task: str) -> None:
        """Returns when the program stops, has used up its calls, or has hung."""
        limits = session.experiment.limits
        supervisor = Supervisor(session, Stage(bench), self._program, limits.reflection_tool_seconds)

        def is_done(calling: bool) -> bool:
            hung = supervisor.has_hung(max(limits.reflection_tool_seconds, LEAST_PATIENCE_SECONDS))
            return hung or (calling and supervisor.meter.calls >= limits.reflection_calls)

        await supervisor.work(task, is_done)
