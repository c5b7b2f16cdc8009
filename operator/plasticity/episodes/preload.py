"""Puts an inventory to use unasked: to see that its tools load, and for `actor.preloadInventory`."""

from collections.abc import Iterator, Sequence

from plasticity.files import Files
from plasticity.inventory.contents import INSTRUCTIONS, instructions_in
from plasticity.inventory.removal import files_by_artifact
from plasticity.inventory.tracking import read_artifacts, smoke_programs
from plasticity.inventory.trial_load import LOADED, NO_MOVES
from plasticity.inventory.validate_tracking import LOAD_ERROR_CHARACTERS, LOAD_FAILED, split_entrypoint
from plasticity.sandbox.interface import (
    INVENTORY,
    Sandbox,
    SandboxRequest,
    SandboxWrecked,
    ToolOutput,
    Verdict,
)
from plasticity.session.interface import Session
from plasticity.session.templates import render
from plasticity.session.workbench import named, running_agent_code
from plasticity.store.records import Experiment

TEXT_CHARACTERS = 100_000
INSTRUCTION_CHARACTERS = 16_000
_BREAK = "\n\n"


def _tool_files(session: Session, inventory: Files) -> list[str]:
    if not session.spec.actor.preload_inventory:
        return []
    active = (artifact for artifact in read_artifacts(inventory) if artifact.status == "active")
    files = (split_entrypoint(entrypoint)[0] for artifact in active for entrypoint in artifact.entrypoints)
    return [file for file in dict.fromkeys(files) if file.endswith(".py") and file in inventory]


def _parts(experiment: Experiment, inventory: Files) -> Iterator[tuple[str | None, str]]:
    """Each piece of the prompt. A file's text comes with the id of its artifact."""
    owned = files_by_artifact(inventory)
    for artifact in read_artifacts(inventory):
        if artifact.id in owned:
            yield None, f"## {artifact.id} ({artifact.kind}): {artifact.description}"
            yield from ((None, f"Entrypoint: {entrypoint}") for entrypoint in artifact.entrypoints)
            for path in sorted(owned[artifact.id]) if artifact.kind != "tool" else ():
                if not (experiment.shows_instructions and path == INSTRUCTIONS):
                    yield artifact.id, f"### {path}\n{inventory[path].data.decode(errors='replace')}"


def preloaded_texts(experiment: Experiment, inventory: Files) -> set[str]:
    """The artifacts whose text is in the prompt, wholly or in part."""
    owned = files_by_artifact(inventory) if experiment.shows_instructions else {}
    shown, length = {artifact for artifact, paths in owned.items() if INSTRUCTIONS in paths}, 0
    for artifact, part in _parts(experiment, inventory) if experiment.spec.actor.preload_inventory else ():
        if artifact and length < TEXT_CHARACTERS:
            shown.add(artifact)
        length += len(part) + len(_BREAK)
    return shown


def with_inventory(opening: str, session: Session, inventory: Files, loaded: Sequence[str] = ()) -> str:
    """An episode's briefing. The instructions lead, as they are the same in every game of a checkpoint."""
    experiment, paragraphs = session.experiment, [opening]
    if experiment.shows_instructions and (text := instructions_in(inventory)):
        text = _bounded(text, INSTRUCTION_CHARACTERS)
        paragraphs.insert(0, render(experiment.prompts["instructions"], instructions=text))
    if session.spec.actor.preload_inventory and (parts := list(_parts(experiment, inventory))):
        text = _bounded(_BREAK.join(part for _, part in parts), TEXT_CHARACTERS)
        paragraphs.append(
            render(experiment.prompts["preloaded"], loaded=", ".join(loaded) or "none", artifacts=text)
        )
    return _BREAK.join(paragraphs)


def _bounded(text: str, characters: int) -> str:
    return f"{text[:characters]}\n[The rest is in {INVENTORY}.]" if len(text) > characters else text


async def load_tools(session: Session, inventory: Files, moves: Sequence[str], sandbox: Sandbox) -> list[str]:
    """Returns the files that loaded. One that fails is passed over, as if the model had loaded it."""
    loaded: list[str] = []
    for file in _tool_files(session, inventory):
        output = await _load(session, sandbox, f"load_python({f'{INVENTORY}/{file}'!a})\n{LOADED!r}", moves)
        if output.interpreter_lost:
            loaded.clear()
        elif output.text.rstrip().endswith(repr(LOADED)):
            loaded.append(file)
    return loaded


async def load_failure(session: Session, request: SandboxRequest, moves: Sequence[str]) -> str | None:
    if not (programs := smoke_programs(request.inventory)):
        return None
    sandbox = await session.open_sandbox(named(request))
    try:
        for program in programs:
            output = await _load(session, sandbox, program, moves)
            if output.timed_out or not output.text.rstrip().endswith(LOADED):
                return f"{LOAD_FAILED}\n{output.text[-LOAD_ERROR_CHARACTERS:]}"
    except SandboxWrecked as wreck:
        return f"Loading the tools wrecked the sandbox: {wreck}"
    finally:
        await sandbox.close()
    return None


async def _load(session: Session, sandbox: Sandbox, code: str, moves: Sequence[str]) -> ToolOutput:
    async def refuse(_: str) -> Verdict:
        return Verdict(list(moves), error=NO_MOVES)

    with running_agent_code():
        return await sandbox.python(0, code, session.experiment.limits.actor_tool_seconds, moves, refuse)
