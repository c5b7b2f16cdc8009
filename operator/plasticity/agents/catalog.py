"""Finds the agent that a manifest asks for."""

from plasticity.agents.baseline import Baseline
from plasticity.agents.builtin import Builtin
from plasticity.agents.interface import Agent
from plasticity.agents.reference import Reference
from plasticity.api.lineage import LineageSpec
from plasticity.episodes.interface import Episodes


def agent_for(spec: LineageSpec, episodes: Episodes) -> Agent:
    if spec.agent != "builtin":
        from plasticity.agents.program.actor import ProgramAgent

        return ProgramAgent(spec, episodes)
    script = Reference if spec.model.name == "reference" else Baseline
    return (Builtin if spec.model.paid else script)(spec, episodes)
