"""A Study's Report page costs what it shows."""

import asyncio

import pytest

import plasticity_analysis
from plasticity.results import fits
from plasticity.results.report.assembly import gather
from plasticity.results.together import Together
from plasticity.store.locations import open_store
from plasticity.store.studies import lineages_named
from plasticity.web.reports import Reports
from plasticity.web.site import Site
from tests.report.studies import record_member, write_studies


@pytest.fixture
def made(monkeypatch):
    """The lineage, unit and resamples of each fit."""
    made, fit = [], plasticity_analysis.fit

    def counted(curve, **options):
        made.append((curve.lineage, curve.unit, options["resamples"]))
        return fit(curve, **options)

    fits._fit.cache_clear()
    monkeypatch.setattr(plasticity_analysis, "fit", counted)
    return made


def test_only_what_has_changed_is_fitted_again_and_only_what_is_shown_is_resampled(tmp_path, made):
    def record(arm, scores):
        asyncio.run(record_member(tmp_path / "runs", "s", ["a", "b"], arm, 1, scores, rounds=4))

    def gathered(studies=("s",), **options):
        made.clear()
        together = Together(lineages_named(open_store(str(tmp_path / "runs")), "s"))
        return gather(together, studies=studies, **options)[0].tables["fits"]

    record("a", [0.1, 0.5, 0.8, 0.9, 0.9])
    gathered(for_files=False)
    assert made == [("s-a-1", "usd", 1000), ("s-a-1", "tokens", 0)]
    record("b", [0.1, 0.2, 0.3, 0.6, 0.7])
    shown = gathered(for_files=False)
    assert made == [("s-b-1", "usd", 1000), ("s-b-1", "tokens", 0)]

    fits._fit.cache_clear()
    whole = gathered()
    assert all(row["ci_high"] for row in whole) and len(made) == 4
    unshown = dict.fromkeys(["ci_low", "ci_high", "interval"])
    assert shown == [row | unshown if row["unit"] == "tokens" else row for row in whole]
    # Outside its Study a lineage has a band in both units.
    assert [row["ci_high"] for row in gathered((), for_files=False)] == [row["ci_high"] for row in whole]


def test_the_verdict_is_shown_while_the_rest_is_drawn(tmp_path, monkeypatch):
    asyncio.run(write_studies(tmp_path))
    monkeypatch.setattr(Reports, "of", lambda *_: None)
    page = Site(open_store(str(tmp_path)), None, ()).report("trial").body.decode()
    assert page.index("new learns more than old") < page.index("Fitting the curves")
