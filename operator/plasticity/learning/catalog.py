"""Finds the learning method that a manifest asks for."""

from plasticity.api.lineage import LineageSpec
from plasticity.learning.interface import Method
from plasticity.learning.paper import Reflection
from plasticity.learning.playbook import Playbook


def method_for(spec: LineageSpec) -> Method:
    if spec.reflection.method == "playbook":
        return Playbook(spec)
    if spec.agent_of("reflection") == "builtin":
        return Reflection()
    from plasticity.learning.coding_agent import CodingAgentReflection

    return CodingAgentReflection(spec)
