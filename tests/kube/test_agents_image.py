from dataclasses import replace

from plasticity.kube.link import Want
from plasticity.kube.operator.admission import find_misfit
from tests.kube.scenes import CHECKPOINT, new_view


def test_a_coding_agent_stalls_until_the_chart_names_its_image():
    view = new_view(agent="claude-code", environment={"preset": "nethack"})
    assert find_misfit(view).reason == "AgentsImageMissing"
    assert find_misfit(new_view()) is None

    sandbox = view.settings.sandbox.model_copy(update={"agents_image": "agents:1"})
    settings = view.settings.model_copy(update={"sandbox": sandbox})
    assert find_misfit(replace(view, settings=settings)) is None
    for each, image in ((view, "agents:1"), (new_view(), "sandbox:1")):
        pod = replace(each, settings=settings).blueprints.sandbox(CHECKPOINT, "a", Want("reflection", 0))
        assert pod["spec"]["containers"][0]["image"] == image
