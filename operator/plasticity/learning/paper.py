"""The paper's method: the model reads its training games and edits the inventory, with Bash."""

from collections.abc import Awaitable, Callable

from plasticity.episodes.tools import REFLECTION_BASH
from plasticity.files import Files
from plasticity.inventory.validate_tracking import MAX_BYTES, MAX_FILES
from plasticity.learning.interface import Brief, Method, Rejected
from plasticity.models.interface import ContextOverflow
from plasticity.sandbox.interface import INVENTORY, SandboxRequest, SandboxWrecked, UnsafeFiles
from plasticity.session.conversation import Conversation, objection
from plasticity.session.interface import Session
from plasticity.session.templates import render, render_budget
from plasticity.session.workbench import Workbench, restore_files


async def revised(session: Session, brief: Brief, revise: Callable[[Workbench], Awaitable[None]]) -> Files:
    """The inventory as `revise` leaves it in a reflection's sandbox."""
    request = SandboxRequest("", "reflection", session.key.checkpoint, brief.parent, brief.feedback)
    bench = Workbench(session, request, restore_files)
    try:
        await revise(bench)
        sandbox = await bench.ready()
        # Caches are dropped afterwards, so they get room beyond the inventory's own limits.
        return await sandbox.read_folder(INVENTORY, 2 * MAX_FILES, 2 * MAX_BYTES)
    except (SandboxWrecked, UnsafeFiles) as error:
        raise Rejected(f"The inventory could not be taken from the sandbox: {error}") from error
    finally:
        await bench.close()


class Reflection(Method):
    tracks = True

    async def propose(self, session: Session, brief: Brief) -> Files:
        return await revised(session, brief, lambda bench: self.revise(session, bench, _task(session, brief)))

    async def revise(self, session: Session, bench: Workbench, task: str) -> None:
        conversation = Conversation(session, session.spec.seed, bench.ready)
        prompts, limits = session.experiment.prompts, session.experiment.limits
        for used in range(most := limits.reflection_calls):
            budget = render_budget(
                prompts["reflection_final" if used == most - 1 else "reflection_budget"], used, most
            )
            try:
                turn = await conversation.ask(budget if used else f"{task}\n\n{budget}", [REFLECTION_BASH])
            except ContextOverflow:
                return
            if not turn.steps or turn.reply.stop == "refused":
                return
            for position, step in enumerate(turn.steps):
                if step.ran:
                    continue
                if problem := objection(step.call, position, [REFLECTION_BASH]):
                    bench.answer(step, problem)
                else:
                    await bench.bash(step, limits.reflection_tool_seconds)


def _task(session: Session, brief: Brief) -> str:
    prompts, limits = session.experiment.prompts, session.experiment.limits
    task = render(
        prompts["reflection"], max_calls=limits.reflection_calls, tool_seconds=limits.reflection_tool_seconds
    )
    if not session.experiment.shows_games:
        task += f"\n\n{prompts['no_evidence']}"
    if brief.latest_error:
        return f"{task}\n\n{render(prompts['retry'], latest_error=brief.latest_error)}"
    return task
