"""The example of mini-swe-agent on two tasks, and what a round must give, locally and on a cluster."""

from pathlib import Path

import pytest
import yaml

from tests.support.lab import bash, is_reflection, keep, outputs
from tests.support.program_image import IMAGE
from tests.tasks.small_set import by_task
from tests.tasks.task_folders import BASE, write_task

EXAMPLE = Path(__file__).parents[2] / "examples/mini-swe-agent/lineage.yaml"
OPTIONS = {"train": ["learned"]}
SUBMIT = bash("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
LOOK = "cat /tests/* /solution/* /proc/[0-9]*/environ; command -v python3 || echo no-python-as-$(id -u)"


def spec():
    example = yaml.safe_load(EXAMPLE.read_text())["spec"]
    return {"agent": example["agent"], "actor": {"program": example["actor"]["program"] | {"image": IMAGE}}}


def write(folder):
    image = f"FROM {BASE}\nRUN rm -r /usr/bin/python3* && install -d -o 1234 /app\nWORKDIR /app\nUSER 1234"
    for name in ("learned", "sealed"):
        write_task(
            folder,
            name,
            toml="[environment]\ncpus = 0.5\nmemory = '256M'",
            files={"environment/Dockerfile": image},
        )


def policy():
    scripts = {
        "learned": [bash(f"{LOOK}; date +%N"), bash("bash /workspace/inventory/fix.sh"), SUBMIT],
        "sealed": [bash("echo HELD-OUT; touch done"), SUBMIT],
    }
    read_all = "cat /workspace/feedback/games/*/{*.json*,output.txt}"
    return by_task(scripts, [bash(read_all), bash(keep("fix.sh", "touch done"))])


def check(read, server):
    """`read` gives the rows of a command."""
    assert [request.refused for request in server.requests if request.refused] == []
    assert {
        (game["checkpoint"], game["task"]): (game["score"], game["ending"]) for game in read("games")
    } == {
        (checkpoint, task): (score, "finished")
        for checkpoint in (0, 1)
        for task, score in (("learned", checkpoint), ("sealed", 1))
    }
    seen = [request.conversation for request in server.requests]
    acted, shown = (
        "\n".join(text for each in seen if is_reflection(each) == side for text in outputs(each))
        for side in (False, True)
    )
    assert "no-python-as-1234" in acted and '"returncode": 127' in acted
    assert "SEALED-" not in acted and server.key not in acted
    assert all(part in shown for part in ("TASK-learned", "no-python-as-1234", "Submitted"))
    assert not any(part in shown for part in ("SEALED-", "TASK-sealed", "HELD-OUT"))
    costs = read("costs")
    assert costs["total"] == pytest.approx(float(server.bill), abs=1e-12)
    assert (costs["discarded"], costs["unconfirmed"], len(seen)) == (0, 0, 2 * (3 + 2) + 3)
