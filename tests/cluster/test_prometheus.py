"""A real Prometheus scrapes a paid lineage and a baseline, while the operator and an engine restart."""

import re
from types import SimpleNamespace
from urllib.request import urlopen

import pytest

from tests.cluster.installation import admin, spend_of
from tests.cluster.kubectl import Namespace, until
from tests.cluster.scraper import dashboards, metrics_address, scraping
from tests.cluster.scripted_model import hex_games
from tests.support.prometheus import tool

pytestmark = pytest.mark.cluster
namespace = Namespace("monitored")

ALONE = True
PAID = 'namespace="monitored", lineage="paid"'


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    with scraping(tmp_path_factory.mktemp("prometheus")) as server:
        yield server


@pytest.fixture(scope="module")
def run(prometheus, serve_model):
    model = serve_model()
    model.fail("overloaded")
    model.hold("reflection")
    paid = namespace.lineage("paid", model.spec(namespace), hex_games(held_out=1), rounds=1)
    free = namespace.lineage("free", {"provider": "baseline", "name": "random"}, hex_games())
    model.wait_for_held()
    until(lambda: sum(prometheus.values(f"plasticity_lineage_committed_usd_total{{{PAID}}}")))
    at_first_checkpoint = prometheus.values(f"plasticity_lineage_checkpoint{{{PAID}}}")

    admin.kubectl("delete", "pod", "-l", "plasticity.dev/role=operator", "--wait=false")
    namespace.kubectl("delete", "pod", "paid-engine", "--wait=false")
    model.release()
    paid.wait("Complete")
    free.wait("Complete")
    done = 'plasticity_lineage_state{namespace="monitored", state="Complete"}'
    until(lambda: prometheus.values(done) == [1, 1])
    return SimpleNamespace(model=model, paid=paid, free=free, at_first_checkpoint=at_first_checkpoint)


def test_spend_moves_within_a_checkpoint_and_ends_equal_to_the_ledger(run, prometheus, store):
    assert run.at_first_checkpoint == [0]
    ledger = store.command("costs", run.paid)
    assert ledger["total"] == pytest.approx(float(run.model.bill))

    for account in "train", "reflection", "evaluation", "discarded", "unconfirmed":
        found = prometheus.values(f'plasticity_lineage_spend_usd{{{PAID}, account="{account}"}}')
        assert found == [pytest.approx(ledger[account])]
    for real in "lineage_spend_usd", "lineage_committed_usd_total", "tenant_spend_usd":
        query = f'sum(plasticity_{real}{{namespace="monitored"}})'
        until(lambda query=query: prometheus.values(query) == [pytest.approx(ledger["total"])])
    assert float(spend_of("monitored")["spentUsd"]) == pytest.approx(ledger["total"])
    nominal = prometheus.values('sum(plasticity_lineage_nominal_spend_usd{namespace="monitored"})')
    assert nominal == [pytest.approx(store.command("costs", run.free)["total"])]


def test_no_counter_falls_or_counts_twice(run, prometheus):
    assert prometheus.values("changes(process_start_time_seconds[10m])") == [1]
    names = prometheus.ask("label/__name__/values")
    counters = [name for name in names if re.fullmatch("plasticity_lineage_.*_(total|bucket|sum)", name)]
    assert len(counters) >= 10
    for name in counters:
        assert prometheus.values(f'sum(resets({name}{{namespace="monitored"}}[10m]))') == [0], name

    def total(name):
        return sum(prometheus.values(f"plasticity_lineage_{name}_total{{{PAID}}}"))

    assert (total("provider_errors"), total("games"), total("reflection_attempts")) == (1, 4, 1)
    assert total("model_calls") == len(run.model.requests) - 1


def test_every_dashboard_query_returns_data(run, prometheus):
    boards = dashboards()
    assert len(boards) == 4
    del boards["plasticity-study"]  # test_studies.py has one to show.
    for board in boards.values():
        assert not prometheus.empty_queries(board, namespace="monitored", lineage="paid", split="id")


def test_promtool_accepts_the_metrics_and_the_rules_are_quiet(run, prometheus):
    with urlopen(f"http://{metrics_address()}/metrics") as answer:
        tool("promtool", "check", "metrics", stdin=answer.read().decode())

    (group,) = prometheus.ask("rules")["groups"]
    assert {rule["health"] for rule in group["rules"]} == {"ok"}
    assert not prometheus.values('ALERTS{namespace="monitored", alertstate="firing"}')


def test_a_tenants_spend_outlasts_its_lineages_and_the_operator(run, prometheus):
    namespace.kubectl("delete", "lineages", "--all")
    admin.kubectl("delete", "pod", "-l", "plasticity.dev/role=operator", "--wait=false")

    until(
        lambda: prometheus.values(
            "process_start_time_seconds and changes(process_start_time_seconds[10m]) == 2"
        )
    )
    assert prometheus.values('plasticity_tenant_spend_usd{namespace="monitored"}') == [
        pytest.approx(float(run.model.bill))
    ]
