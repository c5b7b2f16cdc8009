"""Plasticity as rows, for `fit`, `compare`, the report and the Python API alike."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import plasticity_analysis as analysis
from plasticity.errors import BadInput
from plasticity.results.tables import Row, game_rows, identity, origin_in_words, origin_row, result_rows
from plasticity.results.together import Priced, Together, grouped
from plasticity_analysis import Curve, Fit, Interval, Unit
from plasticity_analysis.fits import COLUMNS
from plasticity_analysis.series import OWN_POINTS
from plasticity_analysis.tables import rows_of

KEPT_FITS = 512
_ABOUT = ("origin", "inherited_cost_usd", "model", "environment", "seed", "arm")


class FitOptions(NamedTuple):
    split: str | None = None
    unit: Unit = "usd"
    resamples: int = 1000
    seed: int = 0
    interval: Interval = "parametric"
    at: int | None = None


class Fitted(NamedTuple):
    curve: Curve
    fit: Fit | None
    """None where there is too little to fit. The row's status is then null, and its note says why."""
    row: Row


@contextmanager
def refusing_bad_tables(where: str = "") -> Iterator[None]:
    try:
        yield
    except analysis.AnalysisError as error:
        raise BadInput("InvalidTable", f"{where}: {error}" if where else str(error)) from None


@lru_cache(KEPT_FITS)
def _fit(pickled: bytes, resamples: int, seed: int, interval: Interval) -> Fit:
    """Kept by all that the curve holds, so that the view fits again only the lineages that have moved on."""
    return analysis.fit(pickle.loads(pickled), resamples=resamples, seed=seed, interval=interval)


@refusing_bad_tables()
def _fitted(curve: Curve, about: Row, options: FitOptions) -> Fitted:
    notes, found = list(curve.notes), None
    try:
        found = _fit(pickle.dumps(curve), options.resamples, options.seed, options.interval)
    except analysis.Unfittable as why:
        notes.append(str(why))
    row = (found.row() if found else {"lineage": curve.lineage} | dict.fromkeys(COLUMNS)) | {
        "p_average": analysis.average_plasticity(curve, options.at),
        "gain": analysis.early_to_late_gain(curve),
        "split": curve.split,
        "checkpoints": len(curve.checkpoints),
        "unit": curve.unit,
        "interval": options.interval if options.resamples else None,
        "prices": about.get("prices") if curve.unit == "usd" else None,
        "note": " ".join(notes) or None,
    }
    row |= {name: about.get(name) for name in _ABOUT}
    return Fitted(curve, found, row | {"forfeit_share": curve.forfeit_share})


def fit_file(path: str, games: str | None, scale: str | None, options: FitOptions) -> list[Fitted]:
    about: dict[str, Row] = {}
    with refusing_bad_tables(path):
        rows = analysis.read_csv(path)
        curves = analysis.curves(rows, split=options.split, unit=options.unit, scale=scale)
        for row in rows_of(rows):
            own = about.setdefault(row.text("lineage"), {})
            own |= {name: row.text(name) for name in ("model", "environment", "arm") if row.text(name)}
            own |= {"seed": int(seed)} if (seed := row.text("seed")[:20]).isdecimal() else {}
            own |= {cost: row.number(cost)} if row.text(cost := "inherited_cost_usd") else {}
    if games:
        with refusing_bad_tables(games):
            played = analysis.read_csv(games)
            curves = [analysis.with_games(curve, played) for curve in curves]
    return [_fitted(curve, about[curve.lineage], options) for curve in curves]


@refusing_bad_tables()
def fit_lineage(priced: Priced, options: FitOptions) -> Fitted:
    experiment = priced.experiment
    split = options.split or experiment.main_split
    # A row of no games stands in for a lineage that has finished nothing, which then has an empty curve.
    nothing = [{"lineage": experiment.name, "split": split, "games": 0}]
    rows = result_rows(priced.lineage, priced.prices) or nothing
    [curve] = analysis.curves(rows, split=split, unit=options.unit, scale=experiment.scale, finished=True)
    notes = curve.notes
    if priced.lineage.head.state != "complete":
        unfinished = "It is not complete, so its unfinished checkpoints are left out."
        notes = (unfinished, *(each for each in notes if each == OWN_POINTS))
    curve = replace(curve, notes=tuple(filter(None, (origin_in_words(experiment), *notes))))
    if options.interval == "games":
        curve = analysis.with_games(curve, game_rows(priced.lineage))
    about = {"prices": priced.source, "arm": (place := experiment.place) and place.arm}
    return _fitted(curve, about | origin_row(experiment) | identity(experiment), options)


@refusing_bad_tables()
def combined(group: Sequence[Priced], fits: Sequence[Fitted], options: FitOptions) -> Fitted:
    """One model's curve over the games of `group`, whose own curves are among `fits`."""
    curves, model = {each.curve.lineage: each.curve for each in fits}, group[0].experiment.model_label
    tasks = grouped(group, lambda priced: priced.experiment.task)
    presets = {own[0].experiment.task: [curves[each.name] for each in own] for own in tasks}
    about = {"prices": group[0].source, "model": model, "environment": ", ".join(presets)}
    return _fitted(analysis.combine_presets(f"{model}, combined", presets), about, options)


def pooled(together: Together, fits: Sequence[Fitted], resamples: int = 1000, seed: int = 0) -> list[Row]:
    """A row for each group of replicates of which two or more could be fitted."""
    by_name = {each.curve.lineage: each for each in fits}
    return _pooled([[by_name[each.name] for each in group] for group in together.replicates], resamples, seed)


def pooled_arms(fits: Sequence[Fitted], resamples: int, seed: int) -> list[Row]:
    """Likewise for a file, whose replicates are the lineages of one arm and environment."""
    in_arms = (each for each in fits if each.row["arm"])
    return _pooled(grouped(in_arms, lambda each: (each.row["arm"], each.row["environment"])), resamples, seed)


@refusing_bad_tables()
def _pooled(groups: Sequence[Sequence[Fitted]], resamples: int, seed: int) -> list[Row]:
    rows = []
    for group in groups:
        if len(found := [each.fit for each in group if each.fit]) > 1:
            shared = {name: group[0].row[name] for name in ("split", "unit", "prices", *_ABOUT[:4], "arm")}
            with suppress(analysis.Unfittable):  # They have too few checkpoints in common.
                row = analysis.pool_replicates(found, resamples=resamples, seed=seed)
                # The columns of release 0.1.0 keep their places.
                later = {name: row.pop(name) for name in ("status", "p_value", "checkpoints")}
                rows.append(row | shared | later)
    return rows
