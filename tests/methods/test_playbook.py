"""`method: playbook`, and what follows from having no tracking."""

import json
import random
from decimal import Decimal

import pytest
import yaml

from plasticity.learning.playbook_text import MAX_CHARACTERS, edited, edits_in, length
from tests.methods.pupil import LESSON, asked, is_game, problems_in, pupil, sums
from tests.support.lab import Held, kill_at
from tests.support.model_server import Answer

PLAYBOOK = {"method": "playbook"}


def scores(lab, split):
    return [row["score"] for row in lab.read("results") if row["split"] == split]


@pytest.mark.parametrize(
    ("reply", "lines"),
    [
        ("ADD: Three.", ["- One.", "- Two.", "- Three."]),
        ("DELETE 1\nEDIT 2: Deux.", ["- Deux."]),
        ("I think so.\n1. **ADD:** Three.\n- **Edit line 1**: Un.", ["- Un.", "- Two.", "- Three."]),
        ("`DELETE 2`", ["- One."]),
        ("<think>\nADD: Perhaps.\n</think>\nNONE.", ["- One.", "- Two."]),
        ("Here it is:\n1. one.\n2. Three.", ["- One.", "- Two.", "- Three."]),
        ("- Add the units first.", ["- One.", "- Two.", "- Add the units first."]),
        (f"EDIT 9: Nine.\nDELETE 0\nADD: {'x' * 401}", ["- One.", "- Two."]),
        ("ADD: a\nADD: b\nADD: b\nADD: c\nADD: d", ["- One.", "- Two.", "- a", "- b", "- c"]),
    ],
)
def test_a_reply_is_read_as_edits(reply, lines):
    assert edited(["- One.", "- Two."], edits_in(reply)) == lines


def test_no_replies_take_a_playbook_past_its_bound():
    draw, lines, longest = random.Random(0), [], 0
    for _ in range(500):
        starts = ["ADD:", "-", f"EDIT {draw.randrange(20)}:", f"DELETE {draw.randrange(60)}", ""]
        reply = "\n".join(
            f"{draw.choice(starts)} {draw.randbytes(draw.randrange(230)).hex()}" for _ in "1234"
        )
        lines = edited(lines, edits_in(reply) or [])
        longest = max(longest, length(lines))
    assert MAX_CHARACTERS - 50 < longest <= MAX_CHARACTERS


def test_the_actor_is_given_what_a_few_calls_learned_from_training_games_alone(lab):
    server = lab.serve(pupil)
    sums(lab, train=6, id=2)
    lab.run(rounds=2, reflection=PLAYBOOK)

    assert scores(lab, "id") == [0, 100, 100]
    coached, games = asked(server, games=False), lab.read("games")
    assert len(coached) == 4
    assert len(problems_in(coached)) == 12
    held_out = {70000 + n for n in problems_in(asked(server, games=True)) - problems_in(coached)}
    assert {int(game["moves"][0]) for game in games if game["split"] == "id" and game["score"]} <= held_out
    assert [(text.count(LESSON), text.count("Solve the problem")) for text in coached[2:]] == [(1, 1)] * 2
    assert sum(Decimal(str(line["usd"])) for line in lab.read("ledger")) == server.bill
    assert lab.read("verify")["ok"]

    (artifact,) = lab.read("inventory show", "--checkpoint", 2)
    assert artifact["paths"] == ["AGENTS.md"]
    lab.command("report", lab.name, "--out", lab.folder / "report.html")
    study = yaml.safe_load(lab.command("ablate", lab.name, "--checkpoint", 2).stdout)
    lab.start_study([study]).ends_with(0)
    without = f"no-{artifact['id'].lower()}"
    for arm, score in {"whole": 100, without: 0}.items():
        lab.name = f"{study['metadata']['name']}-{arm}-1"
        assert scores(lab, "id") == [score]


def test_a_killed_reflection_pays_again_only_for_its_call_in_flight(lab):
    held = Held(pupil, lambda turns: f"1. {LESSON}" in turns[0].text)
    server = lab.serve(held)
    sums(lab, train=6, id=1)
    kill_at(lab, held, rounds=1, reflection=PLAYBOOK)
    lab.run()
    prompts = [each.conversation.turns[0].text for each in server.requests if not is_game(each.conversation)]
    assert (len(prompts), prompts[1]) == (3, prompts[2])
    assert scores(lab, "id") == [0, 100]


def test_a_small_context_gets_shorter_games_and_an_answer_in_prose_is_asked_for_again(lab):
    def policy(conversation):
        if is_game(conversation):
            return Answer("Hm. " * 1000 + pupil(conversation).text)
        return pupil(conversation) if "was rejected" in conversation.turns[0].text else Answer("Nice games.")

    server = lab.serve(policy)
    server.gate = lambda record: "overflow" if len(record.conversation.turns[0].text) > 6000 else None
    sums(lab, train=4, id=1)
    lab.run(rounds=1, reflection=PLAYBOOK)
    assert [len(problems_in([text])) for text in asked(server, games=False)] == [4, 4]
    assert scores(lab, "id") == [0, 100]


def test_a_plan_prices_a_playbook_below_the_papers_reflection(lab):
    lab.serve(pupil)

    def reflection(**fields):
        path = lab.folder / "plan.yaml"
        path.write_text(yaml.safe_dump(lab.manifest(rounds=5, reflection=fields)))
        plan = json.loads(lab.command("plan", path, "--format", "json").stdout)
        return next(row for row in plan["work"] if row["phase"] == "reflection")

    paper, playbook = reflection(), reflection(**PLAYBOOK)
    assert (playbook["calls_low"], playbook["calls_high"]) == (5, 20)
    assert 0 < playbook["low_usd"] < playbook["high_usd"] < paper["high_usd"] / 4
