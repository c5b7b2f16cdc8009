"""The image in which other people's programs run, on a test's Docker Engine and on the test cluster."""

import fcntl
import os
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

from tests.support import docker_engine

IMAGE = "localhost/plasticity-programs:test"
PACKAGES = ["gepa==0.1.4", "litellm==1.115.1", "platformdirs", "rich", "tenacity"]
WITHOUT_DEPENDENCIES = ["mini-swe-agent==2.4.6"]
"""Its agent needs only those above. The rest, for its benchmarks and its viewer, would double the image."""
CONTAINERFILE = """\
FROM debian:bookworm-slim
COPY packages /usr/local/lib/python3.11/dist-packages
# Importing compiles what is used, and no more.
RUN LITELLM_LOCAL_MODEL_COST_MAP=True \\
    python3 -c 'import gepa, minisweagent.models.litellm_model, openai.resources'
USER 10000
"""


def _context():
    """The packages are fetched here, as an engine has no network."""
    version = zlib.crc32(repr([PACKAGES, WITHOUT_DEPENDENCIES, CONTAINERFILE]).encode())
    folder = Path(os.environ.get("IMAGE_STORE", "/tmp/test-cluster-images"), f"programs-{version:x}")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "Dockerfile").exists():
            install = [Path(sys.executable).with_name("uv"), "pip", "install", "--quiet"]
            place = ["--python", sys.executable, "--python-version", "3.11", "--target", folder / "packages"]
            subprocess.run([*install, *place, *PACKAGES], check=True)
            subprocess.run([*install, *place, "--no-deps", *WITHOUT_DEPENDENCIES], check=True)
            for unused in ("botocore/data", "litellm/proxy/_experimental/out"):  # Thousands of files.
                shutil.rmtree(folder / "packages" / unused)
            (folder / "Dockerfile").write_text(CONTAINERFILE)
    return folder


def build(engine=None):
    """`engine` begins a command that is to use another engine than the fixture `docker_engine`."""
    exports = f'eval "$(TEST_DOCKER={docker_engine.FOLDER} {docker_engine.SCRIPT} env)"'
    engine = engine or ["bash", "-ec", f'{exports}; DOCKER_BUILDKIT=1 exec "$@"', "engine"]
    subprocess.run(
        [*engine, "docker", "build", "--quiet", "--network=none", "--tag", IMAGE, _context()], check=True
    )
    return IMAGE
