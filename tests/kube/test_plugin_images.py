from dataclasses import replace

import pytest

from plasticity.api.status import Images, LineageStatus
from plasticity.kube.link import Want
from plasticity.kube.operator.admission import find_misfit
from tests.kube.scenes import CHECKPOINT, new_view


def view_of(preset, plugins, **options):
    view = new_view(environment={"preset": preset, "options": options})
    engine = view.settings.engine.model_copy(update={"plugins": plugins})
    return replace(view, settings=view.settings.model_copy(update={"engine": engine}))


def image_of(pod):
    return pod["spec"]["containers"][0]["image"]


@pytest.mark.parametrize(
    ("plugins", "allowed"), [({}, "none"), ({"lab.maze": ""}, "none"), ({"lab.sums": "sums:1"}, "lab.sums")]
)
def test_a_plugin_that_the_admin_has_not_allowed_stalls(plugins, allowed):
    misfit = find_misfit(view_of("lab.maze", plugins))
    assert misfit.reason == "PresetNotAllowed"
    assert "lab.maze" in misfit.message
    assert misfit.message.endswith(f"allowed here: {allowed}.")


@pytest.mark.parametrize(("preset", "image"), [("lab.maze", "maze:1"), ("hex", "engine:1")])
def test_only_the_plugins_engine_gets_its_image(preset, image):
    view = view_of(preset, {"lab.maze": "maze:1", "lab.sums": "sums:1"})
    assert find_misfit(view) is None
    assert image_of(view.blueprints.engine()) == image
    assert image_of(view.blueprints.sandbox(CHECKPOINT, "a", Want("actor", 0))) == "sandbox:1"


def test_a_started_lineage_keeps_its_image_but_not_a_permission_that_was_withdrawn():
    started = LineageStatus(startedAt="2030-01-01T00:00:00Z", images=Images(engine="maze:1"))
    upgraded = replace(view_of("lab.maze", {"lab.maze": "maze:2"}), status=started)
    assert image_of(upgraded.blueprints.engine()) == "maze:1"
    assert find_misfit(replace(view_of("lab.maze", {}), status=started)).reason == "PresetNotAllowed"


@pytest.mark.parametrize(("preset", "option"), [("problems", "file"), ("tasks", "folder")])
def test_an_engine_reads_no_path_that_a_manifest_names(preset, option):
    misfit = find_misfit(view_of(preset, {}, **{option: "/etc"}))
    assert misfit.reason == "SetNeeded" and "plasticity tasks push" in misfit.message
    assert find_misfit(view_of(preset, {}, set="mine")) is None
