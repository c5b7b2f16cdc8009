"""The real `gepa` package as a learning program, in its own image."""

from collections import Counter

import pytest
import yaml

import plasticity
from tests.methods import gepa_arm
from tests.methods.pupil import LESSON, pupil
from tests.support import program_image
from tests.support.lab import Held, wait_until


@pytest.fixture(autouse=True)
def _image(docker_engine, lab):
    program_image.build()
    lab.environment["PLASTICITY_SANDBOX"] = "docker"


def test_it_learns_on_the_ledger_and_finds_no_marker(lab):
    assert len((gepa_arm.EXAMPLE / "learn.py").read_text().splitlines()) < 80
    server = lab.serve(pupil, "openai")
    environment = gepa_arm.environment(gepa_arm.write_marked(lab.folder / "marked.jsonl"))
    lab.run(rounds=1, environment=environment, reflection=gepa_arm.reflection(server))
    gepa_arm.check(
        lab.read, lab.command("transcript", lab.name, "checkpoint_000_reflection_001").stdout, server
    )


def test_a_study_of_three_methods_is_killed_in_mid_reflection_and_gives_its_verdicts(lab):
    # By its second proposal, the program has made one call and had one trial game played.
    held = Held(pupil, lambda turns: "```" in turns[0].text and LESSON in turns[0].text)
    server = lab.serve(held, "openai")
    study = yaml.safe_load((gepa_arm.EXAMPLE / "study.yaml").read_text())
    file = gepa_arm.write_marked(lab.folder / "marked.jsonl")
    environment = gepa_arm.environment(file) | {"train": {"games": 1}, "id": {"games": 0}}
    study["spec"] |= {"replicates": 2, "template": lab.spec | {"environment": environment, "rounds": 1}}
    del study["spec"]["template"]["budget"]
    study["spec"]["arms"][2]["reflection"] = gepa_arm.reflection(server) | {"trialGames": 20}

    run = lab.start_study([study])
    wait_until(lambda: held.reached or not run.process.is_alive(), 300)
    assert held.reached, run.output
    run.kill()
    lab.start_study([study]).ends_with(0)

    store = plasticity.open(lab.store)
    rows = store.study("three-methods").compare()
    assert [(row["arm"], row["against"], row["replicates"]) for row in rows] == [
        ("playbook", "paper", 2),
        ("gepa", "paper", 2),
    ]
    assert all(row["verdict"] in ("better", "worse", "undecided") for row in rows)
    lineages = {row["lineage"]: store.lineage(row["lineage"]) for row in store.lineages()}
    for name, lineage in lineages.items():
        assert [row["score"] for row in lineage.results()] == [0, 0 if "paper" in name else 100]
        lab.command("verify", name)

    ledger = [line for lineage in lineages.values() for line in lineage.ledger()]
    in_flight = [line for line in ledger if line["account"] == "unconfirmed"]
    paid = Counter(line["lineage"] for line in ledger if line not in in_flight)
    calls = {"paper": 4, "playbook": 3, "gepa": 7}
    assert paid == {f"three-methods-{arm}-{n}": count for arm, count in calls.items() for n in (1, 2)}
    assert paid.total() < len(server.requests) <= len(ledger)
    assert max(Counter((line["lineage"], line["episode"]) for line in in_flight).values()) == 1
