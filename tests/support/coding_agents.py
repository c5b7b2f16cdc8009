"""Scripts the model behind Claude Code and Codex."""

import json

from tests.support.lab import keep
from tests.support.model_server import Answer, Call

PROVIDERS = {"claude-code": "anthropic", "codex": "openai"}
INSTRUCTION_FILES = {"claude-code": "CLAUDE.md", "codex": "AGENTS.md"}
LESSON = "Never eat the old corpse."
SKILL = "dig-for-victory"
QUIT = r"./nh.sh keys '\e#quit\ry'"


def is_reflection(conversation):
    return "Improve your infrastructure" in conversation.turns[0].text


def shell(conversation, command):
    if "Bash" in conversation.tools:
        return Answer(calls=[Call("Bash", {"command": command})])
    if "exec" in conversation.tools:
        code = f"text((await tools.exec_command({json.dumps({'cmd': command})})).output)"
        return Answer(calls=[Call("exec", code)])
    return Answer(calls=[Call("exec_command", {"cmd": command, "yield_time_ms": 30_000})])


def scripted(actor, reflection=()):
    """A policy that runs these commands in order, then stops. A step may be a policy itself."""

    def policy(conversation):
        script = reflection if is_reflection(conversation) else actor
        made = sum(bool(turn.calls) for turn in conversation.turns)
        step = script[made] if made < len(script) else lambda _: Answer("Done.")
        return step(conversation) if callable(step) else shell(conversation, step)

    return policy


def learn(agent):
    """A command that leaves an instruction file and a skill in the inventory."""
    name, skill = INSTRUCTION_FILES[agent], f"skills/{SKILL}/SKILL.md"
    return (
        keep(name, LESSON).replace(f'["{name}"]', f'["{name}", "{skill}"]')
        + f"cd /workspace/inventory; mkdir -p skills/{SKILL}\n"
        + f"printf -- '---\\nname: {SKILL}\\ndescription: How to dig.\\n---\\nDig.\\n' > {skill}\n"
    )
