"""Trial games: a method has this round's training games played again, with a candidate.

They show it no game that its feedback has not, so they can reach none that is yet to be held out.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from plasticity.files import File, Files
from plasticity.inventory.contents import digest
from plasticity.learning.interface import Outcomes, Rejected
from plasticity.protocol import evidence
from plasticity.protocol.candidates import checked
from plasticity.protocol.context import Context
from plasticity.store.events import Saved, Tried
from plasticity.store.records import EpisodeKey, TrialGame
from plasticity.store.transcript import trials_of


class Trials:
    """Of one reflection attempt. A game that the round has asked for before is found again."""

    def __init__(self, context: Context, key: EpisodeKey, parent: Files) -> None:
        self._context, self._key, self._parent = context, key, parent
        self._earlier = len(context.recorder.head.checkpoints[key.checkpoint].tried)
        self._by_start: defaultdict[int, set[int]] = defaultdict(set)

    @property
    def _handed(self) -> set[int]:
        """Since the program last began afresh."""
        events = self._context.recorder.unfinished.get(self._key, ())
        return self._by_start[sum(isinstance(event, Saved) and event.afresh for event in events)]

    @property
    def left(self) -> int:
        """It passes over those that are yet to be found again, so that a replay is told the same."""
        return self._context.experiment.trial_games - max(self._earlier, max(self._handed, default=-1) + 1)

    async def play(self, candidate: Files, games: Sequence[int]) -> Outcomes:
        context, recorder = self._context, self._context.recorder
        candidate = checked(context, self._key, candidate, self._parent)
        training = context.experiment.splits["train"].games
        if not all(0 <= game < training for game in games):
            raise Rejected(f"This round's training games are numbered from 0 to {training - 1}.")
        inventory = digest(candidate)
        numbers, new = self._numbers([TrialGame(inventory, game) for game in games])
        if new:
            await recorder.put_inventory(candidate)
            recorder.note(self._key, Tried(new))
        self._handed.update(numbers)
        keys = [EpisodeKey(self._key.checkpoint, "trial", number) for number in numbers]
        await self._wait_for(keys)
        rows: list[Mapping[str, Any]] = []
        feedback: dict[str, File] = {}
        for key, game in zip(keys, games, strict=True):
            events, shelf = await recorder.finished_events(key), context.shelves.of(key)
            row, files = await evidence.game_evidence(key.id, events, shelf, context.experiment.trial_games)
            rows.append(row | {"game": game})
            feedback |= {f"trials/{path.removeprefix('games/')}": file for path, file in files.items()}
        return Outcomes(evidence.mean_score(rows), rows, feedback)

    async def finish(self) -> None:
        """An attempt ends only after its games, also those that its program did not wait for."""
        await self._wait_for(
            [EpisodeKey(self._key.checkpoint, "trial", n) for n in range(len(self._asked()))]
        )

    def _asked(self) -> list[TrialGame]:
        return trials_of(self._context.recorder.head, self._context.recorder.unfinished)

    def _numbers(self, wanted: Sequence[TrialGame]) -> tuple[list[int], list[TrialGame]]:
        """Their numbers in the round, and those of them that it has yet to ask for."""
        asked, numbers, new = self._asked(), [], list[TrialGame]()
        unclaimed: dict[TrialGame, list[int]] = {}
        handed = self._handed
        for number, game in enumerate(asked):
            unclaimed.setdefault(game, []).extend([] if number in handed else [number])
        for game in wanted:
            if not (found := unclaimed.get(game)):
                new.append(game)
            numbers.append(found.pop(0) if found else len(asked) + len(new) - 1)
        if len(new) > (left := self._context.experiment.trial_games - len(asked)):
            raise Rejected(
                f"spec.reflection.trialGames leaves this round {left} trial games, not {len(new)}."
            )
        return numbers, new

    async def _wait_for(self, keys: Sequence[EpisodeKey]) -> None:
        context = self._context
        context.changed.set()
        while any(key not in context.recorder.finished for key in keys):
            context.episode_ended.clear()
            await context.episode_ended.wait()
