"""Claude Code and Codex, as descriptions of programs."""

import json
from collections.abc import Callable, Mapping

from plasticity.agents.program.interface import (
    MODEL_URL,
    NO_TIME_OUT_MS,
    NOT_INSTALLED,
    Launch,
    Program,
    Start,
)
from plasticity.sandbox.agents import FOLDER, RELEASES
from plasticity.sandbox.guest.limits import UNSAVED
from plasticity.sandbox.interface import INVENTORY
from plasticity.sandbox.mounted_guest import GUEST_FOLDERS

_MOUNTED = FOLDER.replace("/opt", GUEST_FOLDERS["/opt"])
_STATE = "/tmp/.agent"
_SCRATCH = "/tmp/scratch"

_Settings = tuple[dict[str, object], Mapping[str, str], list[str]]
"""Its variables, the links to the inventory from where it looks, and its arguments."""


def _described(name: str, instruction_file: str, settings: Callable[[Launch, str], _Settings]) -> Program:
    def start(launch: Launch) -> Start:
        folder = f"{_MOUNTED if launch.in_image else FOLDER}/{RELEASES[name].folder}"
        variables, links, arguments = settings(launch, folder)
        # Where the prompt holds AGENTS.md, no program must load it a second time, or another in its place.
        if not launch.session.experiment.shows_instructions:
            links = {f"{_STATE}/{instruction_file}": instruction_file, **links}
        preparation = [
            f'test -d {folder} || {{ echo "{NOT_INSTALLED} {name} {RELEASES[name].version}."; exit; }}',
            f"mkdir -p {_STATE} {_SCRATCH} ~/.agents",
            *(f"ln -sfT {INVENTORY}/{target} {link}" for link, target in links.items()),
            'export SHELL="$BASH"',
        ]
        return Start(arguments, launch.task, variables | {"TMPDIR": _SCRATCH}, preparation)

    return Program(
        name,
        start,
        keeps_session=True,
        instruction_file=instruction_file,
        departure=f"{name} has no web tools, images or automatic memory, makes one model call at a time, and "
        "is not told how much time or how many calls it has left. Its final answer ends a game.",
    )


def _claude_code(launch: Launch, folder: str) -> _Settings:
    model, effort = launch.session.model.name, launch.session.model.reasoning_effort
    off = ("NONESSENTIAL_TRAFFIC", "NONSTREAMING_FALLBACK", "AUTO_MEMORY", "FAST_MODE", "CRON")
    waits = ("API_TIMEOUT_MS", "CLAUDE_STREAM_IDLE_TIMEOUT_MS", "CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS")
    environment: dict[str, object] = {
        "CLAUDE_CONFIG_DIR": _STATE,
        "IS_SANDBOX": 1,  # A task's user may be root.
        **{f"ANTHROPIC_DEFAULT_{family}_MODEL": model for family in ("FABLE", "OPUS", "SONNET", "HAIKU")},
        "CLAUDE_CODE_SUBAGENT_MODEL": model,
        "CLAUDE_CODE_NO_MODEL_FALLBACK": 1,
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": launch.session.relay.output_limit,
        "BASH_MAX_TIMEOUT_MS": launch.tool_seconds * 1000,
        "ENABLE_TOOL_SEARCH": "false",
        "API_FORCE_IDLE_TIMEOUT": 0,
        **{f"CLAUDE_CODE_DISABLE_{feature}": 1 for feature in off},
        **dict.fromkeys(waits, NO_TIME_OUT_MS),
    }
    arguments = [f"{folder}/bin/claude", "--print", "--model", model, "--dangerously-skip-permissions"]
    arguments += ["--disallowed-tools=WebSearch,WebFetch", f"--append-system-prompt={launch.system}"]
    if effort == "none":
        environment["MAX_THINKING_TOKENS"] = 0
    elif effort:
        arguments += ["--effort", effort]
    return environment, {f"{_STATE}/skills": "skills"}, arguments + ["--continue"] * launch.resume


def _codex(launch: Launch, folder: str) -> _Settings:
    provider = {
        "name": "engine",
        "base_url": f"{MODEL_URL}/v1",
        "wire_api": "responses",
        "stream_idle_timeout_ms": NO_TIME_OUT_MS,
    }
    off = ("apps", "plugins", "image_generation", "fast_mode", "memories", "daemon_auto_start")
    settings: dict[str, object] = {
        "model": launch.session.model.name,
        "model_provider": "engine",
        **{f"model_providers.engine.{name}": value for name, value in provider.items()},
        "developer_instructions": launch.system,
        "web_search": "disabled",
        "analytics.enabled": False,
        "check_for_update_on_startup": False,
        "skills.bundled.enabled": False,
        "sqlite_home": UNSAVED,  # It is rebuilt from the session's log, and a snapshot could tear it.
        **{f"features.{feature}": False for feature in off},
    }
    if effort := launch.session.model.reasoning_effort:
        settings["model_reasoning_effort"] = effort
    arguments = [f"{folder}/bin/codex", "exec", *["resume", "--last"] * launch.resume]
    arguments += ["--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"]
    arguments += [
        f"--config={name}={json.dumps(value, ensure_ascii=False)}" for name, value in settings.items()
    ]
    return {"CODEX_HOME": _STATE}, {"~/.agents/skills": "skills"}, [*arguments, "-"]


CODING_AGENTS = {
    "claude-code": _described("claude-code", "CLAUDE.md", _claude_code),
    "codex": _described("codex", "AGENTS.md", _codex),
}
