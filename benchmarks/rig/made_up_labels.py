"""Gives a made-up lineage labels, through the product's own recorder, with no engine or judge."""

from contextlib import closing
from pathlib import Path
from random import Random

from plasticity.api.diagnosis import DiagnosisSpec
from plasticity.diagnosis.selection import chosen_games, settled_judge
from plasticity.store.diagnoses.judge_recorder import DiagnosisRecorder
from plasticity.store.diagnoses.records import DecisionLabel, Failure, Verdict
from plasticity.store.locations import open_store
from plasticity.store.patient_store import PatientStore
from plasticity.store.reader import StoredLineage

TOOL = ["AR-0001"]


async def label_all(store: Path, name: str, judge: dict[str, str], random: Random) -> None:
    def label(ply: int, move: str) -> DecisionLabel:
        used = TOOL * (random.random() < 0.7)
        failure = Failure("recorded", "blunder", "It left a piece hanging. " * 5, "The engine's.", TOOL, used)
        return DecisionLabel(ply, move, [failure] * (random.random() < 0.25), TOOL, used)

    spec = DiagnosisSpec.model_validate({"judge": judge, "budget": {"maxUsd": 100}})
    with closing(PatientStore(open_store(str(store)))) as patient:
        lineage = StoredLineage.open(patient.store, name)
        recorder = DiagnosisRecorder(patient, lineage, settled_judge(spec, [], {}), 4000)
        await recorder.take_over(repriced=False)
        for game in chosen_games(lineage, spec):
            labels = [label(ply, move) for ply, move in list(enumerate(game.result.moves))[::2]]
            await recorder.finish(game.key, Verdict(labels, None, 0, 0))
