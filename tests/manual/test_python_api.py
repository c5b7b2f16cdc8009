"""`plasticity.open`, `plasticity.run`, and their page in the manual."""

import ast
import asyncio
import json
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pandas
import pytest
import yaml

import plasticity
from plasticity.errors import BadInput
from tests.support.lab import PLAY_OUT, Held, bash, call_number, scripted

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "python.md"


def written(lab, path=None):
    path = path or lab.folder / "manifest.yaml"
    path.parent.mkdir(exist_ok=True)
    path.write_text(yaml.safe_dump(lab.manifest()))
    return path


async def test_the_pages_own_code_plots_a_curve_and_runs_a_lineage(learned, lab, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.chdir(lab.folder)
    learned.command("export", learned.name, "runs")
    lab.name = "hex-random"
    written(lab, lab.folder / "examples" / "hex-random.yaml")
    names = {}
    for cell in re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.S):
        if awaited := eval(compile(cell, PAGE, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names):
            await awaited

    held_out = [row for row in learned.read("results") if row["split"] == "id"]
    [line] = names["axes"].lines
    assert line.get_xydata().tolist() == [[row["learning_cost_usd"], row["score"]] for row in held_out]
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG")
    assert names["spend"].sum() == pytest.approx(sum(game["cost_usd"] for game in learned.read("games")))
    assert names["endings"] == {"hex-random": "complete"}
    assert [row["lineage"] for row in names["store"].lineages()] == ["hex-baseline", "hex-random"]


@pytest.mark.parametrize("call", ["results", "games", "ledger", "costs", "fit", "transcript"])
def test_rows_are_the_commands_and_say_whose_they_are(learned, call):
    arguments = ["checkpoint_000_train_000"] * (call == "transcript")
    rows = getattr(plasticity.open(Path(learned.store)).lineage(learned.name), call)(*arguments)
    printed = learned.read(call, *arguments)
    assert rows == ([printed] if call == "costs" else printed)
    frame = pandas.DataFrame(rows)
    owners = frame[["lineage", "environment", "lineage_seed" if call == "games" else "seed"]]
    assert owners.drop_duplicates().to_numpy().tolist() == [[learned.name, "hex", 0]]
    assert frame.model.str.contains("learner").all()
    money = [name for name in frame if name in ("usd", "cost_usd", "learning_cost_usd", "total", "c50")]
    assert all(frame[name].dtype == float for name in money) and (money or call == "transcript")


def test_a_store_lists_its_lineages_and_nothing_else(learned):
    Path(learned.store, "notes").mkdir()
    rows = plasticity.open(learned.store).lineages()
    assert rows == json.loads(learned.command("list", "--format", "json").stdout)
    assert [(row["lineage"], row["seed"], row["checkpoint"]) for row in rows] == [
        ("hex-baseline", 0, 3),
        ("once", 7, 0),
    ]
    assert rows[0]["spend_usd"] == learned.read("costs")["total"]
    assert plasticity.open(learned.store).lineage("once").fit()[0]["status"] is None


async def test_cancelling_pauses_with_nothing_lost_and_the_process_as_it_was(lab, monkeypatch):
    def process():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)]
        return handlers, resource.getrlimit(resource.RLIMIT_NOFILE)

    held = Held(scripted([bash("true"), bash("true"), PLAY_OUT]), call_number(2))
    server = lab.serve(held)
    monkeypatch.setenv("PLASTICITY_API_KEY", server.key)
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    lab.callback(resource.setrlimit, resource.RLIMIT_NOFILE, usual)
    resource.setrlimit(resource.RLIMIT_NOFILE, (usual[1] - 1, usual[1]))
    before, tasks = process(), asyncio.all_tasks()

    running = asyncio.create_task(plasticity.run(written(lab), store=lab.store))
    while not (held.reached or running.done()):
        await asyncio.sleep(0.01)
    assert process() == before
    running.cancel()
    await asyncio.sleep(0)
    held.released = True
    with pytest.raises(asyncio.CancelledError):
        await running

    lineage = plasticity.open(lab.store).lineage(lab.name)
    assert asyncio.all_tasks() == tasks
    assert (lab.read("describe")["state"], lineage.games()) == ("suspended", [])
    assert await plasticity.run(written(lab), store=lab.store) == {lab.name: "complete"}
    [game], [costs] = lineage.games(), lineage.costs()
    assert (game["calls"], len(server.requests), costs["unconfirmed"], costs["discarded"]) == (3, 3, 0, 0)


async def test_bad_input_is_raised(lab):
    lab.spec["environment"]["preset"] = "chess"
    with pytest.raises(BadInput, match="chess-hard"):
        await plasticity.run(written(lab), store=lab.store)
    with pytest.raises(BadInput, match="has no lineage"):
        plasticity.open(lab.store).lineage(lab.name)


def test_the_function_run_outlasts_the_import_of_the_package_run():
    code = "import plasticity; from plasticity.run import lineage; assert callable(plasticity.run)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_results_are_read_without_a_heavy_library(learned):
    code = (
        "import sys; from plasticity.cli.main import main; main(standalone_mode=False); print(*sys.modules)"
    )
    command = [sys.executable, "-c", code, "results", learned.name, "--store", learned.store]
    assert not {"pydantic", "numpy", "rich", "boto3"} & set(
        subprocess.check_output(command, text=True).split()
    )
