"""The baseline `reference`, which runs each task's own solution and never learns."""

from plasticity.agents.baseline import Baseline, Call, Script
from plasticity.agents.builtin import Builtin
from plasticity.api.lineage import LineageSpec
from plasticity.episodes.interface import Episode, Episodes
from plasticity.errors import BadInput
from plasticity.models.interface import Model, Request
from plasticity.session.interface import Session
from plasticity.store.records import Forfeit


class Reference(Builtin):
    departures = Baseline.departures

    def __init__(self, spec: LineageSpec, episodes: Episodes) -> None:
        super().__init__(spec, episodes)
        if not episodes.solution_command:
            raise BadInput("InvalidSpec", "spec.model.name: this environment has no solution for reference")

    def model(self, api_key: str | None, max_output_tokens: int) -> Model:
        return _Solver(self._spec.model.name, self._episodes)

    async def play(self, session: Session, episode: Episode) -> Forfeit | None:
        episode.admit_solution()
        return await super().play(session, episode)


class _Solver(Script):
    def _act(self, outputs: list[str], request: Request) -> Call | None:
        return None if outputs else ("bash", {"command": self._episodes.solution_command})
