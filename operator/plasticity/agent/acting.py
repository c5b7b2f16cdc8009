"""The actor's loop: one game, in a fresh context and a fresh sandbox."""

from collections.abc import Sequence
from functools import partial

from msgspec import json
from msgspec.structs import replace

from plasticity.agent import tools
from plasticity.agent.context import Context
from plasticity.agent.conversation import Conversation, argument, objection
from plasticity.agent.referee import Referee
from plasticity.agent.replaying import replay_calls
from plasticity.agent.templates import render, render_budget
from plasticity.agent.workbench import Workbench
from plasticity.files import Files
from plasticity.games.interface import GameSetup
from plasticity.models.interface import ContextOverflow, Reply, Tool
from plasticity.sandbox.interface import Sandbox, SandboxRequest, SandboxWrecked, ToolOutput
from plasticity.store.records import EpisodeKey, Forfeit
from plasticity.store.transcript import Step


def _silence(reply: Reply) -> Forfeit | None:
    if reply.stop == "refused":
        return "refusal"
    if reply.calls:
        return None
    return "output-exhausted" if reply.stop == "truncated" else "no-tool-call"


def _text(value: object) -> str:
    return json.encode(value).decode()


class Actor:
    def __init__(self, context: Context, key: EpisodeKey, setup: GameSetup, inventory: Files) -> None:
        self._context, self._setup = context, setup
        self._limits, self._prompts = context.experiment.limits, context.experiment.prompts
        self._submit = tools.submit_tool(context.preset)
        self.referee = Referee(context.environment.new_game(setup), partial(context.recorder.note, key))
        request = actor_request(context, key.checkpoint, inventory)
        self._bench = Workbench(context, key, request, partial(replay_calls, context, setup))
        self._recorded = self._bench.recorded()
        self._conversation = Conversation(context, key, setup.seed, self._recorded.turns, self._bench.ready)

    async def play(self, *, wrecks_sandbox: bool) -> Forfeit | None:
        """Plays on from the journal to the end of the game, or to a forfeit."""
        try:
            if wrecks_sandbox or await self._ends_in_journal():
                await self.referee.follow(self._recorded.moved())
                return None if self.referee.over else "sandbox-wrecked"
            return await self._take_turns()
        except ContextOverflow:
            return "context-exhausted"
        except SandboxWrecked as wreck:
            await self.referee.catch_up()
            return None if self.referee.over else wreck.cause
        finally:
            await self._bench.close()

    async def _take_turns(self) -> Forfeit | None:
        await self.referee.follow(self._recorded.opening)
        await self.referee.start()
        maximum, output_limit = self._limits.actor_calls, self._context.spec.actor.max_output_tokens
        recoveries, recovering, output = int(self._limits.recovery_call), False, 0
        for used in range(maximum):
            offered = self._recovery_tools() if recovering else [tools.ACTOR_BASH, tools.PYTHON, self._submit]
            turn = await self._conversation.ask(self._prompt(used, recovering), offered)
            if forfeit := _silence(turn.reply):
                return "tool-timeout" if recovering else forfeit
            moves_before = len(self.referee.game.moves)
            timed_out = await self._run_steps(turn.steps, offered, one_move=recovering)
            if self.referee.over:
                return None
            if (timed_out and not recoveries) or (
                recovering and len(self.referee.game.moves) == moves_before
            ):
                return "tool-timeout"
            recoveries, recovering = recoveries - timed_out, timed_out
            output += turn.reply.usage.output
            if output_limit and output >= output_limit:
                return "output-exhausted"
        return "tool-timeout" if recovering else "calls-exhausted"

    def _recovery_tools(self) -> list[Tool]:
        return [tools.GET_STATE, tools.GET_LEGAL_ACTIONS, self._submit]

    def _prompt(self, used: int, recovering: bool) -> str:
        limits = self._limits
        parts = [render_budget(self._prompts["actor_budget"], used, limits.actor_calls)]
        if used == 0:
            facts = {"max_calls": limits.actor_calls, "tool_seconds": limits.actor_tool_seconds}
            parts.insert(0, render(self._prompts["actor"], side=self._setup.side, **facts))
        if recovering:
            parts.append(self._prompts["recovery"])
        return "\n\n".join(parts)

    async def _run_steps(self, steps: Sequence[Step], offered: Sequence[Tool], *, one_move: bool) -> bool:
        """Runs a reply's calls in order, and says whether one timed out."""
        timed_out, moves_before = False, len(self.referee.game.moves)
        for position, step in enumerate(steps):
            if step.ran:
                await self.referee.follow(step.moved)
            elif timed_out:
                self._bench.answer(step, "Not run: an earlier call timed out.")
            elif one_move and len(self.referee.game.moves) > moves_before:
                self._bench.answer(step, "Not run: the recovery call allows one action.")
            elif problem := objection(step.call, position, offered):
                self._bench.answer(step, problem)
            else:
                await self._run(step)
            timed_out |= bool(step.ran and step.ran.output.timed_out)
            if self.referee.over:
                break
        return timed_out

    async def _run(self, step: Step) -> None:
        referee, call, seconds = self.referee, step.call, self._limits.actor_tool_seconds
        referee.expect(step.moved)
        match call.name:
            case tools.ACTOR_BASH.name:
                await self._bench.run(
                    step, lambda box, number: box.bash(number, argument(call, "command"), seconds)
                )
            case tools.PYTHON.name:
                await self._bench.run(step, partial(self._python, argument(call, "code")))
            case tools.GET_STATE.name:
                self._bench.answer(step, _text(referee.view()))
            case tools.GET_LEGAL_ACTIONS.name:
                self._bench.answer(step, _text(referee.game.legal_moves()))
            case _:
                verdict = await referee.submit(argument(call, self._context.preset.submit_parameter))
                self._bench.answer(
                    step, f"Error: {verdict.error}" if verdict.error else _text(verdict.result)
                )

    async def _python(self, code: str, sandbox: Sandbox, number: int) -> ToolOutput:
        referee, seconds = self.referee, self._limits.actor_tool_seconds
        before = list(referee.game.moves)
        output = await sandbox.python(number, code, seconds, before, referee.submit)
        if not await referee.catch_up():
            return output
        note = (
            "\n[This call was interrupted and run again. The moves that it made the first time stand, so "
            f"what it printed may be wrong. Played during it: {_text(referee.game.moves[len(before) :])}. "
            f"The state is: {_text(referee.view())}]"
        )
        return replace(output, text=output.text + note)

    async def _ends_in_journal(self) -> bool:
        """A game that is already decided needs no sandbox, and must not risk being discarded."""
        if not self._recorded.turns:
            return False
        rehearsal = Referee(self._context.environment.new_game(self._setup), None)
        await rehearsal.follow(self._recorded.moved())
        return rehearsal.over


def actor_request(context: Context, checkpoint: int, inventory: Files) -> SandboxRequest:
    """Still without a name."""
    board, imports = context.environment.board_code(), context.spec.sandbox.allow_imports
    return SandboxRequest("", "actor", checkpoint, inventory, board=board, allow_imports=imports)
