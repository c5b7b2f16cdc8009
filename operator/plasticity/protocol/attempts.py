"""Takes one game or reflection attempt to its record, through any number of lost sandboxes."""

import asyncio
from collections import Counter

from msgspec.structs import replace

from plasticity.episodes.interface import Episode
from plasticity.errors import Stalled
from plasticity.files import File, Files
from plasticity.games.interface import GameSetup, OpponentFailed
from plasticity.inventory.validation import protocol_files
from plasticity.learning.interface import Brief, Rejected
from plasticity.models.interface import ContextOverflow
from plasticity.money.budget import OutOfBudget
from plasticity.protocol import evidence
from plasticity.protocol.candidates import checked, citable_games
from plasticity.protocol.context import Context
from plasticity.protocol.setups import game_setup, setup_of
from plasticity.protocol.trials import Trials
from plasticity.sandbox.interface import SandboxLost, SandboxWrecked
from plasticity.session.interface import Session
from plasticity.session.templates import render_opening
from plasticity.session.workbench import CannotRebuild, LostInCall
from plasticity.store.decisions import reuse_in
from plasticity.store.events import Annotated, Discarded, ToolRan, Wrecked
from plasticity.store.records import EpisodeKey, Forfeit, GameResult, ReflectionResult
from plasticity.store.transcript import standing, trials_in

WRECKING_LOSSES = 3
"""A call under which the sandbox vanishes this often, with no outside cause, is what ends it."""
FRUITLESS_TRIES = 10
EXPLAINED_PER_TRY = 4
"""A loss with a known outside cause, such as an eviction, counts for less, but is not retried for ever."""
DISCARDS = 2
GAMES_READ_AT_ONCE = 16


async def run_episode(context: Context, key: EpisodeKey, inventory: Files) -> GameResult | ReflectionResult:
    losses: Counter[int] = Counter()
    failures: Counter[int] = Counter()
    discards, wrecks_sandbox = 0, False
    while True:
        try:
            if key.part == "reflection":
                return await _reflect(context, key, inventory, wrecks_sandbox)
            return await _play(context, key, inventory, wrecks_sandbox)
        except CannotRebuild as cause:
            if (discards := discards + 1) > DISCARDS:
                raise Stalled(
                    "CannotRebuild", f"{key.id} has begun again {DISCARDS} times, and now {cause}"
                ) from cause
            context.recorder.note(key, Discarded(str(cause)))
        except LostInCall:
            losses[at := _calls_run(context, key)] += 1
            wrecks_sandbox = losses[at] == WRECKING_LOSSES
        except (SandboxLost, OpponentFailed) as failure:
            at = _calls_run(context, key)
            explained = isinstance(failure, SandboxLost) and failure.explained
            failures[at] += 1 if explained else EXPLAINED_PER_TRY
            if failures[at] >= FRUITLESS_TRIES * EXPLAINED_PER_TRY:
                raise Stalled(type(failure).__name__, f"{key.id} cannot go on: {failure}") from failure
            await asyncio.sleep(0.05 * 2 ** (failures[at] // EXPLAINED_PER_TRY))


def _calls_run(context: Context, key: EpisodeKey) -> int:
    return sum(isinstance(event, ToolRan) for event in context.recorder.unfinished.get(key, ()))


async def _play(context: Context, key: EpisodeKey, inventory: Files, wrecks_sandbox: bool) -> GameResult:
    session, preset = context.session(key), context.episodes.preset
    digest, game = context.assignment(key)
    async with context.episodes.begin(
        session, setup_of(context.experiment, preset, game), inventory
    ) as episode:
        try:
            stopped = await _let_agent_play(context, session, episode, wrecks_sandbox)
            result = await episode.grade(stopped, digest)
        except (asyncio.CancelledError, OutOfBudget, Stalled):
            await episode.bench.close(for_now=True)
            raise
        finally:
            await episode.bench.close()
        if context.episodes.records_reuse:
            result = replace(result, reuse=reuse_in(session.events(), result, inventory))
        if fault := preset.score_fault(result.score):
            raise Stalled(
                "BadScore", f"{key.id} cannot be counted: {fault}. Mend {context.experiment.preset}."
            )
        if key.is_read:
            session.note(Annotated(await episode.feedback()))
    return result


async def _let_agent_play(
    context: Context, session: Session, episode: Episode, wrecks_sandbox: bool
) -> Forfeit | None:
    """An episode that is already decided gets no sandbox, so that it never risks being discarded."""
    if episode.over:
        return None
    for event in standing(session.events()):
        if isinstance(event, Wrecked):
            return event.cause
    try:
        if wrecks_sandbox:
            raise SandboxWrecked("sandbox-wrecked", "One call ended the sandbox each time that it was run.")
        await episode.start()
        return await context.agent.play(session, episode)
    except ContextOverflow:
        return "context-exhausted"
    except SandboxWrecked as wreck:
        session.note(Wrecked(wreck.cause))
        await context.recorder.flush()
        return wreck.cause


async def _reflect(
    context: Context, key: EpisodeKey, parent: Files, wrecks_sandbox: bool
) -> ReflectionResult:
    recorder, (training, rejected) = context.recorder, evidence.episodes_shown(context.experiment, key)
    accepted = error = None
    try:
        if wrecks_sandbox:
            raise Rejected("One call ended the sandbox each time that it was run.")
        accepted = await recorder.put_inventory(await _candidate(context, key, parent, training, rejected))
    except Rejected as rejection:
        error = str(rejection)
    await Trials(context, key, parent).finish()
    trials = trials_in(recorder.unfinished.get(key, ()))
    shown = {earlier.id: recorder.finished[earlier] for earlier in training + rejected}
    return ReflectionResult(
        key.number, recorder.head.checkpoints[key.checkpoint].inventory, shown, accepted, error, trials
    )


async def _candidate(
    context: Context, key: EpisodeKey, parent: Files, training: list[EpisodeKey], rejected: list[EpisodeKey]
) -> Files:
    """One that has passed every check, whichever method proposed it."""
    session, checkpoint = context.session(key), key.checkpoint
    first_game = game_setup(context.experiment, context.episodes.preset, checkpoint, "train", 0)
    feedback, latest_error = await _feedback(context, checkpoint, first_game, training, rejected)
    if context.method.tracks:
        protocol = protocol_files(parent, citable_games(context.experiment, key))
        protocol = {**protocol, **await context.episodes.loader(session, first_game)}
        feedback |= {f"protocol/{path}": file for path, file in protocol.items()}
    brief = Brief(parent, feedback, latest_error, Trials(context, key, parent))
    candidate = checked(context, key, await context.method.propose(session, brief), parent)
    if candidate != parent and (
        failure := await context.episodes.load_failure(session, first_game, candidate)
    ):
        raise Rejected(failure)
    return candidate


async def _feedback(
    context: Context,
    checkpoint: int,
    first_game: GameSetup,
    training: list[EpisodeKey],
    rejected: list[EpisodeKey],
) -> tuple[dict[str, File], str | None]:
    """The files that a method is shown, and why its latest attempt was rejected."""
    recorder, reading = context.recorder, asyncio.Semaphore(GAMES_READ_AT_ONCE)

    async def game_evidence(game: EpisodeKey) -> tuple[dict[str, object], Files]:
        async with reading:
            events = await recorder.finished_events(game)
            return await evidence.game_evidence(game.id, events, context.shelves.of(game), len(training))

    games = await asyncio.gather(*map(game_evidence, training))
    attempts = await asyncio.gather(*map(recorder.finished_events, rejected))
    feedback = {path: file for _, files in games for path, file in files.items()}
    turned_away = recorder.head.checkpoints[checkpoint].turned_away
    errors = [turned_away.get(at) or evidence.error_of(events) for at, events in enumerate(attempts, 1)]
    feedback |= evidence.retry_files(attempts, errors)
    if training:
        feedback |= evidence.summary_file(checkpoint, [row for row, _ in games])
    else:
        task = [render_opening(context.experiment, first_game), context.experiment.prompts.get("guide", "")]
        feedback["task.md"] = File("\n\n".join(task).encode())
    if context.episodes.preset.shows_earlier_inventories:
        earlier = {each.inventory: each.index for each in reversed(recorder.head.checkpoints[1:checkpoint])}
        feedback |= await evidence.earlier_inventories(earlier, recorder.inventory)
    return feedback, errors[-1] if errors else None
