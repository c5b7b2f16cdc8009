"""`method: program`, and its trial games."""

import asyncio
import json
from decimal import Decimal
from pathlib import Path

import pytest

import plasticity
from plasticity.local.bubblewrap import BubblewrapSandboxes
from plasticity.protocol import scheduler
from tests.methods.pupil import LESSON, asked, is_game, pupil, sums
from tests.protocol.test_verifying import forge
from tests.support.lab import Held, kill_at, wait_until

TEACH = f"""
cp -r /workspace/inventory /tmp/new; echo '{LESSON}' > /tmp/new/AGENTS.md
try-inventory /tmp/new --games 3 && cp /tmp/new/AGENTS.md /workspace/inventory
"""
ASK = """python3 -c 'import json, os, urllib.request as u
body = {"model": os.environ["PLASTICITY_MODEL"], "messages": [{"role": "user", "content": "Any advice?"}]}
u.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode())'"""


def program(script, **fields):
    own = {"command": ["bash", "/program/learn.sh"], "files": {"learn.sh": script}}
    return {"method": "program", "program": own, "trialGames": 4, "maxAttempts": 1} | fields


def output(lab, attempt=1):
    return lab.command("transcript", lab.name, f"checkpoint_000_reflection_{attempt:03d}").stdout


def played(lab, split):
    return [(game["task"], game["score"]) for game in lab.read("games") if game["split"] == split]


def scores(lab):
    return [row["score"] for row in lab.read("results")]


def test_trials_repeat_the_rounds_games_and_are_learning_cost_but_no_score(lab):
    server = lab.serve(pupil)
    sums(lab, train=2)
    script = f"""{TEACH}
        cat /workspace/feedback/trials/*_001/feedback.jsonl; rm -r /workspace/inventory/tracking
        try-inventory /tmp/new --games 2; try-inventory /tmp/new --only 2; try-inventory /nowhere
        try-inventory /tmp/new --games x; ln -s /etc /tmp/new/link; try-inventory /tmp/new; rm /tmp/new/link
        echo '[' > /tmp/new/tracking/artifacts.json; try-inventory /tmp/new --games 1
        mkdir /tmp/empty; try-inventory /tmp/empty --only 1"""
    lab.run(design="lean", rounds=1, parallelism=1, reflection=program(script))

    (first, _), (second, _), *later = played(lab, "train")
    assert played(lab, "trial") == [(first, 1), (second, 1), (first, 1), (second, 0)]
    assert not {first, second} & dict(later).keys()
    before, after = lab.read("results")
    assert [(row["score"], row["games"]) for row in (before, after)] == [(0, 2), (100, 2)]
    learned_from = [game["cost_usd"] for game in lab.read("games") if game["checkpoint"] == 0]
    assert after["learning_cost_usd"] == pytest.approx(sum(learned_from))
    assert sum(Decimal(str(line["usd"])) for line in lab.read("ledger")) == server.bill

    said = output(lab)
    printed = [json.loads(line) for line in said.splitlines() if '"mean_score"' in line]
    assert [(each["mean_score"], each["trial_games_left"]) for each in printed] == [(1, 1), (0, 0)]
    assert [game["game"] for game in printed[0]["games"]] == [0, 1, 0]
    assert printed[0]["games"][1]["feedback"] == "/workspace/feedback/trials/checkpoint_000_trial_001"
    for words in ('"label": "ok"', "leaves this round 1", "from 0 to 1", "must be a folder", "usage:"):
        assert words in said
    assert "'link' is a link" in said and "not valid JSON" in said
    assert lab.read("verify")["ok"]
    lab.command("report", lab.name, "--out", lab.folder / "report.html")

    def misstate(record, *_):
        record["result"]["trials"] = [[inventory, 0] for inventory, _ in record["result"]["trials"][:3]]

    forge(Path(lab.store, lab.name), "reflection", misstate)
    found = lab.command("verify", lab.name, ends_with=1).stdout
    assert "not those that it asked for" in found
    assert "trial_001: it is not the game" in found and "trial_003: it did not have" in found


def test_a_crash_is_a_rejected_attempt_whose_games_are_found_again(lab):
    server = lab.serve(pupil)
    sums(lab, train=1)
    script = f"{TEACH} test -e /workspace/feedback/reflection_attempts || {{ echo Oops; exit 3; }}"
    lab.run(design="lean", rounds=1, reflection=program(script, maxAttempts=2))
    assert "Oops" in output(lab) and "exited with status 3" in output(lab)
    assert (scores(lab), len(asked(server, games=True))) == ([0, 100], 5)
    assert lab.read("verify")["ok"]


@pytest.mark.parametrize(
    ("script", "limit", "words"),
    [
        ("sleep 600", {"activeSeconds": 1}, "still running after 1 s"),
        (f"{ASK}; {ASK}", {"maxCalls": 1}, "more than 1 model calls"),
    ],
    ids=["time", "calls"],
)
def test_a_program_past_a_limit_is_ended_and_rejected(lab, script, limit, words):
    lab.serve(pupil, "openai")
    sums(lab, train=1)
    script = f"echo '{LESSON}' > /workspace/inventory/AGENTS.md; {script}"
    said = lab.run(design="lean", rounds=1, reflection=program(script, **limit))
    assert "In 1 of 1 rounds every reflection was rejected" in said
    assert words in output(lab)
    assert scores(lab) == [0, 0]


def test_a_program_that_cannot_run_stops_the_lineage_and_can_be_mended(lab):
    lab.spec |= {"rounds": 1, "reflection": {"method": "program", "program": {"command": ["lern"]}}}
    assert "a baseline can learn only" in lab.run(ends_with=2)
    server = lab.serve(pupil)
    sums(lab, train=1)
    assert "spec.reflection.program.command" in lab.run(design="lean", ends_with=2)

    def mended(script):
        return {"method": "program", "program": program(script)["program"]}

    assert "No luck" in lab.run(ends_with=2, reflection=mended("echo No luck; exit 1"))
    lab.run(reflection=mended(f"echo '{LESSON}' > /workspace/inventory/AGENTS.md"))
    assert (scores(lab), len(server.requests)) == ([0, 100], 2)
    assert lab.read("describe")["programs"]["reflection"]["command"] == "bash /program/learn.sh"
    assert lab.read("verify")["ok"]
    assert "Put it back" in lab.run(ends_with=2, reflection=mended("true"))


def test_a_round_waits_for_games_that_its_program_left_behind(lab):
    def has_exited():
        return any(b'"exited"' in path.read_bytes() for path in Path(lab.store, lab.name).glob("journal/0*"))

    held = Held(pupil, lambda turns: LESSON in turns[0].text)

    async def policy(conversation):
        while not (held.reached or is_game(conversation)):
            await asyncio.sleep(0.02)
        return await held(conversation)

    lab.serve(policy, "openai")
    sums(lab, train=1)
    run = lab.start(design="lean", rounds=1, reflection=program(f"({TEACH}) & {ASK}"))
    wait_until(has_exited, 200)
    held.released = True
    run.ends_with(0)
    assert (len(played(lab, "trial")), scores(lab)) == (3, [0, 0])


def test_trials_go_on_after_a_kill_and_after_a_pause_at_the_budget(lab):
    seen = []
    held = Held(pupil, lambda turns: LESSON in turns[0].text and not seen.append(1) and len(seen) == 2)
    server = lab.serve(held)
    sums(lab, train=1)
    kill_at(lab, held, design="lean", rounds=1, parallelism=1, reflection=program(TEACH))
    assert "Put it back" in lab.run(ends_with=2, reflection=program("true")), "it has had games played"
    lab.run(ends_with=3, budget={"maxUsd": 0.001}, reflection=program(TEACH))
    lab.run(budget={"maxUsd": 10})
    assert (scores(lab), len(played(lab, "trial")), len(server.requests)) == ([0, 100], 3, 6)
    assert lab.read("verify")["ok"]


def test_a_budget_that_ends_under_a_waiting_program_pauses_the_run(lab):
    server = lab.serve(pupil)
    sums(lab, train=1)
    lab.run(design="lean", rounds=0, reflection=program(TEACH))
    lab.run(ends_with=3, rounds=1, budget={"maxUsd": float(server.bill) * 1.5})
    assert played(lab, "trial") == []


async def test_a_program_gives_up_the_only_sandbox_to_its_games(lab, monkeypatch):
    place, opened = asyncio.Lock(), []
    usual = BubblewrapSandboxes.open

    async def one_at_a_time(self, request):
        await place.acquire()
        sandbox = await usual(self, request)
        close = sandbox.close

        async def give_back():
            await close()
            place.release()

        sandbox.close = give_back
        opened.append("trial" if request.second else request.role)
        return sandbox

    server = lab.serve(pupil)
    monkeypatch.setattr(BubblewrapSandboxes, "open", one_at_a_time)
    monkeypatch.setattr(scheduler, "CROWDED_SECONDS", 0.2)
    monkeypatch.setenv("PLASTICITY_API_KEY", server.key)
    monkeypatch.setenv("PLASTICITY_SANDBOX", "bubblewrap")
    sums(lab, train=1)
    path = lab.folder / "manifest.json"
    path.write_text(json.dumps(lab.manifest(design="lean", rounds=1, reflection=program(TEACH))))
    await plasticity.run(path, store=lab.store)
    assert opened[-7:] == ["actor", "reflection", "trial", "trial", "trial", "reflection", "actor"]
    assert (scores(lab), len(server.requests)) == ([0, 100], 5)
