"""Points the product at the KataGo that tests/games/install-katago installs."""

import os
from pathlib import Path

import pytest

NETWORK = "etc/conda/test-files/katago/0/cpp/tests/models/g170-b6c96-s175395328-d26788732.bin.gz"


def use_katago(monkeypatch):
    prefix = Path(os.environ.get("TEST_KATAGO", "/tmp/plasticity-katago"))
    if not (prefix / NETWORK).exists():
        reason = "KataGo is not installed: run tests/games/install-katago, which needs micromamba"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    monkeypatch.setenv("PLASTICITY_KATAGO", str(prefix / "bin/katago"))
    monkeypatch.setenv("PLASTICITY_KATAGO_MODEL", str(prefix / NETWORK))
