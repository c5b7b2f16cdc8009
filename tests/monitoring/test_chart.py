import json
import re

import pytest
import yaml

from scripts.monitoring.__main__ import generated_files
from tests.support.prometheus import ROOT, rendered

PROMETHEUS_OPERATOR = [
    f"--api-versions=monitoring.coreos.com/v1/{kind}" for kind in ("ServiceMonitor", "PrometheusRule")
]


@pytest.mark.parametrize("name", generated_files())
def test_generated_files_are_current(name):
    assert (ROOT / name).read_text() == generated_files()[name], "run scripts/generate"


def test_a_cluster_without_the_prometheus_operator_gets_the_same_rules_in_a_configmap():
    plain, operated = rendered(), rendered(*PROMETHEUS_OPERATOR)

    assert set(plain) == {("ConfigMap", "lab-alerts"), ("ConfigMap", "lab-dashboards")}
    rules = yaml.safe_load(plain["ConfigMap", "lab-alerts"]["data"]["alerts.yaml"])
    assert rules == operated["PrometheusRule", "lab-alerts"]["spec"]
    assert operated["ServiceMonitor", "lab"]["spec"]["endpoints"][0]["honorLabels"]


def test_values_reach_the_rules_and_the_labels():
    values = "monitoring.alerts.usdPerHour=37,monitoring.labels.release=kps,monitoring.dashboards.namespace=g"
    objects = rendered(*PROMETHEUS_OPERATOR, "--set", values)

    rule = objects["PrometheusRule", "lab-alerts"]
    assert any(alert["expr"].endswith("> 37") for alert in rule["spec"]["groups"][0]["rules"])
    assert rule["metadata"]["labels"]["release"] == "kps"
    assert objects["ServiceMonitor", "lab"]["metadata"]["labels"]["release"] == "kps"
    assert objects["ConfigMap", "lab-dashboards"]["metadata"]["namespace"] == "g"


def test_whatever_shows_nominal_dollars_says_so():
    provisioned = rendered()["ConfigMap", "lab-dashboards"]
    assert provisioned["metadata"]["labels"]["grafana_dashboard"] == "1"
    nominal = [
        (panel, query)
        for text in provisioned["data"].values()
        for panel in json.loads(text)["panels"]
        for query in panel["targets"]
        if re.search("plasticity_lineage_nominal_", query["expr"])
    ]

    assert nominal
    for panel, query in nominal:
        assert "nominal" in panel["title"] or "{{dollars}}" in query["legendFormat"]
        assert panel["fieldConfig"]["defaults"]["unit"] != "currencyUSD"
