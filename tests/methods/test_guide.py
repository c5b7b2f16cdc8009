"""The guide in docs/methods.md, with its own commands and code. Only its model is a scripted one."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

import plasticity
from tests.methods.pupil import LESSON, is_game, pupil
from tests.support.model_server import Answer

PAGE = (Path(__file__).parents[2] / "docs" / "methods.md").read_text()
GUIDE = PAGE.split("\n## ")[1]


def multiplier(conversation):
    if not is_game(conversation):
        return pupil(conversation)
    text = conversation.turns[0].text
    first, second = map(int, re.search(r"What is (\d+) times (\d+)", text).groups())
    return Answer(f"\\boxed{{{first * second if LESSON in text else 0}}}")


def test_the_guide_leads_from_twenty_lines_to_a_verdict(lab):
    server = lab.serve(multiplier, "openai")
    (manifest,) = re.findall(r"```yaml\n(.*?)```", GUIDE, re.S)
    assert (
        yaml.safe_load(manifest)["spec"]["arms"][1]["reflection"]["program"]["files"]["learn.py"].count("\n")
        == 20
    )
    manifest = re.sub(r"(?<=  model: ).*", json.dumps(lab.spec["model"]), manifest)
    (lab.folder / "study.yaml").write_text(manifest)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", "".join(re.findall(r"```sh\n(.*?)```", GUIDE, re.S))],
        cwd=lab.folder,
        env=os.environ | lab.environment | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for words in ("cannot be known before it has run", "before 0.0 after 1.0", f"+{LESSON}"):
        assert words in " ".join(done.stdout.split())
    store = plasticity.open(lab.folder / "runs")
    (row,) = store.study("my-method").compare()
    assert (row["arm"], row["against"], row["replicates"]) == ("mine", "playbook", 2)
    assert row["verdict"] in done.stdout.split("my-method")[-1]
    assert 0 < row["mean_gain"] < row["against_mean_gain"]  # The same lesson, bought with trial games.
    assert round(sum(each["spend_usd"] for each in store.lineages()), 9) == round(float(server.bill), 9)
