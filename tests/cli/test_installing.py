"""The package works away from its checkout."""

import json
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

CHECKOUT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")
SPEC = {
    "model": {"provider": "baseline", "name": "learner"},
    "environment": {"train": {"games": 1, "levels": [1]}, "id": {"games": 0}, "ood": {"games": 0}},
    "rounds": 1,
}


@pytest.mark.parametrize(("source", "preset"), [("wheel", "hex"), ("git", "chess-easy")])
def test_an_installed_copy_is_whole_and_runs_a_lineage(tmp_path, source, preset):
    def call(*command):
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    if source == "wheel":
        call(UV, "build", "--quiet", "--wheel", "--out-dir", tmp_path, CHECKOUT)
        (package,) = tmp_path.glob("*.whl")
    else:
        package = f"git+{CHECKOUT.as_uri()}"
    call(UV, "venv", "--quiet", "--python", sys.executable, "venv")
    call(UV, "pip", "install", "--quiet", "--python", "venv", "-c", CHECKOUT / "constraints.txt", package)
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    listing = ("ls-files",) if source == "wheel" else ("ls-tree", "-r", "--name-only", "HEAD")
    for folder in ("operator", "analysis"):
        tracked = call("git", "-C", CHECKOUT / folder, *listing).splitlines()
        assert tracked and [name for name in tracked if not (site / name).exists()] == []
    spec = SPEC | {"environment": SPEC["environment"] | {"preset": preset}}
    manifest = {"apiVersion": "plasticity.dev/v1alpha1", "kind": "Lineage", "metadata": {"name": "away"}}
    (tmp_path / "lineage.json").write_text(json.dumps(manifest | {"spec": spec}))

    rows = json.loads(call("venv/bin/plasticity", "run", "lineage.json", "--format", "json"))

    assert [(row["checkpoint"], row["forfeits"]) for row in rows] == [(0, 0), (1, 0)]
    assert "tools/search.py" in call("venv/bin/plasticity", "inventory", "show", "away")
    with subprocess.Popen(["venv/bin/plasticity", "view"], cwd=tmp_path, stdout=subprocess.PIPE) as view:
        try:
            with build_opener(ProxyHandler({})).open(
                view.stdout.readline().decode().strip() + "away/"
            ) as page:
                assert b"painters.set(" in page.read()
        finally:
            view.terminate()
    assert call("venv/bin/python", "-c", "import plasticity; print(plasticity.__file__)").startswith(
        str(tmp_path)
    )
