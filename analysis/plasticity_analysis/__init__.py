"""Plasticity from tables: any iterable of row mappings, or a pandas DataFrame.

    [curve] = curves(rows, split="id", unit="usd")   # lineage, checkpoint, learning_cost_usd, games, score
    result = fit(curve, resamples=1000, seed=0)

- `curves` gives a `Curve` for each lineage: `checkpoints`, and arrays of `cost`, `games` and `score`.
  `unit="tokens"` reads `learning_tokens`. NetHack's scores come out `normalised`, and other raw points as
  they are: `curve.scale` says which.
- `fit` gives a `Fit`: `status`, `p_sat`, `p_to_date`, `plasticity` (whichever of those two applies), `s0`,
  `a`, `c50`, `h`, `c_star`, `p_value`, `ci_low`, `ci_high`, `outcomes`, `predict(costs)`, `band(costs)` and
  `row()`. Rates are in points per $1,000, or per million tokens.
- `fit(with_games(curve, game_rows), interval="games")` resamples games.
- `combine(name, [[hard, easy], [go], [hex]])` gives the combined curve, which `fit` takes like any other.
- `compare_scores(first_games, other_games)` and `compare_plasticity(first_fit, other_fit)` give a
  `Difference`: `first`, `other`, `difference`, `ci_low`, `ci_high` and `notes`.
- `compare_arms(rows)` gives a row for each arm of a study against the first; rows also need `arm`, and
  `replicate` or `seed` to be paired. `contrasts(rows)` gives the same with a `sentence` and `notes`.
- `pool_replicates(fits)` gives a row for their mean curve, with an interval across lineages.
- `average_plasticity(curve, checkpoint)` and `early_to_late_gain(curve)` need no fit.
- `reuse_rates(rows, by="phase")` and `reuse_against_gain(rows, results)` take `plasticity labels`' rows.
- `read_csv(path)` gives the rows of a file, and `simulate` says what a number of games can show.
- A bad table raises `AnalysisError`. A sound curve with too few checkpoints or no cost raises its subclass
  `Unfittable`.

This package reads no store. `plasticity.open(store).lineage(name).results()` gives rows that it takes.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from plasticity_analysis.arms import compare_arms as compare_arms
    from plasticity_analysis.arms import contrasts as contrasts
    from plasticity_analysis.combined_curve import combine as combine
    from plasticity_analysis.combined_curve import combine_presets as combine_presets
    from plasticity_analysis.csv_files import read_csv as read_csv
    from plasticity_analysis.curve import Curve as Curve
    from plasticity_analysis.curve import curves as curves
    from plasticity_analysis.curve import normalised as normalised
    from plasticity_analysis.differences import Difference as Difference
    from plasticity_analysis.differences import ScoreDifference as ScoreDifference
    from plasticity_analysis.differences import compare_plasticity as compare_plasticity
    from plasticity_analysis.differences import compare_scores as compare_scores
    from plasticity_analysis.errors import AnalysisError as AnalysisError
    from plasticity_analysis.errors import Unfittable as Unfittable
    from plasticity_analysis.fits import Fit as Fit
    from plasticity_analysis.fits import Interval as Interval
    from plasticity_analysis.fits import fit as fit
    from plasticity_analysis.gains import average_plasticity as average_plasticity
    from plasticity_analysis.gains import early_to_late_gain as early_to_late_gain
    from plasticity_analysis.games import with_games as with_games
    from plasticity_analysis.replicates import pool_replicates as pool_replicates
    from plasticity_analysis.reuse import Grouping as Grouping
    from plasticity_analysis.reuse import coverage_in_words as coverage_in_words
    from plasticity_analysis.reuse import reuse_against_gain as reuse_against_gain
    from plasticity_analysis.reuse import reuse_rates as reuse_rates
    from plasticity_analysis.saturation import Status as Status
    from plasticity_analysis.series import Scale as Scale
    from plasticity_analysis.series import Unit as Unit
    from plasticity_analysis.simulation import Power as Power
    from plasticity_analysis.simulation import simulate as simulate
    from plasticity_analysis.tables import Table as Table
    from plasticity_analysis.verdicts import Contrast as Contrast

# Each is loaded when first used, as the operator compares arms in an image that has no NumPy.
_HOMES = {
    "arms": "compare_arms contrasts",
    "combined_curve": "combine combine_presets",
    "csv_files": "read_csv",
    "curve": "Curve curves normalised",
    "differences": "Difference ScoreDifference compare_plasticity compare_scores",
    "errors": "AnalysisError Unfittable",
    "fits": "Fit Interval fit",
    "gains": "average_plasticity early_to_late_gain",
    "games": "with_games",
    "replicates": "pool_replicates",
    "reuse": "Grouping coverage_in_words reuse_against_gain reuse_rates",
    "saturation": "Status",
    "series": "Scale Unit",
    "simulation": "Power simulate",
    "tables": "Table",
    "verdicts": "Contrast",
}

if not TYPE_CHECKING:
    __all__ = sorted(" ".join(_HOMES.values()).split())

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
