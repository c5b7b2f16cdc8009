"""Packs one game or reflection for the viewer. Boards are replayed by the browser, when they are opened."""

import asyncio
from collections.abc import Sequence, Set
from dataclasses import dataclass
from itertools import accumulate

from msgspec.structs import asdict

from plasticity.errors import BadInput
from plasticity.excerpts import shortened, thinned
from plasticity.games.interface import Display, GameSetup, IllegalMove, Mark, OpponentFailed, Outcome, Played
from plasticity.protocol.presets import preset_of
from plasticity.results.report.calls import arguments_of, call_rows, mishaps, outputs
from plasticity.results.report.detail import Detail
from plasticity.results.report.inventories import runs_tool
from plasticity.results.report.labels import ReviewedMarks
from plasticity.results.report.listing import episode_row
from plasticity.results.tables import Row
from plasticity.store.events import Event
from plasticity.store.layout import Head
from plasticity.store.reader import StoredLineage
from plasticity.store.records import EpisodeKey, GameResult
from plasticity.store.transcript import Transcript, annotations_in, result_in, standing, transcript_of
from plasticity_analysis.report import pack

LEAST_STOPS, MOST_STOPS = 20, 400
"""Positions on the slider of a game that the browser cannot replay."""
CHARACTERS_PER_STOP = 200
MOVE_CHARACTERS = 80


@dataclass(frozen=True)
class PackedGame:
    data: str
    export: str
    counts: Row
    """Further columns for its row."""


def display_of(lineage: StoredLineage) -> tuple[Display, str | None]:
    """Where its environment is not here, the plain one and a caution."""
    try:
        return preset_of(lineage).environment().display(), None
    except BadInput as problem:
        return Display(), f"Games are shown as plain lists of moves. {problem}"


def pack_episode(
    head: Head,
    key: EpisodeKey,
    events: Sequence[Event],
    display: Display,
    detail: Detail,
    reviewed: ReviewedMarks,
    tools: Set[str] = frozenset(),
    setup: GameSetup | None = None,
) -> PackedGame:
    """`tools` are the names by which a command would run one of the inventory's.

    `setup` is for drawing a game that has not ended.
    """
    experiment, transcript = head.experiment, transcript_of(events)
    title = f"{experiment.name}/{key.id}"
    result = ended if isinstance(ended := result_in(events), GameResult) else None
    setup = result.setup if result else setup
    opening = display.opening(setup) if setup else ()
    played = result.moves if result else [*opening, *(one for each in transcript.moved for one in each.moves)]
    found = _marks(key, standing(events), display, reviewed) if result else []
    marks = [{"ply": ply, **asdict(mark)} for ply, mark in found or ()]
    marked = [mark["ply"] for mark in marks]

    moves, stops = played, list(range(len(played) + 1))
    if display.needs_screens or not display.script:
        affordable = max(LEAST_STOPS, min(MOST_STOPS, detail.characters // CHARACTERS_PER_STOP))
        most = MOST_STOPS if detail.screens else affordable
        stops = thinned(len(stops), most, {ply + 1 for ply in marked})
        moves = [shortened(played[stop - 1], MOVE_CHARACTERS) for stop in stops[1:]]
    shown_marks = [mark for mark in marks if mark["ply"] + 1 in stops]
    terms = experiment.terms(key.role)
    game: Row = {
        "row": episode_row(head, key, events),
        "model": experiment.model_label if terms.role == "actor" else terms.model,
        "environment": experiment.task,
        "has_board": display.shows_moves and bool(played or (setup and display.script)),
        "side": setup and setup.side,
        "details": result.details if result else {},
        "stops": stops,
        "moves": moves,
        "marks": shown_marks,
        "more_marks": len(marks) - len(shown_marks),
        "reviewed": found is not None,
        "calls": call_rows(transcript, len(played), marked, detail.characters),
        "call_count": len(transcript.turns),
        "mishaps": mishaps(events),
        "outputs": outputs(events, max(detail.characters // 4, CHARACTERS_PER_STOP)),
    }

    if result:
        outcome = Outcome(result.score, result.ending, result.details)
        whole = Played(title, experiment.model_label, result.setup, played, outcome, result.forfeit)
        game |= {"export": display.export(whole), "export_suffix": display.export_suffix}
    if display.needs_screens and result:
        game |= _screens(display, result, transcript, stops) if detail.screens else _unreplayed(title)
    elif (display.needs_screens and setup) or (display.script and played and not setup):
        game["undrawn"] = "It is drawn once it has ended."
    commands = [arguments_of(step) for step in transcript.steps() if step.call.name.lower() == "bash"]
    counts = {
        "marked_errors": None if found is None else sum(mark["severity"] == "error" for mark in marks),
        "shell_commands": len(commands),
        "tool_commands": sum(runs_tool(command, tools) for command in commands),
    }
    return PackedGame(pack(game), game.get("export", ""), counts)


def _marks(
    key: EpisodeKey, events: Sequence[Event], display: Display, reviewed: ReviewedMarks
) -> list[tuple[int, Mark]] | None:
    feedback = annotations_in(events)
    if feedback is None:
        return reviewed(key)
    return [(row["ply"], mark) for row in feedback if (mark := display.mark(row))]


def _screens(display: Display, result: GameResult, transcript: Transcript, stops: Sequence[int]) -> Row:
    try:
        screens = asyncio.run(display.screens(result.setup.seed, result.moves, stops))
    except (BadInput, IllegalMove, OpponentFailed) as problem:
        return {"undrawn": f"Its screens are left out, because it could not be replayed: {problem}"}
    counts = accumulate(len(moved.moves) for moved in transcript.moved)
    recorded = {count: moved.fingerprint for count, moved in zip(counts, transcript.moved, strict=True)}
    if any(recorded.get(stop, found) != found for stop, (found, _) in zip(stops, screens, strict=True)):
        return {"undrawn": "Its screens are left out, because the replay differed from the record."}
    return {"screens": [screen for _, screen in screens]}


def _unreplayed(title: str) -> Row:
    return {"undrawn": f"Its screens are left out to keep this file small. Build it with --full {title}."}
