"""What a reflection is shown. It is made from the transcripts handed in, and from nothing else."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from plasticity.files import File, Files
from plasticity.protocol.session_files import session_files
from plasticity.sandbox.interface import Shelf
from plasticity.store.events import Event
from plasticity.store.records import EpisodeKey, Experiment, GameResult, ReflectionResult
from plasticity.store.transcript import (
    Transcript,
    annotations_in,
    printed_in,
    result_in,
    transcript_of,
    turn_row,
)

EVIDENCE_BYTES = 64 << 20
"""Shared equally among the games' traces and session files, so that one game cannot crowd out the rest."""
FILE_OVERHEAD = 4096


def episodes_shown(experiment: Experiment, key: EpisodeKey) -> tuple[list[EpisodeKey], list[EpisodeKey]]:
    """The training games and the earlier attempts that a reflection attempt may see."""
    games = range(experiment.splits["train"].games if experiment.shows_games else 0)
    return (
        [EpisodeKey(key.checkpoint, "train", index) for index in games],
        [EpisodeKey(key.checkpoint, "reflection", attempt) for attempt in range(1, key.number)],
    )


async def game_evidence(
    game_id: str, events: Sequence[Event], shelf: Shelf, games: int
) -> tuple[dict[str, Any], dict[str, File]]:
    """A training game's row of the summary, and its files."""
    result = result_in(events)
    if not isinstance(result, GameResult) or result.setup.split != "train":
        raise ValueError(f"{game_id} is not a training game")
    setup, transcript, share = result.setup, transcript_of(events), EVIDENCE_BYTES // games
    row = {"id": game_id, "score": result.score, "side": setup.side, "level": setup.level}
    row |= {"ending": result.ending, "forfeit": result.forfeit, "model_calls": len(transcript.turns)}
    row |= result.details | ({"task": result.task} if result.task else {})
    row |= {} if result.graded else {"score": None}
    trace = _trace(transcript, share * 7 // 8)
    session, left_out = await session_files(transcript.changes(), shelf, share - len(trace.data))
    output = dict(printed_in(events)).get("program")
    files = {
        "game.json": _json(row | {"moves": result.moves, "session_files_left_out": left_out}),
        "feedback.jsonl": File(b"".join(map(_line, annotations_in(events) or ()))),
        "trace.jsonl": trace,
        **({"output.txt": File(output.encode())} if output is not None else {}),
        **{f"session/{path}": file for path, file in session.items()},
    }
    return row, {f"games/{game_id}/{path}": file for path, file in files.items()}


def mean_score(rows: Sequence[Mapping[str, Any]]) -> float | None:
    scores = [row["score"] for row in rows if row["score"] is not None]
    return sum(scores) / len(scores) if scores else None


def summary_file(checkpoint: int, rows: Sequence[Mapping[str, Any]]) -> dict[str, File]:
    return {"summary.json": _json({"checkpoint": checkpoint, "mean_score": mean_score(rows), "games": rows})}


async def earlier_inventories(
    checkpoints: Mapping[str, int], read: Callable[[str], Awaitable[Files]]
) -> dict[str, File]:
    """By digest, the checkpoint that first had each. The latest go in first, while there is room."""
    files: dict[str, File] = {}
    room, left_out = EVIDENCE_BYTES, []
    for digest, index in sorted(checkpoints.items(), key=lambda each: -each[1]):
        inventory = await read(digest) if room >= 0 else {}
        room -= sum(len(file.data) + FILE_OVERHEAD for file in inventory.values())
        if room < 0:
            left_out.append(index)
        else:
            files |= {
                f"earlier_inventories/checkpoint_{index:03d}/{path}": file for path, file in inventory.items()
            }
    return files | ({"earlier_inventories/left_out.json": _json(left_out)} if left_out else {})


def error_of(events: Sequence[Event]) -> str:
    result = result_in(events)
    assert isinstance(result, ReflectionResult)
    return result.error or ""


def retry_files(attempts: Sequence[Sequence[Event]], errors: Sequence[str]) -> dict[str, File]:
    files, history = {}, []
    for attempt, (events, error) in enumerate(zip(attempts, errors, strict=True), 1):
        log = f"reflection_attempts/attempt_{attempt}.jsonl"
        files[log] = _trace(transcript_of(events), EVIDENCE_BYTES // 16)
        history.append({"attempt": attempt, "error": error, "log": log})
    return files | {"reflection_retry_history.json": _json(history)} if history else {}


def _trace(transcript: Transcript, room: int) -> File:
    """A line for each model call."""
    lines = []
    for number, turn in enumerate(transcript.turns, 1):
        line = _line(turn_row(number, turn))
        if len(line) > room:
            line = _line({"call": number, "left_out": "too large"})
        room -= len(line)
        lines.append(line)
    return File(b"".join(lines))


def _line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"


def _json(value: object) -> File:
    return File(json.dumps(value, indent=1).encode() + b"\n")
