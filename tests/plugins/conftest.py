import subprocess
import sys
from pathlib import Path

import pytest

from tests.plugins.examples import PACKAGE


@pytest.fixture(scope="session")
def example_site(tmp_path_factory):
    target, uv = tmp_path_factory.mktemp("site"), Path(sys.executable).with_name("uv")
    subprocess.run(
        [uv, "pip", "install", "-q", "--python", sys.executable, "--target", target, PACKAGE], check=True
    )
    return target


@pytest.fixture
def installed(example_site, monkeypatch):
    monkeypatch.syspath_prepend(example_site)
