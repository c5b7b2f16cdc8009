"""Shows, before any spend, that a task's own solution scores above doing nothing."""

import asyncio
import logging
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from plasticity.api.lineage import SandboxSpec
from plasticity.episodes.workplace import Rehearsal, SetUpFailed, Workplace, is_in_doubt
from plasticity.errors import Stalled
from plasticity.files import cache_folder
from plasticity.sandbox.interface import BadImage, Keep, Sandboxes, SandboxLost, SandboxWrecked
from plasticity.tasks.harbor.task import Task, hashed
from plasticity.tasks.harbor.task_set import AllowHosts

_OUTPUT_CHARACTERS = 2000
_Kept = tuple[float | None, float, Keep]


@dataclass
class Proof:
    task: Task
    workplace: Workplace | None = None
    solution: float | None = None
    nothing: float | None = None
    fault: str = ""

    @property
    def verdict(self) -> str:
        return "failed" if self.fault else "proven" if self.task.has_solution else "unproven"


def listed_faults(faults: dict[str, str]) -> str:
    return "".join(f"\n\n{name}:\n{textwrap.indent(fault, '  ')}" for name, fault in faults.items())


async def prove(
    tasks: Sequence[Task], sandboxes: Sandboxes, spec: SandboxSpec, hosts: AllowHosts, at_once: int
) -> list[Proof]:
    slots = asyncio.Semaphore(at_once)
    building: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def prove_one(task: Task) -> Proof:
        proof = Proof(task)
        async with slots:
            try:
                async with building[task.place.recipe.digest]:
                    proof.workplace = await Workplace.built(task, sandboxes, spec, hosts)
                images = [image.digest for image in proof.workplace.images]
                key = hashed(task.mechanics, images, spec.cpu, spec.memory, hosts.agent, hosts.grader)
                await _fill_in(proof, proof.workplace, sandboxes, key)
            except (BadImage, SetUpFailed, SandboxWrecked) as error:
                proof.fault = str(error)
            except SandboxLost as error:
                proof.fault = f"Its sandbox was lost. {error}"
        return proof

    try:
        async with asyncio.TaskGroup() as group:
            proofs = [group.create_task(prove_one(task)) for task in tasks]
    except ExceptionGroup as faults:  # Under `except*`, Debian's Python 3.11.2 would wrap it again.
        if stalls := [fault for fault in faults.exceptions if isinstance(fault, Stalled)]:
            raise stalls[0] from None
        raise
    return [proof.result() for proof in proofs]


async def _fill_in(proof: Proof, workplace: Workplace, sandboxes: Sandboxes, key: str) -> None:
    """Only a proof that holds is kept."""
    kept = cache_folder() / "proofs" / key
    with suppress(OSError, msgspec.DecodeError):
        found = msgspec.json.decode(kept.read_bytes(), type=_Kept)
        proof.solution, proof.nothing, workplace.keeps_processes = found
        return
    logging.getLogger(__name__).warning("Proving the task %s.", proof.task.name)
    rehearsals = {False: await workplace.rehearse(sandboxes.open, 0, solve=False)}
    proof.nothing, said = _score(rehearsals[False])
    if proof.nothing is None:
        proof.fault = f"Doing nothing gets no reward.\n{said}"
    elif proof.task.has_solution:
        solved = rehearsals[True] = await workplace.rehearse(sandboxes.open, 0, solve=True)
        # If ending its processes changes what the solution scores, it would change an honest agent's too.
        doubted = [run for run in solved.runs if is_in_doubt(run) and solved.runs[-1].score != 1]
        proof.solution, said = _score(solved._replace(runs=doubted or solved.runs))
        if proof.solution is None:
            proof.fault = f"Its solution gets no reward.\n{said}"
        elif proof.solution <= proof.nothing:
            proof.fault = (
                f"Its solution scores {proof.solution:g}, and doing nothing {proof.nothing:g}.\n{said}"
            )
    if not proof.fault:
        await _settle_processes(workplace, sandboxes, rehearsals)
        with suppress(OSError):
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(msgspec.json.encode((proof.solution, proof.nothing, workplace.keeps_processes)))


async def _settle_processes(workplace: Workplace, sandboxes: Sandboxes, usual: dict[bool, Rehearsal]) -> None:
    """They live on only where ending them changes a score. Doing nothing may gain, if the task is to end one.

    `usual` are the rehearsals that kept them, by whether they ran the solution.
    """
    workplace.keeps_processes = "never"
    for solve, kept in reversed(usual.items()):
        if kept.left_processes:
            ended = await workplace.rehearse(sandboxes.open, 0, solve=solve)
            if ended.runs[-1].score != kept.runs[-1].score:
                workplace.keeps_processes = "always"
                return
    if not (workplace.task.has_solution or workplace.task.grader_place):
        workplace.keeps_processes = "if-listening"


def _score(rehearsal: Rehearsal) -> tuple[float | None, str]:
    run = rehearsal.runs[-1]
    said = {"solve.sh": rehearsal.solution_output, "test.sh": run.output}
    outputs = (f"── {name}\n{text[-_OUTPUT_CHARACTERS:].rstrip()}" for name, text in said.items() if text)
    return run.score, "\n".join(outputs)
