"""Installs what a benchmark compares with, apart from the project."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.rig.lineages import cache_folder


def peer_programs(requirements: Sequence[str], from_conda: Sequence[str] = ()) -> Path:
    """The `bin` of its venv. `from_conda` goes in `conda` below the venv, and must then name a Python."""
    venv = cache_folder() / "-".join(requirements).replace("==", "-")
    if not (installed := venv / "installed").exists():
        uv, python = [sys.executable, "-m", "uv", "--quiet"], Path(sys.executable)
        if from_conda:
            python = venv / "conda/bin/python"
            create = ["micromamba", "create", "-qy", "-c", "conda-forge", "-p", str(venv / "conda")]
            subprocess.run([*create, *from_conda], check=True)
        subprocess.run([*uv, "venv", "--allow-existing", "--python", python, venv], check=True)
        subprocess.run([*uv, "pip", "install", "--python", venv / "bin/python", *requirements], check=True)
        installed.touch()
    return venv / "bin"
