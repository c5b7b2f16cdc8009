"""Each program must start without the libraries that its image, or a plain install, leaves out."""

import re
import subprocess
import sys
import tomllib

import pytest

from tests.kube.scenes import ROOT

EXTRA = {"kopf", "kubernetes", "prometheus_client"}


def left_out_of(part):
    recipe = (ROOT / "images" / part / "Containerfile").read_text().replace("\\\n", "")
    names = re.search(r"\\n' (.*) >unused.txt", recipe)[1]
    return {name.removesuffix("-slim").replace("-", "_") for name in names.split()}


@pytest.mark.parametrize(
    ("modules", "absent"),
    [
        ("operator.__main__ operator.keys operator.uninstall", left_out_of("operator")),
        ("engine.__main__ engine.eraser", left_out_of("engine") | EXTRA),
        ("store_access", EXTRA),
    ],
    ids=["operator", "engine", "command"],
)
def test_a_program_imports_nothing_that_is_left_out(modules, absent):
    imports = "".join(f"import plasticity.kube.{name};" for name in modules.split())
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{imports} import sys; print(*sys.modules)"], text=True
    )

    assert not absent & set(loaded.split())


def test_a_plain_install_lists_no_library_of_the_operators():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]

    assert not EXTRA & {re.match(r"[\w-]+", line)[0].replace("-", "_") for line in listed}
