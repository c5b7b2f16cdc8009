import subprocess
import sys

import pytest

from plasticity.kube.schemas.__main__ import generated_files
from tests.kube.scenes import ROOT


@pytest.mark.parametrize("name", generated_files())
def test_generated_files_match_the_models(name):
    assert (ROOT / name).read_text() == generated_files()[name], "run scripts/generate"


def test_the_operator_loads_no_engine_provider_or_store():
    program = "import sys, plasticity.kube.operator.__main__; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.split()

    assert "kopf" in loaded
    assert not {"numba", "chess", "pydantic_ai", "anthropic", "openai", "google.genai", "boto3"} & set(loaded)
