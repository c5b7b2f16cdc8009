"""Finds the program that a manifest gives a role."""

from plasticity.agents.program.coding_agents import CODING_AGENTS
from plasticity.agents.program.interface import Launch, Program, Start
from plasticity.api.lineage import LineageSpec


def program_for(spec: LineageSpec, role: str) -> Program:
    if not (own := spec.programs.get(role)):
        return CODING_AGENTS[spec.agent_of(role)]

    def start(launch: Launch) -> Start:
        return Start(own.command, f"{launch.system}\n\n{launch.task}")

    departure = f"The manifest's own program {'learns' if role == 'reflection' else 'plays'}."
    return Program(f"spec.{role}.program", start, own.files, own.image, is_users=True, departure=departure)
