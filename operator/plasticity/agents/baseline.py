"""Provider `baseline`: scripted agents that are no language model, but use the same tools and reflection.

`random` never learns. `learner` writes a search tool, and strengthens it at each reflection.
"""

import json
import re
from typing import Any

from plasticity.agents.builtin import Builtin
from plasticity.api.lineage import LineageSpec
from plasticity.episodes.interface import Episodes
from plasticity.episodes.shell import INTERRUPTED
from plasticity.episodes.tools import REFLECTION_BASH
from plasticity.models.interface import Model, Prompt, Reply, Request, ToolCall, Usage
from plasticity.sandbox.interface import FEEDBACK, INVENTORY

TOOL = "tools/search.py"
NOTES = "notes.md"
CHARACTERS_PER_TOKEN = 4

Call = tuple[str, dict[str, str]]


class Baseline(Builtin):
    departures = ("The agent is a script, not a language model, and its prices are nominal.",)

    def __init__(self, spec: LineageSpec, episodes: Episodes) -> None:
        super().__init__(spec, episodes)
        episodes.environment.baseline_tool(0)  # An environment without one refuses.

    def model(self, api_key: str | None, max_output_tokens: int) -> Model:
        return Script(self._spec.model.name, self._episodes)


class Script:
    """It keeps no state: like a model, it knows only what the request shows it."""

    def __init__(self, name: str, episodes: Episodes) -> None:
        self._name, self._episodes = name, episodes

    async def call(self, request: Request) -> Reply:
        prompts = [message for message in request.messages if isinstance(message, Prompt)]
        outputs = [result.text for prompt in prompts for result in prompt.results]
        planned = self._reflect(outputs) if REFLECTION_BASH in request.tools else self._act(outputs, request)
        text = "" if planned else "Done."
        calls = (ToolCall(f"call_{len(outputs)}", *planned),) if planned else ()
        read = len(request.system) + sum(map(len, outputs)) + sum(len(prompt.text) for prompt in prompts)
        written = sum(message.usage.output for message in request.messages if isinstance(message, Reply))
        usage = Usage(
            input=read // CHARACTERS_PER_TOKEN + written,
            output=len(json.dumps(planned or text)) // CHARACTERS_PER_TOKEN,
        )
        return Reply(f"baseline-{self._name}", usage, text, calls=calls)

    async def close(self) -> None:
        pass

    def _act(self, outputs: list[str], request: Request) -> Call | None:
        if not outputs:
            return "bash", {
                "command": f"cd {INVENTORY}; ls {TOOL} 2>/dev/null; cat {NOTES} 2>/dev/null; true"
            }
        kept, seed = TOOL in outputs[0].splitlines(), request.seed
        weakest = self._episodes.environment.baseline_tool(0)
        if self._episodes.has_interpreter:
            tool = f"load_python('{INVENTORY}/{TOOL}')" if kept else weakest
            return ("python", {"code": f"{tool}\nplay({seed})"}) if len(outputs) == 1 else None
        inline = f"- {seed} <<'END_OF_FILE'\n{weakest}\nEND_OF_FILE"
        command = f"python3 {INVENTORY}/{TOOL} {seed}" if kept else f"python3 {inline}"
        # A call that was cut off is not run again by itself.
        return ("bash", {"command": command}) if len(outputs) == 1 or outputs[-1] == INTERRUPTED else None

    def _reflect(self, outputs: list[str]) -> Call | None:
        match outputs:
            case []:
                return "bash", {
                    "command": f"cat {INVENTORY}/{NOTES} 2>/dev/null; head -c 20000 {FEEDBACK}/summary.json"
                }
            case [seen] if self._name == "learner":
                known = re.search(r"^Search strength: (\d+)", seen, re.MULTILINE)
                lost = re.findall(r'"id": "(\w+)",\s+"score": 0(?:\.0)?,', seen)
                return "bash", {"command": self._revision(int(known[1]) + 1 if known else 1, lost)}
        return None

    def _revision(self, strength: int, lost: list[str]) -> str:
        files = {
            TOOL: self._episodes.environment.baseline_tool(strength),
            NOTES: f"Search strength: {strength}\nPlay with {TOOL}.",
        }
        writes = [f"cat > {path} <<'END_OF_FILE'\n{text}\nEND_OF_FILE" for path, text in files.items()]
        entrypoint = f"{TOOL}:play" if self._episodes.has_interpreter else TOOL
        artifacts = [
            _artifact(1, "tool", TOOL, "Plays a whole game.", [entrypoint]),
            _artifact(2, "memory", NOTES, "Says how strong the tool is.", []),
        ]
        tracking = _TRACKING.format(lost=lost, mode=_FAILURE_MODE, artifacts=artifacts)
        validate = f"{FEEDBACK}/protocol/validate_tracking.py"
        return "\n".join([f"cd {INVENTORY} && mkdir -p tools", *writes, tracking, validate])


def _artifact(number: int, kind: str, path: str, description: str, entrypoints: list[str]) -> dict[str, Any]:
    identity = {"id": f"AR-{number:04d}", "description": description, "kind": kind, "paths": [path]}
    return identity | {"entrypoints": entrypoints, "failure_mode_ids": ["FM-0001"], "status": "active"}


_FAILURE_MODE = {"id": "FM-0001", "description": "Looks too few moves ahead.", "status": "active"}
_TRACKING = """python3 - <<'END_OF_FILE'
import json
modes, artifacts = (json.load(open(f"tracking/{{name}}.json")) for name in ("failure_modes", "artifacts"))
modes["failure_modes"] = modes["failure_modes"] or [{mode} | {{"trajectory_ids": []}}]
modes["failure_modes"][0]["trajectory_ids"] += {lost}
ours = {artifacts}
others = [old for old in artifacts["artifacts"] if old["id"] not in [new["id"] for new in ours]]
artifacts["artifacts"] = ours + others
json.dump(modes, open("tracking/failure_modes.json", "w"), indent=1)
json.dump(artifacts, open("tracking/artifacts.json", "w"), indent=1)
END_OF_FILE"""
