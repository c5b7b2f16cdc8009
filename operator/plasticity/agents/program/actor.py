"""A program as the agent."""

import socket
from dataclasses import replace
from functools import partial

from plasticity.agents.interface import Agent
from plasticity.agents.program.catalog import program_for
from plasticity.agents.program.supervisor import Supervisor
from plasticity.api.lineage import LineageSpec
from plasticity.episodes.interface import Episode, Episodes
from plasticity.errors import BadInput
from plasticity.sandbox.interface import Service
from plasticity.session.interface import Session
from plasticity.session.templates import built_in, render
from plasticity.store.records import Forfeit

TRIES = 3
"""A crash that comes back this often is the program's own."""


class ProgramAgent(Agent):
    def __init__(self, spec: LineageSpec, episodes: Episodes) -> None:
        super().__init__(spec, episodes)
        program = self._program = program_for(spec, "actor")
        if spec.actor.preload_inventory and program.instruction_file:
            raise BadInput(
                "InvalidSpec", f"spec.actor.preloadInventory: {program.name} loads its inventory itself"
            )
        self.departures = [program.departure]
        if program.instruction_file and spec.reflection.agent == "builtin":  # It must know what to write.
            rule = spec.prompts.program_inventory or built_in("program_inventory")
            rule = render(rule, instruction_file=program.instruction_file)
            self.prompts = {"reflection": f"{built_in('reflection')}\n{rule}"}

    @property
    def needs_tools(self) -> bool:
        """The user's may read its model's plain text."""
        return super().needs_tools and not self._program.is_users

    async def play(self, session: Session, episode: Episode) -> Forfeit | None:
        limits, most_output = session.experiment.limits, session.spec.actor.max_output_tokens
        seconds = episode.active_seconds or limits.active_seconds

        def used_up(calling: bool) -> Forfeit | None:
            """The tools of the last reply that is allowed may still run."""
            if seconds and supervisor.clock.seconds >= seconds:
                return "time-exhausted"
            if not seconds and supervisor.has_hung(limits.actor_tool_seconds):
                return "tool-timeout"
            if calling and most_output and supervisor.meter.output_tokens >= most_output:
                return "output-exhausted"
            if calling and limits.actor_calls and supervisor.meter.calls >= limits.actor_calls:
                return "calls-exhausted"
            return None

        async def serve(service: Service, connection: socket.socket) -> None:
            if not used_up(False):
                await service(connection)

        async with episode.stage(
            apart=bool(self._program.image), goes_on=self._program.keeps_session
        ) as offered:
            stage = replace(offered, services={at: partial(serve, it) for at, it in offered.services.items()})
            supervisor = Supervisor(session, stage, self._program, limits.actor_tool_seconds, TRIES)
            ending = await supervisor.work(
                episode.briefing(), lambda calling: episode.over or bool(used_up(calling))
            )
        ending, turns = ending or used_up(True), session.recorded().turns
        if not (turns or supervisor.has_moved or episode.over):
            self._check_it_works(session, supervisor, ending)
        elif ending == "no-tool-call" and turns and not turns[-1].steps and not episode.over:
            await episode.conclude(turns[-1])
        return ending

    def _check_it_works(self, session: Session, supervisor: Supervisor, ending: Forfeit | None) -> None:
        """An inventory may explain a program that did nothing. Without one, it never started."""
        status, inherited = supervisor.output.exit_status, session.experiment.origin is not None
        if status in (126, 127) or not (session.key.checkpoint or (inherited and status == 0)):
            how = f"was ended ({ending})" if status is None else "ended"
            raise BadInput(
                "AgentFailed",
                f"{self._program.name} {how} in {session.key.id} before any model call or move, so nothing "
                f"is scored. Its output:\n{supervisor.output.text[-1500:] or '(none)'}",
            )
