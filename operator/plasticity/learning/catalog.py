"""Finds the learning method that a manifest asks for."""

from plasticity.api.lineage import LineageSpec
from plasticity.errors import BadInput
from plasticity.learning.interface import Method
from plasticity.learning.paper import Reflection
from plasticity.learning.playbook import Playbook


def method_for(spec: LineageSpec) -> Method:
    if spec.reflection.method != "paper" and not spec.model.paid:
        raise BadInput("InvalidSpec", "spec.reflection.method: a baseline can learn only by the method paper")
    if spec.reflection.method == "program":
        from plasticity.learning.program import LearningProgram

        return LearningProgram(spec)
    if spec.reflection.method == "playbook":
        return Playbook()
    if spec.agent_of("reflection") == "builtin":
        return Reflection()
    from plasticity.learning.coding_agent import CodingAgentReflection

    return CodingAgentReflection(spec)
