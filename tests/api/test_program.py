import pytest
from pydantic import ValidationError

from plasticity.api.lineage import LineageSpec

CLAUDE, GPT = {"provider": "anthropic", "name": "claude-opus-5"}, {"provider": "openai", "name": "gpt-5.5"}
PROGRAM = {"command": ["true"]}


def spec(**fields):
    usual = {"model": CLAUDE, "environment": {"preset": "hex"}, "budget": {"maxUsd": 1}}
    return LineageSpec.model_validate(usual | fields)


def playing(**program):
    return {"agent": "program", "actor": {"program": PROGRAM | program}}


@pytest.mark.parametrize(
    ("fields", "reflects", "installed"),
    [
        ({"agent": "claude-code"}, "claude-code", ["claude-code"]),
        ({"agent": "claude-code", "reflection": {"method": "playbook"}}, "builtin", ["claude-code"]),
        (
            {"agent": "claude-code", "reflection": {"agent": "codex", "model": GPT}},
            "codex",
            ["claude-code", "codex"],
        ),
        (playing(), "builtin", []),
    ],
)
def test_who_reflects(fields, reflects, installed):
    assert (spec(**fields).agent_of("reflection"), spec(**fields).coding_agents) == (reflects, installed)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"agent": "program"}, "go together"),
        ({"reflection": {"program": PROGRAM}}, "go together"),
        ({"reflection": {"method": "playbook", "agent": "codex"}}, "only to method: paper"),
        ({"agent": "claude-code", "reflection": {"model": GPT}}, "needs reflection.model.provider anthropic"),
        (playing(command=["a\0"]), "no NUL"),
        (playing(files={"../a": ""}), "not a plain path"),
        (playing(files={"/a": ""}), "not a plain path"),
        (playing(files={"a": "", "a/b": ""}), "both a file and a folder"),
        (playing(files=dict.fromkeys("ab", "x" * 200_000)), "Put the rest in an image"),
    ],
)
def test_what_is_refused(fields, said):
    with pytest.raises(ValidationError, match=said):
        spec(**fields)
