"""A Study or a lineage at a glance: its state, money, curves and verdict."""

from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal

from plasticity.errors import Stalled
from plasticity.results.studies import StudyResults
from plasticity.results.tables import Row
from plasticity.results.together import Together, grouped
from plasticity.store.studies import belongs
from plasticity.web.roster import Standing
from plasticity_analysis.report.blocks import COLOURS

_NO_ROUNDS = "These arms never reflect. The report compares their scores."


class Cards:
    def __init__(self, prices: str | None) -> None:
        self._prices = prices
        self._verdicts: dict[str, tuple[object, list[str]]] = {}

    def of(self, name: str, own: Sequence[Standing], unread: Mapping[str, Stalled]) -> Row:
        """Of a Study's lineages, or of the lineage of that name."""
        places = [each.place for each in own if each.place and each.name != name]
        arms = list(dict.fromkeys(arm for place in places for arm in place.arms))
        least = max((len(arms) * place.environments * place.replicates.min for place in places), default=0)
        waiting = max(0, least - len(own))
        tasks = grouped((each for each in own if each.lineage.head.rounds), _task)
        legend = {_arm(each) if places else name: each for each in own}
        return {
            "name": name,
            "states": Counter(each.state for each in own) + Counter(waiting=waiting),
            "is_study": bool(places),
            "study": None if places or not own[0].place else own[0].place.name,
            "played": sum(each.played for each in own),
            "planned": sum(each.planned for each in own) * (len(own) + waiting) // len(own),
            "forfeits": sum(each.forfeits for each in own),
            "score": own[0].curve[-1]["score"] if own[0].curve and not places else None,
            "spend": sum(each.spend for each in own),
            "forecast": _forecast(own, len(arms) * places[0].environments if places else 1, least),
            "legend": [
                (arm, each.lineage.head.experiment.model_label, _colour(each)) for arm, each in legend.items()
            ],
            "charts": {_task(members[0]): chart(members) for members in tasks},
            "verdicts": self._verdict(name, own, unread) if places else [],
        }

    def _verdict(self, name: str, own: Sequence[Standing], unread: Mapping[str, Stalled]) -> list[str]:
        if lost := [other for other, problem in unread.items() if belongs(other, problem, name)]:
            return [f"No verdict, and these totals are short: {', '.join(lost)} cannot be read."]
        stage = [each.stage for each in own]
        if name not in self._verdicts or self._verdicts[name][0] != stage:
            try:
                study = StudyResults(Together([each.lineage for each in own], self._prices))
                billed = {each.name: each.results for each in own}
                found = study.contrasts(billed=billed) if study.learns else None
                said = [_NO_ROUNDS] if found is None else [each.sentence for each in found]
            except Stalled as problem:
                said = [f"No verdict: {problem}"]
            self._verdicts[name] = stage, said
        return self._verdicts[name][1]


def _task(standing: Standing) -> str:
    return standing.lineage.head.experiment.task


def _arm(standing: Standing) -> str:
    return standing.place.arm if standing.place else ""


def _colour(standing: Standing) -> str:
    return COLOURS[standing.place.arms.index(standing.place.arm) % len(COLOURS) if standing.place else 0]


def _forecast(own: Sequence[Standing], cells: int, least: int) -> Decimal | None:
    """A replicate that is yet to begin is taken to cost what its arm's others do in that environment."""
    groups = grouped(own, lambda each: each.place and (each.place.arm, each.place.environment))
    total = Decimal(0)
    for group in groups:
        if not (known := [each.forecast for each in group if each.forecast is not None]):
            return None
        total += sum(known) * max(len(group), least // cells) / Decimal(len(known))
    return total if len(groups) >= cells else None


def chart(own: Sequence[Standing]) -> Row:
    """Score against learning cost as billed, or against checkpoints if a model is free."""
    rows, experiment = [row for each in own for row in each.curve], own[0].lineage.head.experiment
    is_free = any(row["checkpoint"] and not row["learning_cost_usd"] for row in rows)
    along = "checkpoint" if is_free else "learning_cost_usd"
    scores = [row["score"] for row in rows] if experiment.raw_scores else [100]
    right, bottom, top = max([0, *(float(row[along]) for row in rows)]), min([0, *scores]), max([1, *scores])

    def point(row: Row) -> str:
        return (
            f"{100 * float(row[along]) / (right or 1):.1f},{100 * (top - row['score']) / (top - bottom):.1f}"
        )

    lines = [(_colour(each), [point(row) for row in each.curve]) for each in own if each.curve]
    split = "Held-out" if experiment.main_split == "id" else "Training"
    return {"lines": lines, "right": right, "bottom": bottom, "top": top, "is_free": is_free, "split": split}
