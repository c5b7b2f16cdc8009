"""Writes made-up lineages through the product's own recorder, with no sandbox, engine or model."""

import asyncio
import json
from dataclasses import dataclass, field
from decimal import Decimal

import chess
from msgspec.structs import replace

from plasticity.api.lineage import Lineage
from plasticity.episodes.catalog import episodes_of
from plasticity.files import File
from plasticity.games.catalog import find_preset
from plasticity.games.chess import rules
from plasticity.inventory.contents import empty_inventory
from plasticity.models.interface import Reply, ToolCall, Usage
from plasticity.protocol.experiment import freeze
from plasticity.protocol.gate import add_record
from plasticity.protocol.setups import game_setup
from plasticity.sandbox.interface import ToolOutput
from plasticity.store.events import Annotated, CallSent, Moved, Replied, ToolRan
from plasticity.store.locations import open_store
from plasticity.store.patient_store import PatientStore
from plasticity.store.recorder import Recorder
from plasticity.store.records import EpisodeKey, GameResult, ReflectionResult

USAGE = Usage(input=20_000, output=4_000)


@dataclass
class Said:
    """One model call, with one tool call."""

    moves: list[str]
    command: str = "play"
    output: str = "ok"
    text: str = ""
    fingerprints: list[str] | None = None
    reasoning: str = ""
    answered: bool = False
    """Its first move alone is the actor's."""


@dataclass
class MadeUpGame:
    calls: list[Said]
    score: float | None = 0
    """None if it is ungraded."""
    forfeit: str | None = None
    feedback: list[dict] | None = None
    details: dict = field(default_factory=dict)
    opening: list[str] = field(default_factory=list)
    events: list = field(default_factory=list)
    """Noted after its calls."""


def random_chess(random, plies):
    board, moves = chess.Board(), []
    while len(moves) < plies and not rules.ending(board):
        moves.append(board.san_and_push(random.choice(list(board.legal_moves))))
    return moves


def inventory_of(
    texts,
    description="Searches two moves ahead.",
    mode="Leaves pieces hanging.",
    games=("checkpoint_000_train_000",),
):
    modes = [
        {
            "id": "FM-0001",
            "description": mode,
            "status": "active",
            "trajectory_ids": list(games),
        }
    ]
    artifact = {"id": "AR-0001", "description": description, "kind": "tool", "paths": list(texts)}
    artifact |= {"entrypoints": [], "failure_mode_ids": ["FM-0001"], "status": "active"}
    tracking = {
        f"tracking/{name}.json": json.dumps({"schema_version": f"{name}.v1", name: entries}, indent=1)
        for name, entries in {"failure_modes": modes, "artifacts": [artifact]}.items()
    }
    return {path: File(text.encode()) for path, text in (texts | tracking).items()}


def priced_model(name, price=5):
    return {
        "provider": "openai-compatible",
        "name": name,
        "baseUrl": "http://127.0.0.1/v1",
        "maxOutputTokens": 8000,
        "prices": {"input": price, "output": 5 * price},
    }


async def record_lineage(
    store,
    name,
    preset_name,
    games,
    play,
    reflect=None,
    *,
    rounds=0,
    model=None,
    upto=None,
    more=None,
    start=None,
):
    """`await play(key, setup)` gives a `MadeUpGame`, or None to leave it unplayed.

    `reflect(checkpoint)` gives each attempt's outcome: why it was rejected, or its files.
    `more` is added to the spec. `start` is a fork's `Origin` and its first files.
    """
    splits = {split: {"games": games.get(split, 0)} for split in ("train", "id", "ood")}
    spec = {"model": model or priced_model("made-up"), "rounds": rounds, "budget": {"maxUsd": 10_000}}
    spec |= more or {}
    manifest = {"apiVersion": "plasticity.dev/v1alpha1", "kind": "Lineage", "metadata": {"name": name}}
    lineage = Lineage.model_validate(
        manifest | {"spec": spec | {"environment": {"preset": preset_name, **splits}}}
    )
    preset, patient = find_preset(preset_name), PatientStore(open_store(str(store)))
    experiment = freeze(lineage, episodes_of(preset), {"made-up": "1"})
    recorder = Recorder(patient, name, None, add_record)

    async def settle(_):
        return (replace(experiment, origin=start[0]), start[1]) if start else (experiment, empty_inventory())

    await recorder.take_over(settle, rounds)

    async def record_game(key):
        setup = game_setup(experiment, preset, key.checkpoint, key.part, key.number)
        if (game := await play(key, setup)) is None:
            return
        for said in game.calls:
            _note_call(recorder, key, said)
        for event in game.events:
            recorder.note(key, event)
        if game.feedback is not None:
            recorder.note(key, Annotated(game.feedback))
        moves = game.opening + [move for said in game.calls for move in said.moves]
        ending, inventory = "forfeit" if game.forfeit else "made up", recorder.head.checkpoints[-1].inventory
        result = GameResult(setup, inventory, game.score or 0, ending, game.forfeit, moves, game.details)
        await recorder.finish(key, replace(result, graded=game.score is not None))

    last = rounds if upto is None else upto
    for checkpoint in range(last + 1):
        keys = [
            EpisodeKey(checkpoint, split, index) for split, count in games.items() for index in range(count)
        ]
        await asyncio.gather(*map(record_game, keys))
        for attempt, outcome in enumerate(reflect(checkpoint) if checkpoint < last else [], 1):
            key, parent = (
                EpisodeKey(checkpoint, "reflection", attempt),
                recorder.head.checkpoints[-1].inventory,
            )
            _note_call(recorder, key, Said([]))
            accepted = None if isinstance(outcome, str) else await recorder.put_inventory(outcome)
            await recorder.finish(
                key, ReflectionResult(attempt, parent, {}, accepted, None if accepted else outcome)
            )
        await recorder.save()
    recorder.head.state = "complete" if upto is None else "budget"
    await recorder.save()
    await recorder.release()
    patient.close()


def _note_call(recorder, key, said):
    experiment = recorder.head.experiment
    call = ToolCall("call", "bash", {"command": said.command})
    reply = Reply(experiment.spec.model.name, USAGE, said.text, calls=(call,), reasoning=said.reasoning)
    recorder.note(key, CallSent(0, Decimal(1)))
    recorder.note(key, Replied("Your move.", reply, experiment.prices.cost(USAGE)))
    submitted = [said.moves] if said.answered else [[move] for move in said.moves]
    for moves, fingerprint in zip(submitted, said.fingerprints or [""] * len(submitted), strict=True):
        recorder.note(key, Moved(moves, fingerprint))
    recorder.note(key, ToolRan(ToolOutput(said.output)))
