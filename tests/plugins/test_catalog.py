import subprocess
import sys

import pytest

from plasticity.errors import BadInput
from plasticity.games.catalog import find_preset, presets
from tests.plugins.examples import ROOT, register


@pytest.fixture(autouse=True)
def crowded(tmp_path, monkeypatch):
    names = {"lab.good": "COUNTING", "lab.twice": "COUNTING", "hex": "COUNTING", "bare": "COUNTING"}
    register(tmp_path, "one", names | {"lab.broken": "no_such_module:PRESET", "lab.odd": "ROOT"})
    register(tmp_path, "two", {"lab.twice": "COUNTING"})
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("lab.twice", {}, "one 1.0 and two 1.0 each provide lab.twice"),
        ("lab.broken", {}, "from one 1.0, cannot be loaded: ModuleNotFoundError.*no_such_module"),
        ("lab.odd", {}, "must name a Preset"),
        ("bare", {}, "one 1.0 must give bare a name with a dot"),
        ("lab.absent", {}, "not one of chess-easy.*lab.good.*Install the package"),
        ("lab.good", {"size": 3}, "spec.environment.options: lab.good takes none"),
        ("go", {"size": 9}, "spec.environment.options: go takes none"),
        ("example.problems", {"fiel": "a", "checker": "text"}, r"Use spec\.environment\.options\.file"),
        ("example.problems", {"file": "a"}, r"spec\.environment\.options\.checker: is required"),
        ("example.openspiel", {"game": 4}, r"spec\.environment\.options\.game: must be text"),
    ],
)
def test_a_fault_is_named(name, options, message, installed):
    with pytest.raises(BadInput, match=message):
        find_preset(name, options)


def test_the_others_work_all_the_same():
    good = find_preset("lab.good")
    assert (good.versions, good.splits["id"].games) == ({"plug-in": "one 1.0"}, 0)
    assert find_preset("hex") is presets()["hex"]


def test_a_built_in_preset_needs_no_look_at_other_packages():
    code = "from plasticity.games.catalog import *; import sys; find_preset('hex'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "plasticity.games.hex" in loaded
    assert not {"plasticity.games.plugins", "importlib.metadata", "pydantic"} & set(loaded)


def test_the_core_knows_neither_example():
    sources = [*(ROOT / "operator").rglob("*.py"), *(ROOT / "analysis").rglob("*.py")]
    words = ("spiel", "plasticity_examples", "example.problems")
    assert sources
    assert not [path for path in sources if any(word in path.read_text().lower() for word in words)]
