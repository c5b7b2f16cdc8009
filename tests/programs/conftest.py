import os
import shutil

import pytest
from click.testing import CliRunner

from plasticity.cli.main import main
from tests.support.coding_agents import PROVIDERS
from tests.support.lab import CACHE, Lab


@pytest.fixture(params=PROVIDERS)
def agent(request):
    if not shutil.which("npm") and os.environ.get("CI") != "true":
        pytest.skip("Claude Code and Codex are installed with npm, which is missing")
    result = CliRunner().invoke(main, ["install-agent", request.param], env={"XDG_CACHE_HOME": CACHE})
    assert result.exit_code == 0, result.output
    return request.param


@pytest.fixture
def lab(tmp_path, agent):
    with Lab(tmp_path) as lab:
        lab.environment["XDG_CACHE_HOME"] = CACHE
        lab.spec |= {"agent": agent, "environment": {"preset": "nethack", "train": {"games": 1}}}
        yield lab
