"""The Bash script that starts a program, and the files that it finds."""

import shlex

from plasticity.agents.program.interface import MODEL_URL, Launch, Program
from plasticity.files import File, FileChanges
from plasticity.models.relay.variables import variables
from plasticity.sandbox import parcels
from plasticity.sandbox.guest.limits import UNSAVED
from plasticity.session.stage import Stage

_PROMPT = f"{UNSAVED}/prompt"
_COMMANDS = f"{UNSAVED}/bin"


def program_files(program: Program, *, in_image: bool) -> FileChanges:
    """The usual sandbox's root is read-only, and its /program is a link."""
    files = {path: File(text.encode(), text.startswith("#!")) for path, text in program.files.items()}
    return FileChanges(parcels.below("/program" if in_image else f"{UNSAVED}/program", files))


def start_script(program: Program, launch: Launch, stage: Stage) -> str:
    start = program.start(launch)
    texts = {_PROMPT: start.prompt} | {f"{_COMMANDS}/{name}": text for name, text in stage.commands.items()}
    exported = {**variables(launch.session.model, MODEL_URL), "PLASTICITY_PROMPT": _PROMPT}
    exported |= {name: str(value) for name, value in {**stage.variables, **start.variables}.items()}
    return "\n".join(
        [
            f"mkdir -p {_COMMANDS}",
            *(f"printf '%s\\n' {_quoted(text)} > {path}" for path, text in texts.items()),
            *[f"chmod +x {_COMMANDS}/*; export PATH={_COMMANDS}:$PATH"] * bool(stage.commands),
            shlex.join(["export", *(f"{name}={value}" for name, value in exported.items())]),
            *start.preparation,
            f"exec -- {shlex.join(start.arguments)} < {_PROMPT}",
        ]
    )


def _quoted(text: str) -> str:
    """No argument can hold a NUL."""
    return shlex.quote(text.replace("\0", "\ufffd"))
