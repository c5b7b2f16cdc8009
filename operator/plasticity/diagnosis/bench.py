"""Takes one game from its record to its verdict. Whatever the journal holds is read back, not paid again."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import convert, to_builtins
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt

from plasticity.diagnosis.cases import Case
from plasticity.diagnosis.stages import Labelling
from plasticity.errors import Stalled
from plasticity.games.interface import OpponentFailed
from plasticity.games.reviewer import MoveReview, Reviewer
from plasticity.models.interface import Reply, Request
from plasticity.money.caller import Caller
from plasticity.store.diagnoses.judge_recorder import DiagnosisRecorder
from plasticity.store.diagnoses.records import Judge, Verdict
from plasticity.store.events import Annotated, Event, Replied
from plasticity.store.patient_store import PatientStore
from plasticity.store.reader import StoredLineage
from plasticity.store.records import EpisodeRecord
from plasticity.store.transcript import annotations_in

ENGINE_TRIES = 3


def journalled(events: Sequence[Event]) -> tuple[list[MoveReview] | None, dict[str, Reply]]:
    """The engine's evidence, and the judge's replies by the names of their calls."""
    rows = next((event.rows for event in events if isinstance(event, Annotated)), None)
    replies = {each.prompt: each.reply for each in events if isinstance(each, Replied) and not each.set_aside}
    return None if rows is None else convert(rows, list[MoveReview]), replies


@dataclass(frozen=True)
class Bench:
    store: PatientStore
    lineage: StoredLineage
    judge: Judge
    reviewer: Reviewer
    recorder: DiagnosisRecorder
    caller: Caller

    async def label(self, game: EpisodeRecord) -> Verdict:
        case = await self.store.do(lambda: Case.read(self.lineage, game))
        reviews, replies = journalled(self.recorder.unfinished.get(game.key, ()))
        if reviews is None:
            reviews = await self._review(case)
            self.recorder.note(game.key, Annotated(to_builtins(reviews)))

        async def ask(name: str, request: Request) -> Reply:
            return replies.get(name) or (await self.caller.call(game.key, request, noted_as=name)).reply

        verdict = await Labelling(self.judge, self.reviewer.rules, case, reviews, ask).verdict()
        finishing = asyncio.create_task(self.recorder.finish(game.key, verdict))
        try:
            await asyncio.shield(finishing)
        finally:
            await finishing  # A pause waits for this write, so that the last count is the store's.
        return verdict

    async def _review(self, case: Case) -> list[MoveReview]:
        feedback = annotations_in(case.events)
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(OpponentFailed), stop=stop_after_attempt(ENGINE_TRIES), reraise=True
        )
        try:
            return await retrying(self.reviewer.review, case.result.setup, case.result.moves, feedback)
        except OpponentFailed as error:
            raise Stalled("OpponentFailed", f"The reviewing engine keeps failing: {error}") from error
