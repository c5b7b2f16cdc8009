"""A Study's Report page costs what it shows."""

import asyncio
import threading

import pytest

import plasticity_analysis
from plasticity.results import fits
from plasticity.results.report.assembly import gather
from plasticity.results.together import Together
from plasticity.store.locations import open_store
from plasticity.store.studies import lineages_named
from plasticity.web import reports
from plasticity.web.site import Site
from tests.report.studies import record_member, write_studies
from tests.support.lab import wait_until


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


def test_the_verdict_and_then_its_figure_are_shown_while_the_rest_is_fitted(tmp_path, monkeypatch):
    def page():
        return site.report("trial").body.decode()

    def fit(*_, **__):
        released.wait()
        raise plasticity_analysis.Unfittable("Too short.")

    asyncio.run(write_studies(tmp_path))
    site, released = Site(open_store(str(tmp_path)), None, ()), threading.Event()
    monkeypatch.setattr(reports, "SHOWN_WHOLE", 7)
    monkeypatch.setattr(plasticity_analysis, "fit", fit)
    with site._reports._drawing:
        assert page().index("new learns more than old") < page().index("Fitting the curves")
    wait_until(lambda: reports.MORE_TO_COME in page())
    assert 'data-name="arms-trial-hex"' in page() and 'id="money"' not in page()
    released.set()
    wait_until(lambda: 'id="money"' in page())
    assert reports.MORE_TO_COME not in page()
