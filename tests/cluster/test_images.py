"""What Docker takes into a build, and what the images that it built hold."""

import shutil

import pytest

from tests.cluster.image_engine import image_engine
from tests.cluster.installation import ROOT
from tests.cluster.kubectl import run

pytestmark = pytest.mark.cluster

PRIVATE = [".git/config", ".env", "runs/one/transcripts/id.jsonl.gz", "report/index.html", "lab.kubeconfig"]


@pytest.fixture(scope="module")
def docker():
    with image_engine() as engine:
        yield [*engine, "docker"]


@pytest.mark.parametrize(
    ("folder", "package"), [(".", "operator/plasticity"), ("examples/plugins", "plasticity_examples")]
)
def test_a_build_is_given_the_package_and_nothing_private(docker, tmp_path, folder, package):
    context, taken = tmp_path / "context", tmp_path / "taken"
    for name in (*PRIVATE, f"{package}/.env", f"{package}/__pycache__/a.pyc", f"{package}/a.py"):
        (context / name).parent.mkdir(parents=True, exist_ok=True)
        (context / name).touch()
    shutil.copy(ROOT / folder / ".dockerignore", context)
    run(*docker, "build", "--output", taken, "--file", "-", context, stdin="FROM scratch\nCOPY . /")

    assert [path for path in taken.rglob("*") if path.is_file()] == [taken / package / "a.py"]


@pytest.mark.parametrize(
    ("part", "megabytes", "needed", "unneeded"),
    [
        ("operator", 350, {"kopf", "kubernetes"}, {"numpy", "llvmlite", "boto3", "stockfish", "uv"}),
        (
            "engine",
            800,
            {"numba", "nle", "stockfish", "gnugo", "sympy", "uv"},
            {"kopf", "kubernetes", "matplotlib"},
        ),
        ("sandbox", 100, {"guest", "python3"}, {"plasticity", "stockfish", "gnugo", "apt"}),
    ],
)
def test_an_image_holds_only_what_it_runs(docker, part, megabytes, needed, unneeded):
    image = f"localhost/plasticity-{part}:test"
    listing = "import os\nfor top in 'opt src usr/bin usr/games'.split():\n"
    listing += (
        " for at, _, files in os.walk('/' + top): print(*(f'{at}/{name}' for name in files), sep='\\n')"
    )
    paths = run(
        *docker, "run", "--rm", "--network=none", "--entrypoint=python3", image, "-c", listing
    ).split()
    names = {name for path in paths for name in path.split("/")[:7]}

    assert int(run(*docker, "image", "inspect", "--format={{.Size}}", image)) <= megabytes * 10**6
    assert needed <= names
    assert not unneeded & names
    assert {path for path in paths if path.startswith("/src/")} <= {
        "/src/constraints.txt",
        "/src/requirements.txt",
    }
