import csv
import io
import json
import os
import subprocess
import sys

import pytest

from tests.support.lab import PLAY_OUT, Lab, bash, keep, scripted
from tests.support.s3_server import S3Server


@pytest.fixture(scope="module", params=["folder", "s3"])
def learned(request, tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("learned")) as lab:
        if request.param == "s3":
            s3 = lab.enter_context(S3Server(lab.folder / "s3"))
            lab.store, lab.environment = s3.location(), s3.environment
        lab.games(train=2, id=6, ood=1)
        lab.printed = lab.run(rounds=2)
        yield lab


def test_a_run_shows_progress_and_a_table_that_says_it_is_no_language_model(learned):
    assert "checkpoint  2   train" in learned.printed
    assert "scripted, no language model" in learned.printed
    assert "learning_cost_usd" in learned.printed
    assert "The train split has 2 games at level 100, not 40" in learned.command("results", "trial").stdout


def test_the_learner_rises_and_the_tables_agree(learned):
    results, games, costs = (learned.read(command) for command in ("results", "games", "costs"))
    held_out = [row["score"] for row in results if row["split"] == "id"]
    assert held_out[-1] > held_out[0]
    for row in results:
        scores = [
            game["score"]
            for game in games
            if (game["checkpoint"], game["split"]) == (row["checkpoint"], row["split"])
        ]
        assert (row["games"], row["wins"], row["score"]) == (
            len(scores),
            sum(scores),
            pytest.approx(100 * sum(scores) / len(scores)),
        )
    assert sum(game["cost_usd"] for game in games) + costs["reflection"] == pytest.approx(costs["total"])
    last_training = sum(game["cost_usd"] for game in games if game["id"].startswith("checkpoint_002_train"))
    assert results[-1]["learning_cost_usd"] == pytest.approx(
        costs["train"] + costs["reflection"] - last_training
    )


def test_csv_holds_what_json_does(learned):
    rows = list(csv.DictReader(io.StringIO(learned.command("games", "trial", "--format", "csv").stdout)))
    assert [(row["id"], row["moves"].split(), float(row["cost_usd"])) for row in rows] == [
        (game["id"], game["moves"], game["cost_usd"]) for game in learned.read("games")
    ]


@pytest.mark.parametrize("command", ["inventory list", "inventory show"])
def test_an_inventorys_rows_say_whose_they_are(learned, command):
    owner = {name: learned.read("results")[0][name] for name in ("lineage", "model", "environment", "seed")}
    assert learned.read(command)[-1].items() >= owner.items()


def test_inventories_can_be_listed_shown_compared_and_exported(learned, tmp_path):
    assert [row["artifacts"] for row in learned.read("inventory list")] == [0, 2, 2]
    assert [row["paths"] for row in learned.read("inventory show", "-c", 1)] == [
        ["tools/search.py"],
        ["notes.md"],
    ]
    assert (
        "-Search strength: 1\n+Search strength: 2"
        in learned.command("inventory", "diff", "trial", 1, 2).stdout
    )
    learned.command("inventory", "export", "trial", tmp_path / "out")
    shown = learned.command("inventory", "show", "trial", "tools/search.py").stdout
    assert (tmp_path / "out/tools/search.py").read_text() == shown
    assert "not empty" in learned.command("inventory", "export", "trial", tmp_path, ends_with=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["results", "trail"], "It has: trial"),
        (["compare", "examples/trial.yaml"], "metadata.name, and not its file"),
        (["games", "../trial"], "has no lineage"),
        (["inventory", "diff", "trial", 0, 7], "checkpoints 0 to 2"),
        (["inventory", "show", "trial", "nothing.md"], "notes.md"),
        (["transcript", "trial", "game-1"], "has no 'game-1'"),
    ],
)
def test_a_wrong_name_says_what_there_is(learned, arguments, message):
    assert message in learned.command(*arguments, ends_with=2).stderr


def test_a_wrong_store_does_not_offer_its_folders_as_lineages(learned, monkeypatch):
    store = learned.store
    monkeypatch.setattr(learned, "store", f"{store}/trial")
    assert "the store is the folder above it" in learned.command("results", "trial", ends_with=2).stderr
    monkeypatch.setattr(learned, "store", str(learned.folder))
    assert "Nothing has run there" in learned.command("results", "trial", ends_with=2).stderr


def test_the_random_baseline_never_learns(lab):
    lab.run(model={"provider": "baseline", "name": "random"}, rounds=1)
    assert len({row["digest"] for row in lab.read("inventory list")}) == 1
    assert lab.read("costs")["reflection"] > 0


PAID = {"provider": "anthropic", "name": "claude-opus-5"}
BUDGET = {"maxUsd": 1}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"round": 3}, "spec.rounds"),
        ({"model": PAID}, "budget.maxUsd is required"),
        ({"model": PAID, "budget": BUDGET}, "ANTHROPIC_API_KEY"),
        (
            {"model": PAID | {"name": "claude-opus-55", "baseUrl": "http://127.0.0.1:9"}, "budget": BUDGET},
            "spec.model.prices",
        ),
        ({"environment": {"preset": "chess"}}, "chess-hard"),
        ({"environment": {"preset": "chess-hard", "ood": {"levels": [21]}}}, "spec.environment.ood.levels"),
        ({"environment": {"preset": "hex", "id": {"games": 9999}}}, "spec.environment.id.games"),
        (
            {"environment": {"preset": "hex", "train": {"games": 0}}, "rounds": 1},
            "spec.environment.train.games",
        ),
        ({"environment": {"preset": "chess-easy"}}, "PLASTICITY_STOCKFISH"),
        ({"prompts": {"actor": "You play {colour}."}}, "spec.prompts.actor: {colour}"),
    ],
)
def test_bad_input_is_refused_before_anything_is_recorded(lab, spec, message):
    lab.environment["PLASTICITY_STOCKFISH"] = str(lab.folder / "missing")
    assert message in lab.run(ends_with=2, **spec)
    assert not list(lab.folder.rglob("lineage.json"))


def test_a_users_prompt_is_used_and_its_hash_recorded(lab):
    server = lab.serve(scripted())
    lab.run()
    usual = lab.read("describe")["prompt_sha256"]
    lab.name = "own"
    lab.run(prompts={"actor": 'You are {side}. {"keep": "{0.__class__}"}'})
    assert server.requests[-1].conversation.turns[0].text.startswith('You are red. {"keep": "{0.__class__}"}')
    assert [
        name for name, digest in lab.read("describe")["prompt_sha256"].items() if digest != usual[name]
    ] == ["actor"]


def test_a_models_text_stays_text(lab):
    hostile = json.dumps("=cmd()\x1b]0;owned\x07")[1:-1]
    edit = keep("notes.md", "note").replace("Helps.", hostile)
    lab.serve(scripted([bash(r"printf '\033[2J'"), PLAY_OUT], [bash(edit)]))
    lab.run(rounds=1)
    assert (
        ",'=cmd()\\x1b]0;owned\\x07," in lab.command("inventory", "show", "trial", "--format", "csv").stdout
    )
    assert "\\x1b]0;owned" in lab.command("inventory", "show", "trial").stdout
    assert "\\x1b[2J" in lab.command("transcript", "trial", "checkpoint_000_train_000").stdout


def test_help_imports_no_heavy_library():
    code = "import sys, plasticity.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pydantic", "numpy", "boto3", "rich", "asyncio"} & set(loaded)


def test_csv_is_utf_8_in_any_locale():
    code = "from plasticity.cli.output import print_rows; print_rows([{'name': 'caf\\xe9'}], 'csv')"
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert subprocess.check_output([sys.executable, "-c", code], env=ascii_only) == "name\ncafé\n".encode()


def test_departures_name_only_the_levels_that_are_played(lab):
    lab.games(train=1)
    lab.spec["environment"]["train"]["levels"] = [100, 200]
    lab.run()
    assert "The train split has 1 game at level 100, not" in lab.command("results", "trial").stdout
