"""A manifest's own prompts. Field docstrings become the field reference."""

from typing import Annotated

from pydantic import Field

from plasticity.api.resource import Resource

Template = Annotated[str, Field(min_length=1, max_length=65_536)]


class Prompts(Resource):
    system: Template | None = None
    """The system prompt of every call."""
    actor: Template | None = None
    """Opens a game. May use `{side}`, `{state}`, `{max_calls}`, `{tool_seconds}` and `{active_minutes}`."""
    actor_clock: Template | None = None
    """Precedes each call of a timed game. May use `{used}`, `{maximum}` and `{remaining}`, in minutes."""
    handover: Template | None = None
    """Asks an actor for notes when its context is nearly full."""
    takeover: Template | None = None
    """Follows the actor prompt in the new context. May use `{notes}`."""
    guide: Template | None = None
    """Replaces the environment's guide, which each game finds in /session/GUIDE.md."""
    program_inventory: Template | None = None
    """Follows the system prompt for Claude Code and Codex. May use `{instruction_file}`."""
    program_resume: Template | None = None
    """Precedes the task when Claude Code or Codex is started again after an interruption."""
    actor_budget: Template | None = None
    """Precedes each actor call. May use `{used}`, `{maximum}` and `{remaining}`."""
    recovery: Template | None = None
    """Follows a tool time-out, in games that allow one recovery call."""
    reflection: Template | None = None
    """Opens a reflection. May use `{max_calls}` and `{tool_seconds}`."""
    reflection_budget: Template | None = None
    """Precedes each reflection call. May use `{used}`, `{maximum}` and `{remaining}`."""
    reflection_final: Template | None = None
    """Precedes the last reflection call instead. May use `{used}`, `{maximum}` and `{remaining}`."""
    no_evidence: Template | None = None
    """Follows the reflection prompt when `reflection.evidence` is `none`."""
    playbook: Template | None = None
    """Each call of the method `playbook`. May use `{setting}`, `{games}`, `{playbook}` and `{room}`."""
    instructions: Template | None = None
    """Precedes the actor prompt under any method but `paper`. `{instructions}` is the text of AGENTS.md."""
    preloaded: Template | None = None
    """Follows the actor prompt under `actor.preloadInventory`. May use `{loaded}` and `{artifacts}`."""
    retry: Template | None = None
    """Follows the reflection prompt after a rejected attempt. May use `{latest_error}`."""
    text_tool_calls: Template | None = None
    """Follows the system prompt when `model.textToolCalls` is on."""
